//! Digital circuits. Their wires form loops, so a module's body is a graph region: a use may come before its definition.

mod timing;

use ptxir_core::constraints::{AnyInteger, I64Attr, StrAttr, SymbolNameAttr};
use ptxir_core::{Registry, attr, op};
use ptxir_dialects::arith;
pub use timing::CheckTiming;

attr! {
    /// `#circuit.clock<"core" / 2>` ticks on every second edge of the source `core`.
    Clock = "circuit.clock" {
        params: { source: StrAttr, divider: I64Attr = 1 },
        syntax: "`<` $source (`/` $divider^)? `>`",
        verify: |clock, ctx| if clock.divider(ctx) > 0 { Ok(()) } else { Err("needs a positive divider".into()) },
    }
}

/// An interface: the time that a signal takes through an op.
pub struct Delay(pub u32);

/// A trait, which is an interface without fields: the op's output changes only when its clock ticks.
pub struct Clocked;

op! {
    /// A circuit. Its block's arguments are its input ports.
    Circuit = "circuit.module" {
        attributes: { sym_name: SymbolNameAttr },
        regions: { body: Graph },
        traits: [Isolated, Symbol],
        terminator: "circuit.output",
        syntax: "$sym_name attr-dict-with-keyword $body",
    }

    /// The output ports.
    Output = "circuit.output" {
        operands: { ports: [AnyInteger] },
        traits: [Pure, Terminator],
        parents: ["circuit.module"],
        syntax: "attr-dict ($ports^ `:` type($ports))?",
    }

    /// Each bit is 0 only if it is 1 in both inputs.
    Nand = "circuit.nand" {
        operands: { lhs: AnyInteger, rhs: AnyInteger },
        results: { result: AnyInteger },
        traits: [Pure, Commutative, SameType],
        syntax: "$lhs `,` $rhs attr-dict `:` type($result)",
        implements: [Delay(1)],
    }

    /// What its input was at the last tick, and 0 before the first.
    Register = "circuit.register" {
        operands: { next: AnyInteger },
        attributes: { clock: Clock },
        results: { current: AnyInteger },
        traits: [Pure, SameType],
        parents: ["circuit.module"],
        syntax: "$next `on` $clock attr-dict `:` type($current)",
        implements: [Clocked],
    }
}

/// Adds the dialect to a registry.
pub fn register(registry: &mut Registry) {
    registry.attr(Clock::def()).op::<Circuit>().op::<Output>().op::<Nand>().op::<Register>();
    // These ops are not ours, and need not know about circuits.
    registry.attach::<arith::Constant>(Delay(0)).attach::<arith::XOrI>(Delay(3)).attach::<arith::AddI>(Delay(8));
}
