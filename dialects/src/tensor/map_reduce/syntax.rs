//! The custom form of `tensor.map_reduce`.
//!
//! ```text
//! tensor.map_reduce parallel(i < 8) reduce(j < %n)
//!     combine(%sum = %zero : f32)
//!     ins(%x = %a[i, j] : tensor<8x?xf32>) {
//! } merge(%left, %right) identities(-0.0 : f32) {
//! } post(%total)
//!     ins(%y = %b[i] : tensor<8xf32>) {
//! } -> (tensor<8xf32>[i])
//! ```

use ptxir_core::affine::AffineMap;
use ptxir_core::{Attr, DYNAMIC, Ir, OpState, Result, Type, Value};
use ptxir_parser::{Argument, Delimiter, OpParser, OpPrinter, Operand, RegionStyle};

use super::{Extent, MapReduce, Slot};

const SPELLED: [&str; 5] = ["parallel", "reduction", "slot_maps", "result_maps", "identities"];

pub(super) fn parse(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let (mut loops, mut sizes) = (Vec::new(), Vec::new());
    let parallel = parse_loops(p, "parallel", &mut loops, &mut sizes)?;
    let reduction = parse_loops(p, "reduce", &mut loops, &mut sizes)?;
    let rows = &loops[..parallel.len()];
    let mut maps = Vec::new();
    let (mut inits, mut inputs, mut finals) = (Vec::new(), Vec::new(), Vec::new());
    if reduction.is_empty() {
        p.empty_region(state);
        p.empty_region(state);
    } else {
        p.expect("combine")?;
        inits = parse_slots(p, state, rows, &mut maps)?;
        inputs = if p.eat("ins") { parse_slots(p, state, &loops, &mut maps)? } else { Vec::new() };
        p.region(state, &[&inits[..], &inputs].concat())?;
        if p.eat("merge") {
            let arguments = parse_accumulators(p, &[&inits[..], &inits].concat())?;
            p.expect("identities")?;
            let identities = p.list(Delimiter::Paren, |p| p.attribute())?;
            p.set_attr(state, "identities", p.array_attr(identities));
            p.region(state, &arguments)?;
        } else {
            p.empty_region(state);
        }
        p.expect("post")?;
        finals = parse_accumulators(p, &inits)?;
    }
    let extras = if p.eat("ins") { parse_slots(p, state, rows, &mut maps)? } else { Vec::new() };
    p.region(state, &[&finals[..], &extras].concat())?;

    let results = match p.eat("->") {
        true => p.list(Delimiter::Paren, |p| Ok((p.ty()?, parse_indices(p, Delimiter::Square, rows)?)))?,
        false => Vec::new(),
    };
    state.result_types.extend(results.iter().map(|&(ty, _)| ty));
    p.attr_dict(state)?;
    p.add_operands(state, &sizes, Type::INDEX)?;
    p.set_attr(state, "parallel", p.dense_array_attr(Type::I64, &parallel));
    p.set_attr(state, "reduction", p.dense_array_attr(Type::I64, &reduction));
    p.set_attr(state, "slot_maps", p.array_attr(maps));
    p.set_attr(state, "result_maps", p.array_attr(results.iter().map(|&(_, map)| map)));
    p.set_segment_sizes(state, &[inits.len(), inputs.len(), extras.len(), sizes.len()]);
    Ok(())
}

/// `keyword(i < 8, j < %n)`, or nothing. Adds to `names` and `sizes`, and returns the extents.
fn parse_loops<'a>(
    p: &mut OpParser<'a>,
    keyword: &str,
    names: &mut Vec<&'a str>,
    sizes: &mut Vec<Operand>,
) -> Result<Vec<i64>> {
    if !p.eat(keyword) {
        return Ok(Vec::new());
    }
    p.list(Delimiter::Paren, |p| {
        let (location, name) = (p.here(), p.keyword()?);
        if names.contains(&name) {
            return Err(p.error_at(location, format_args!("two loops are named '{name}'")));
        }
        names.push(name);
        p.expect("<")?;
        if !p.at_operand() {
            return p.integer();
        }
        sizes.push(p.operand()?);
        Ok(DYNAMIC)
    })
}

fn parse_indices<'a>(p: &mut OpParser<'a>, delimiter: Delimiter, loops: &[&'a str]) -> Result<Attr> {
    let indices = p.list(delimiter, |p| p.affine_expr(loops))?;
    Ok(p.map_attr(AffineMap::new(loops.len(), 0, indices)))
}

