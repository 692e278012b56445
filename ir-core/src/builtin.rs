//! The `builtin` dialect's ops.

use crate::constraints::{AnyType, StrAttr, SymbolNameAttr};
use crate::{Block, Declared, Ir, Location, OpState, Registry, Result, View, ensure, op};

op! {
    /// A container of symbols and other ops.
    Module = "builtin.module" {
        attributes: { sym_name: Option<SymbolNameAttr>, sym_visibility: Option<StrAttr> },
        regions: { body: Graph },
        traits: [AffineScope, Isolated, NoRegionArguments, NoTerminator, Symbol, SymbolTable],
        default_dialect: "builtin",
        syntax: "($sym_name^)? attr-dict-with-keyword $body",
        verify: verify_module,
    }

    /// Stands between values of different types while a conversion is under way.
    UnrealizedConversionCast = "builtin.unrealized_conversion_cast" {
        operands: { inputs: [AnyType] },
        results: { outputs: [AnyType] },
        traits: [Pure],
        syntax: "($inputs^ `:` type($inputs))? `to` type($outputs) attr-dict",
        verify: verify_cast,
    }
}

impl Module {
    /// Makes an empty module that is in no block.
    pub fn create(ir: &mut Ir, location: Location) -> Self {
        let mut state = OpState::of(ir, Self::def(), location);
        state.regions.push(ir.new_region());
        ir.add_block(state.regions[0], &[]);
        Self::unchecked(ir.new_op(&state))
    }

    /// The block that holds its ops.
    pub fn block(self, ir: &Ir) -> Block {
        ir.entry_block(self.body(ir)).expect("a module has one block")
    }
}

fn verify_module(module: Module, ir: &Ir) -> Result<()> {
    for (name, _) in ir.discardable_attrs(module) {
        let name = name.as_str(ir);
        ensure!(
            ir,
            module,
            name.contains('.'),
            "can only contain attributes with dialect-prefixed names, found: '{name}'"
        );
    }
    Ok(())
}

fn verify_cast(cast: UnrealizedConversionCast, ir: &Ir) -> Result<()> {
    ensure!(ir, cast, !cast.outputs(ir).is_empty(), "expected at least one result for cast operation");
    Ok(())
}

pub(crate) fn register(registry: &mut Registry) {
    registry.op::<Module>().op::<UnrealizedConversionCast>();
}
