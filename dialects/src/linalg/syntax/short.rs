//! The forms of `map`, `reduce`, `transpose` and `broadcast`, whose result types are those of their inits:
//! `{ arith.addf } ins(...) outs(...) dimensions = [1] {attributes} (%in: f32, %init: f32) {body}`

use ptxir_core::constraints::{AttrClass, DenseI64Array};
use ptxir_core::{Builder, Ir, Op, OpState, Result, Value, View};
use ptxir_parser::{Delimiter, OpParser, OpPrinter, RegionStyle};

use super::{parse_operands, print_operands};
use crate::arith::FastMath;
use crate::linalg::Structured;
use crate::linalg::body::add_body;
use crate::linalg::structured::Kind;

impl Kind {
    /// The name of the list of dimensions that follows the operands.
    fn list_name(self) -> Option<&'static str> {
        match self {
            Self::Transpose => Some("permutation"),
            Self::Reduce | Self::Broadcast => Some("dimensions"),
            _ => None,
        }
    }

    /// The operands of the one op that stands for a whole body with these arguments.
    fn payload_operands(self, arguments: &[Value]) -> Vec<Value> {
        let Some((&init, inputs)) = arguments.split_last() else { return Vec::new() };
        matches!(self, Self::Reduce).then_some(init).into_iter().chain(inputs.iter().copied()).collect()
    }
}

pub(in crate::linalg) fn parse(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let kind: Kind = *p.interfaces_of(state.name).next().expect("a structured op has a kind");
    let has_body = matches!(kind, Kind::Map | Kind::Reduce);
    let payload = (has_body && p.eat("{")).then(|| parse_payload(p, state)).transpose()?;
    let [inputs, inits] = parse_operands(p, state)?;
    let (fits, wanted) = match kind {
        Kind::Map => (inits == 1, "one init"),
        Kind::Reduce => (inits == inputs && inits > 0, "an init for each of one or more inputs"),
        _ => (inits == 1 && inputs == 1, "one input and one init"),
    };
    if !fits {
        return Err(p.error_at(state.location, format_args!("'{}' takes {wanted}", state.name.as_str(p))));
    }
    state.result_types =
        state.operands[inputs..].iter().map(|&init| Ir::ty(p, init)).filter(|ty| ty.is_tensor(p)).collect();
    if let Some(name) = kind.list_name() {
        p.expect(name)?;
        p.expect("=")?;
        let list = p.short_attribute(DenseI64Array::CONSTRAINT.syntax)?;
        p.set_attr(state, name, list);
    }
    p.attr_dict(state)?;
    match payload {
        Some(payload) => add_body(p, state, |b, elements| Ok(emit_payload(b, payload, kind, elements))),
        None if has_body => {
            let arguments = p.arguments(Delimiter::OptionalParen, true)?;
            p.region(state, &arguments).map(drop)
        }
        None => add_body(p, state, |_, elements| Ok(elements[0])),
    }
}

/// `arith.addf {attributes} }`
fn parse_payload(p: &mut OpParser, outer: &OpState) -> Result<OpState> {
    let (location, name) = (p.here(), p.keyword()?);
    let known = p.registry().find_op(name);
    let name = known.ok_or_else(|| p.error_at(location, format_args!("custom op '{name}' is unknown")))?;
    let mut payload = OpState::new(p, name, outer.location);
    p.attr_dict(&mut payload)?;
    p.expect("}")?;
    Ok(payload)
}

fn emit_payload(b: &mut Builder, mut payload: OpState, kind: Kind, elements: &[Value]) -> Value {
    payload.operands = kind.payload_operands(elements).into();
    payload.result_types.extend(elements.last().map(|&init| b.ty(init)));
    let op = b.create(&payload);
    b.result(op, 0)
}

/// The body's only op, if reading its short form would give the same body.
fn find_payload(op: Structured, ir: &Ir) -> Option<Op> {
    let body = op.body(ir);
    let (payload, end) = (ir.first_op(body)?, ir.last_op(body)?);
    let is_whole_body = ir.next_op(payload) == Some(end)
        && ir.is_registered(payload)
        && ir.regions(payload).is_empty()
        && ir.results(payload).len() == 1
        && ir.operands(end) == [ir.result(payload, 0)]
        && !ir.operands(payload).is_empty()
        && ir.operands(payload) == op.kind(ir).payload_operands(ir.arguments(body));
    is_whole_body.then_some(payload)
}

fn print_payload(payload: Op, ir: &Ir, p: &mut OpPrinter) {
    let declared = ir.def(payload).attributes.iter().zip(ir.properties(payload));
    let declared = declared.filter_map(|(def, &attr)| Some((ir.ident(def.name), attr?)));
    let mut entries: Vec<_> = declared.chain(ir.discardable_attrs(payload).iter().copied()).collect();
    entries.retain(|&(name, attr)| name.as_str(ir) != "fastmath" || FastMath::read(ir, attr) != Some(FastMath::NONE));
    entries.sort_unstable_by_key(|(name, _)| name.as_str(ir));
    p.text(" { ").text(ir.name(payload)).optional_dictionary(&entries).text(" }");
}

pub(in crate::linalg) fn print(op: Structured, ir: &Ir, p: &mut OpPrinter) {
    let kind = op.kind(ir);
    let has_body = matches!(kind, Kind::Map | Kind::Reduce);
    let payload = find_payload(op, ir).filter(|_| has_body);
    if let Some(payload) = payload {
        print_payload(payload, ir, p);
    }
    print_operands(op, ir, p);
    let name = kind.list_name();
    if let Some((name, list)) = name.and_then(|name| Some((name, ir.attr(op, name)?))) {
        p.text(" ").text(name).text(" = ").short_attribute(list, DenseI64Array::CONSTRAINT.syntax).text(" ");
    }
    p.attr_dict(op, name.as_slice());
    if has_body && payload.is_none() {
        p.indent().newline().text("(").list(ir.arguments(op.body(ir)), |p, &argument| p.argument(argument, None));
        p.text(") ").region(ir.regions(op.op())[0], RegionStyle::BODY).dedent();
    }
}
