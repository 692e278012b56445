//! A PTX simulator that detects races and memory faults.
