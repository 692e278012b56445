//! Reading and writing buffers at affine indices.

use ptxir_core::affine::AffineMap;
use ptxir_core::constraints::{AffineMapAttr, AnyType, BoolAttr, Index, RankedMemRef};
use ptxir_core::interfaces::Effects;
use ptxir_core::{Ir, OpState, Result, Type, Value, View, ensure};
use ptxir_parser::{Delimiter, OpParser, OpPrinter, Operand, Operands, Syntax};

use super::operands::check_operands;
use crate::declare::declare;
use crate::memref::{HINTS, Locality, element_of, parse_hints, parse_memref_type, print_hints, reads, writes};

declare! {
    family {
        operands: { memref: RankedMemRef, map_operands: [Index] },
        attributes: { map: AffineMapAttr },
        results: { result: AnyType },
        verify: verify_load,
        implements: [Effects(reads::<0>)],
    } {
        /// Reads the element at `map(map_operands)`.
        Load = "affine.load" {
            types: { result: element_of(memref) },
            implements: [Syntax::new(parse_load::<false>, print_load::<false>)],
        }
        /// Reads a vector that starts at `map(map_operands)`.
        VectorLoad = "affine.vector_load" {
            verify: |op: VectorLoad, ir| check_vector(ir, op, op.memref(ir), op.result(ir)),
            implements: [Syntax::new(parse_load::<true>, print_load::<true>)],
        }
    }

    family {
        operands: { value: AnyType, memref: RankedMemRef, map_operands: [Index] },
        attributes: { map: AffineMapAttr },
        verify: verify_store,
        implements: [Effects(writes::<1>)],
    } {
        /// Writes the element at `map(map_operands)`.
        Store = "affine.store" {
            types: { value: element_of(memref) },
            implements: [Syntax::new(parse_store::<false>, print_store::<false>)],
        }
        /// Writes a vector that starts at `map(map_operands)`.
        VectorStore = "affine.vector_store" {
            verify: |op: VectorStore, ir| check_vector(ir, op, op.memref(ir), op.value(ir)),
            implements: [Syntax::new(parse_store::<true>, print_store::<true>)],
        }
    }

    family {} {
        /// Hints that the element at `map(map_operands)` will be used soon.
        Prefetch = "affine.prefetch" {
            operands: { memref: RankedMemRef, map_operands: [Index] },
            attributes: {
                is_write as "isWrite": BoolAttr,
                locality as "localityHint": Locality,
                is_data as "isDataCache": BoolAttr,
                map: AffineMapAttr,
            },
            verify: |op: Prefetch, ir| check_access(ir, op, op.memref(ir), op.map(ir), op.map_operands(ir)),
            implements: [Syntax::new(parse_prefetch, print_prefetch)],
        }
    }
}

pub(super) fn check_access(ir: &Ir, op: impl View, memref: Value, map: &AffineMap, operands: &[Value]) -> Result<()> {
    let rank = ir.ty(memref).shape(ir).map(<[_]>::len);
    ensure!(ir, op, rank == Some(map.results().len()), "affine map num results must equal memref rank");
    check_operands(ir, op, operands, map.dims(), map.symbols())
}

fn verify_load(op: Load, ir: &Ir) -> Result<()> {
    check_access(ir, op, op.memref(ir), op.map(ir), op.map_operands(ir))
}

fn verify_store(op: Store, ir: &Ir) -> Result<()> {
    check_access(ir, op, op.memref(ir), op.map(ir), op.map_operands(ir))
}

fn check_vector(ir: &Ir, op: impl View, memref: Value, vector: Value) -> Result<()> {
    let ty = ir.ty(vector);
    ensure!(ir, op, ty.is_vector(ir) && ty.shape(ir) != Some(&[]), "requires a vector with at least one dimension");
    let is_same = ty.element(ir) == ir.ty(memref).element(ir);
    ensure!(ir, op, is_same, "requires memref and vector types of the same elemental type");
    Ok(())
}

/// `%memref[%i + 1]`, before the buffer's type is known.
pub(super) struct Access(Operand, Operands);

impl Access {
    /// Reads an access, and makes its map the op's attribute `name`.
    pub(super) fn parse(p: &mut OpParser, state: &mut OpState, name: &str) -> Result<Self> {
        let memref = p.operand()?;
        let (map, operands) = p.affine_map_of_operands(Delimiter::Square)?;
        p.set_attr(state, name, p.map_attr(map));
        Ok(Self(memref, operands))
    }

    /// Appends the buffer and the map's operands to the op's.
    pub(super) fn add(&self, p: &mut OpParser, state: &mut OpState, ty: Type) -> Result<()> {
        p.add_operands(state, &[self.0], ty)?;
        p.add_operands(state, &self.1, Type::INDEX)
    }
}

pub(super) fn print_access(p: &mut OpPrinter, memref: Value, map: &AffineMap, operands: &[Value]) {
    p.text(" ").operand(memref).text("[").affine_map_of_operands(map, operands).text("]");
}

/// Reads the end of a load or store, and returns the types of the buffer and of the value.
fn parse_types<const VECTOR: bool>(p: &mut OpParser, state: &mut OpState) -> Result<(Type, Type)> {
    p.attr_dict(state)?;
    let memref = parse_memref_type(p)?;
    Ok((memref, if VECTOR { p.expect(",").and_then(|()| p.ty())? } else { memref.element_or_self(p) }))
}

fn print_types<const VECTOR: bool>(op: impl View, p: &mut OpPrinter, memref: Value, value: Value) {
    p.attr_dict(op, &["map"]).text(" : ").type_of(memref);
    if VECTOR {
        p.text(", ").type_of(value);
    }
}

fn parse_load<const VECTOR: bool>(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let access = Access::parse(p, state, "map")?;
    let (memref, result) = parse_types::<VECTOR>(p, state)?;
    state.result_types.push(result);
    access.add(p, state, memref)
}

fn print_load<const VECTOR: bool>(op: Load, ir: &Ir, p: &mut OpPrinter) {
    print_access(p, op.memref(ir), op.map(ir), op.map_operands(ir));
    print_types::<VECTOR>(op, p, op.memref(ir), op.result(ir));
}

fn parse_store<const VECTOR: bool>(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let value = p.operand()?;
    p.expect(",")?;
    let access = Access::parse(p, state, "map")?;
    let (memref, stored) = parse_types::<VECTOR>(p, state)?;
    p.add_operands(state, &[value], stored)?;
    access.add(p, state, memref)
}

fn print_store<const VECTOR: bool>(op: Store, ir: &Ir, p: &mut OpPrinter) {
    p.text(" ").operand(op.value(ir)).text(",");
    print_access(p, op.memref(ir), op.map(ir), op.map_operands(ir));
    print_types::<VECTOR>(op, p, op.memref(ir), op.value(ir));
}

fn parse_prefetch(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let access = Access::parse(p, state, "map")?;
    parse_hints(p, state)?;
    let (memref, _) = parse_types::<false>(p, state)?;
    access.add(p, state, memref)
}

fn print_prefetch(op: Prefetch, ir: &Ir, p: &mut OpPrinter) {
    print_access(p, op.memref(ir), op.map(ir), op.map_operands(ir));
    print_hints(p, op.is_write(ir), op.locality(ir), op.is_data(ir));
    p.attr_dict(op, &[&HINTS[..], &["map"]].concat()).text(" : ").type_of(op.memref(ir));
}
