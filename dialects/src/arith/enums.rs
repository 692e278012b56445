//! The dialect's flags and keywords.

use ptxir_core::{Type, enum_attr, flags_attr};

use super::Scalar;

flags_attr! {
    /// The liberties that may be taken with a floating-point op.
    FastMath = "arith.fastmath", "," {
        NONE = "none": 0,
        REASSOC = "reassoc": 1,
        NNAN = "nnan": 2,
        NINF = "ninf": 4,
        NSZ = "nsz": 8,
        ARCP = "arcp": 16,
        CONTRACT = "contract": 32,
        AFN = "afn": 64,
        FAST = "fast": 127,
    }
}

flags_attr! {
    /// The wraps that an integer op promises not to make.
    Overflow = "arith.overflow", ", " { NONE = "none": 0, NSW = "nsw": 1, NUW = "nuw": 2 }
}

enum_attr! {
    /// How `arith.cmpi` compares: `s` is signed and `u` unsigned.
    IntPredicate = "arith.cmpi_predicate", Integer(Type::I64) {
        Eq = "eq", Ne = "ne",
        Slt = "slt", Sle = "sle", Sgt = "sgt", Sge = "sge",
        Ult = "ult", Ule = "ule", Ugt = "ugt", Uge = "uge",
    }
}

enum_attr! {
    /// How `arith.cmpf` compares. With a NaN, those in `o` are false and those in `u` are true.
    FloatPredicate = "arith.cmpf_predicate", Integer(Type::I64) {
        False = "false",
        Oeq = "oeq", Ogt = "ogt", Oge = "oge", Olt = "olt", Ole = "ole", One = "one", Ord = "ord",
        Ueq = "ueq", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule", Une = "une", Uno = "uno",
        True = "true",
    }
}

enum_attr! {
    /// Which neighbour stands for a number that a float type lacks.
    RoundingMode = "arith.rounding_mode", Integer(Type::I32) {
        ToNearestEven = "to_nearest_even",
        Downward = "downward",
        Upward = "upward",
        TowardZero = "toward_zero",
        ToNearestAway = "to_nearest_away",
    }
}

impl IntPredicate {
    /// Compares two integers of one type.
    pub fn holds(self, a: Scalar, b: Scalar) -> bool {
        match self {
            Self::Eq => a == b,
            Self::Slt => a.signed() < b.signed(),
            Self::Ult => a.unsigned() < b.unsigned(),
            Self::Sgt | Self::Ugt => self.swapped().holds(b, a),
            Self::Ne | Self::Sle | Self::Sge | Self::Ule | Self::Uge => !self.negated().holds(a, b),
        }
    }

    /// The predicate that holds exactly when this one does not.
    #[must_use]
    pub fn negated(self) -> Self {
        use IntPredicate::*;
        self.partner(&[(Eq, Ne), (Slt, Sge), (Sle, Sgt), (Ult, Uge), (Ule, Ugt)])
    }

    /// The predicate that gives the same answer with the operands exchanged.
    #[must_use]
    pub fn swapped(self) -> Self {
        use IntPredicate::*;
        self.partner(&[(Slt, Sgt), (Sle, Sge), (Ult, Ugt), (Ule, Uge)])
    }

    fn partner(self, pairs: &[(Self, Self)]) -> Self {
        let mut both_ways = pairs.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
        both_ways.find(|pair| pair.0 == self).map_or(self, |pair| pair.1)
    }
}

impl FloatPredicate {
    /// Compares two floats.
    pub fn holds(self, a: f64, b: f64) -> bool {
        use FloatPredicate::*;
        if a.is_nan() || b.is_nan() {
            return matches!(self, Ueq | Ugt | Uge | Ult | Ule | Une | Uno | True);
        }
        match self {
            False | Uno => false,
            True | Ord => true,
            Oeq | Ueq => a == b,
            One | Une => a != b,
            Ogt | Ugt => a > b,
            Oge | Uge => a >= b,
            Olt | Ult => a < b,
            Ole | Ule => a <= b,
        }
    }
}