/// `(%x = %a[i, j] : tensor<4x8xf32>, %y = %s : f32)`
fn parse_slots<'a>(
    p: &mut OpParser<'a>,
    state: &mut OpState,
    loops: &[&'a str],
    maps: &mut Vec<Attr>,
) -> Result<Vec<Argument>> {
    p.list(Delimiter::Paren, |p| {
        let mut argument = p.argument_of(Type::NONE)?;
        p.expect("=")?;
        let source = p.operand()?;
        maps.push(parse_indices(p, Delimiter::OptionalSquare, loops)?);
        let ty = p.colon_type()?;
        p.add_operands(state, &[source], ty)?;
        argument.ty = ty.element_or_self(p);
        Ok(argument)
    })
}

/// `(%a, %b)`, with the types of `like`.
fn parse_accumulators(p: &mut OpParser, like: &[Argument]) -> Result<Vec<Argument>> {
    let location = p.here();
    let mut arguments = p.list(Delimiter::Paren, |p| p.argument_of(Type::NONE))?;
    if arguments.len() != like.len() {
        return Err(p.error_at(location, format_args!("expected {} accumulator names", like.len())));
    }
    arguments.iter_mut().zip(like).for_each(|(argument, like)| argument.ty = like.ty);
    Ok(arguments)
}

pub(super) fn print(op: MapReduce, ir: &Ir, p: &mut OpPrinter) {
    let (loops, inits) = (op.loops(ir), op.inits(ir));
    let (parallel, reduction) = loops.split_at(op.parallel(ir).len());
    for (keyword, first, extents) in [(" parallel(", 0, parallel), (" reduce(", parallel.len(), reduction)] {
        if !extents.is_empty() {
            p.text(keyword).list((first..).zip(extents), |p, (dim, extent)| match *extent {
                Extent::Fixed(extent) => p.display(format_args!("d{dim} < {extent}")),
                Extent::Dynamic(size) => p.display(format_args!("d{dim} < ")).operand(size),
            });
            p.text(")");
        }
    }
    let (finals, extras) = ir.arguments(op.post_block(ir)).split_at(inits.len());
    if !op.is_pointwise(ir) {
        let (running, inputs) = ir.arguments(op.combine_block(ir)).split_at(inits.len());
        print_slots(ir, p, "combine", running, &inits);
        if !inputs.is_empty() {
            print_slots(ir, p, "ins", inputs, &op.inputs(ir));
        }
        p.text(" ").region(op.combine(ir), RegionStyle::BODY);
        if let Some(merge) = op.merge_block(ir) {
            p.text(" merge(").list(ir.arguments(merge), |p, &argument| p.argument_without_type(argument));
            p.text(") identities(").list(op.identities(ir), |p, &identity| p.attribute(identity));
            p.text(") ").region(op.merge(ir), RegionStyle::BODY);
        }
        p.text(" post(").list(finals, |p, &argument| p.argument_without_type(argument)).text(")");
    }
    if !extras.is_empty() {
        print_slots(ir, p, "ins", extras, &op.extras(ir));
    }
    p.text(" ").region(op.post(ir), RegionStyle::BODY);
    if !op.results(ir).is_empty() {
        let results = op.results(ir).zip(op.result_maps(ir));
        p.text(" -> (").list(results, |p, (result, map)| print_indices(p.type_of(result), &map)).text(")");
    }
    p.attr_dict(op, &SPELLED);
}

fn print_indices<'p, 'a>(p: &'p mut OpPrinter<'a>, map: &AffineMap) -> &'p mut OpPrinter<'a> {
    p.text("[").list(map.results(), |p, index| p.affine_expr(index)).text("]")
}

/// Each slot gets a line.
fn print_slots(ir: &Ir, p: &mut OpPrinter, keyword: &str, arguments: &[Value], slots: &[Slot]) {
    p.newline().display(format_args!("    {keyword}("));
    for (number, (&argument, Slot { source, map })) in arguments.iter().zip(slots).enumerate() {
        if number > 0 {
            p.text(",").newline().display(format_args!("{:1$}", "", keyword.len() + 5));
        }
        p.argument_without_type(argument).text(" = ").operand(*source);
        if ir.ty(*source).is_tensor(ir) {
            print_indices(p, map);
        }
        p.text(" : ").type_of(*source);
    }
    p.text(")");
}

pub(super) fn name_argument(op: MapReduce, ir: &Ir, argument: Value, position: usize, name: &mut String) {
    let accumulators = op.init_sources(ir).len();
    let is_merged = op.merge_block(ir).is_some_and(|merge| ir.defining_block(argument) == Some(merge));
    name.push_str(match (position < accumulators, is_merged) {
        (true, false) => "acc",
        (false, false) => "in",
        (true, true) => "lhs",
        (false, true) => "rhs",
    });
}
