//! Conversions between an index and its digits in a mixed radix.

use ptxir_core::constraints::{AttrSyntax, DenseI64Array, Index};
use ptxir_core::interfaces::Speculatable;
use ptxir_core::{DYNAMIC, Ir, Result, Type, Value, View, attr_class, ensure};
use ptxir_parser::{Delimiter, Directive};

use crate::declare::declare;

attr_class! {
    pub Flag: bool = "unit or bool attribute", AttrSyntax::Unit,
        |ctx, attr| attr.as_bool(ctx).or_else(|| (attr == ctx.unit_attr()).then_some(true)),
        |ctx, is_set| if is_set { ctx.unit_attr() } else { ctx.bool_attr(false) };
}

declare! {
    /// Splits an index into digits, the most significant first. The basis may leave out the first digit's range.
    DelinearizeIndex = "affine.delinearize_index" {
        operands: { linear: Index, dynamic_basis: [Index] },
        attributes: { static_basis: DenseI64Array },
        results: { digits: [Index] },
        traits: [NoEffects],
        implements: [Speculatable(|op, ir| ir.operands(op).len() == 1)],
        syntax: "$linear `into` custom<BASIS>($dynamic_basis, $static_basis) attr-dict `:` type($digits)",
        verify: verify_delinearize,
    }

    /// Joins digits into an index, the most significant first. `disjoint` promises that each is in its range.
    LinearizeIndex = "affine.linearize_index" {
        operands: { digits: [Index], dynamic_basis: [Index] },
        attributes: { static_basis: DenseI64Array, disjoint: Flag = false },
        results: { linear: Index },
        traits: [Pure],
        types: { linear: Type::INDEX },
        syntax: "(`disjoint` $disjoint^)? ` ` `[` $digits `]` `by` custom<BASIS>($dynamic_basis, $static_basis)
                 attr-dict `:` type($linear)",
        verify: |op: LinearizeIndex, ir| check_basis(ir, op, op.digits(ir).len(), op.static_basis(ir), op.dynamic_basis(ir)),
    }
}

/// `(%a, 4)`
static BASIS: Directive = Directive::new(
    |p, fields| {
        let (operands, values) = p.index_list(Delimiter::Paren)?;
        fields.set_operands(0, &operands);
        fields.set_attr(1, p.dense_array_attr(Type::I64, &values));
        Ok(())
    },
    |fields, ir, p| {
        let values = fields.attr(1).and_then(|values| values.as_dense_array(ir)).unwrap_or(&[]);
        p.index_list(Delimiter::Paren, fields.operands(0), values);
    },
);

fn check_basis(ir: &Ir, op: impl View, digits: usize, basis: &[i64], operands: &[Value]) -> Result<()> {
    let fits = digits == basis.len() || digits == basis.len() + 1;
    ensure!(ir, op, fits, "expects a basis element for each index, except perhaps the first");
    let dynamic = basis.iter().filter(|&&size| size == DYNAMIC).count();
    ensure!(ir, op, operands.len() == dynamic, "mismatch between dynamic and static basis");
    Ok(())
}

fn verify_delinearize(op: DelinearizeIndex, ir: &Ir) -> Result<()> {
    let is_positive = op.static_basis(ir).iter().all(|&size| size > 0 || size == DYNAMIC);
    ensure!(ir, op, is_positive, "no basis element may be statically non-positive");
    check_basis(ir, op, op.digits(ir).len(), op.static_basis(ir), op.dynamic_basis(ir))
}
