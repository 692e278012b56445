//! Runs lit tests under cargo test.
