//! Pictures of the IR, in Graphviz's DOT language.

use std::fmt::{Display, Write};

use ptxir_backend::is_kernel;
use ptxir_core::interfaces::Callee;
use ptxir_core::{Attr, Block, Ir, Op, Region, SymbolTables, Trait, Value};
use ptxir_dialects::func::Func;
use ptxir_dialects::ptx::Entry;
use ptxir_passes::utils::DefsAndUses;
use rustc_hash::{FxHashMap, FxHashSet};

const LONGEST_LINE: usize = 80;
const MOST_BODY_OPS: usize = 8;

/// Draws the ops inside `root` as a DOT graph.
///
/// Thin edges carry values and bold ones control. An op with regions is a cluster, and so is each block of a region that has
/// several. A call of a kernel is a cluster of that kernel's ops, without its scalar
/// constants. An op that computes tensors is one node.
pub(crate) fn draw(ir: &Ir, root: Op) -> String {
    let mut symbols = SymbolTables::default();
    let kernel_of = |call: Op| {
        let callee = symbols.resolve(ir, call, ir.interface::<Callee>(call)?.0(call, ir)?)?;
        let kernel = ir.cast::<Func>(callee).filter(|&func| is_kernel(ir, func))?;
        Some((call, (callee, ir.only_block(kernel.body(ir))?)))
    };
    let kernels: FxHashMap<Op, (Op, Block)> = ir.walk(root).filter_map(kernel_of).collect();
    let called = kernels.values().map(|&(kernel, _)| kernel).collect();
    let mut drawing = Drawing { ir, kernels, called, text: String::new(), edges: String::new(), depth: 1, ids: 0 };
    let mut wires = Wires::default();
    drawing.line("node [shape=box, fontname=\"monospace\"]; edge [fontname=\"monospace\", fontsize=10];");
    drawing.regions(root, None, &mut wires);
    wires.uses.iter().for_each(|&(value, user)| drawing.wire(&wires, value, user));
    format!("digraph {{\n{}{}}}\n", drawing.text, drawing.edges)
}

struct Drawing<'a> {
    ir: &'a Ir,
    /// The kernel of each call that has one, with its block.
    kernels: FxHashMap<Op, (Op, Block)>,
    called: FxHashSet<Op>,
    text: String,
    /// Edges come last, because one inside a cluster would pull its ends in.
    edges: String,
    depth: usize,
    ids: usize,
}

/// The nodes that define and use values. They are joined at the end, as a use may come before its definition.
#[derive(Default)]
struct Wires {
    defs: FxHashMap<Value, usize>,
    uses: Vec<(Value, usize)>,
    in_kernel: bool,
}

impl Drawing<'_> {
    fn op(&mut self, op: Op, wires: &mut Wires) -> Option<usize> {
        let ir = self.ir;
        if self.called.contains(&op) {
            return None;
        }
        if let Some(&(kernel, block)) = self.kernels.get(&op).filter(|_| !wires.in_kernel) {
            self.kernel(op, kernel, block, wires);
            return None;
        }
        let has_body = ir.children(op).next().is_some();
        if !has_body || computes_tensors(ir, op) {
            return Some(self.op_node(op, has_body, wires));
        }
        let mut head = None;
        let is_launched = ir.is::<Entry>(op) || ir.cast(op).is_some_and(|func| is_kernel(ir, func));
        let (label, style) = if is_launched { (kernel_title(ir, op), "filled") } else { (title(ir, op), "solid") };
        self.cluster(&[label], style, |this| {
            let is_wired = !(ir.operands(op).is_empty() && ir.results(op).is_empty() && ir.successors(op).is_empty());
            head = is_wired.then(|| this.op_node(op, false, wires));
            this.regions(op, head, wires);
        });
        head
    }

    fn op_node(&mut self, op: Op, with_body: bool, wires: &mut Wires) -> usize {
        let ir = self.ir;
        let mut label = vec![title(ir, op)];
        let mut used = ir.operands(op).to_vec();
        if with_body {
            label.extend(body_summary(ir, op));
            used = DefsAndUses::of(ir, &[op]).captures;
        }
        label.extend(ir.location(op).position(ir).map(|(_, line, _)| format!("line {line}")));
        let node = self.node(&label, "");
        wires.uses.extend(used.into_iter().map(|value| (value, node)));
        wires.defs.extend(ir.results(op).map(|result| (result, node)));
        node
    }

    fn kernel(&mut self, call: Op, kernel: Op, block: Block, outer: &mut Wires) {
        let ir = self.ir;
        let (mut inner, end) = (Wires { in_kernel: true, ..Wires::default() }, ir.terminator(block));
        self.cluster(&[kernel_title(ir, kernel)], "filled", |this| {
            ir.ops(block)
                .filter(|&op| Some(op) != end && scalar_constant(ir, op).is_none())
                .for_each(|op| _ = this.op(op, &mut inner));
        });
        let passed: FxHashMap<&Value, &Value> = ir.arguments(block).iter().zip(ir.operands(call)).collect();
        for &(value, user) in &inner.uses {
            match passed.get(&value) {
                Some(&&argument) => outer.uses.push((argument, user)),
                None => self.wire(&inner, value, user),
            }
        }
        for (result, returned) in ir.results(call).zip(end.map_or(&[][..], |end| ir.operands(end))) {
            let passed_through = || outer.defs.get(*passed.get(returned)?);
            outer.defs.extend(inner.defs.get(returned).or_else(passed_through).map(|&node| (result, node)));
        }
    }

    fn regions(&mut self, op: Op, head: Option<usize>, wires: &mut Wires) {
        let ir = self.ir;
        let filled = || ir.regions(op).iter().enumerate().filter(|&(_, &region)| ir.entry_block(region).is_some());
        if let [(_, &only)] = filled().collect::<Vec<_>>()[..] {
            return self.region(only, head, wires);
        }
        for (index, &region) in filled() {
            let name =
                ir.def(op).regions.get(index).map_or_else(|| format!("region {index}"), |def| def.name.to_owned());
            self.cluster(&[name], "dotted", |this| this.region(region, head, wires));
        }
    }

    fn region(&mut self, region: Region, head: Option<usize>, wires: &mut Wires) {
        let ir = self.ir;
        if let Some(block) = ir.only_block(region) {
            self.block(block, head, wires);
            return;
        }
        let (mut entries, mut exits) = (FxHashMap::default(), Vec::new());
        for (number, block) in ir.blocks(region).enumerate() {
            self.cluster(&[], "dashed", |this| {
                entries.insert(block, this.node(&[format!("^bb{number}")], ", style=\"bold,rounded\""));
                let last = this.block(block, head, wires);
                exits.push((block, last));
            });
        }
        for (block, last) in exits {
            let Some(last) = last else { continue };
            self.edge(entries[&block], last, "style=dotted, arrowhead=none");
            let successors = ir.block_successors(block);
            for (index, successor) in successors.iter().enumerate() {
                let label = if successors.len() > 1 { format!(", label=\"{index}\"") } else { String::new() };
                self.edge(last, entries[successor], format_args!("style=bold, color=blue{label}"));
            }
        }
    }

    /// Returns the node of the block's last op.
    fn block(&mut self, block: Block, head: Option<usize>, wires: &mut Wires) -> Option<usize> {
        let ir = self.ir;
        for (index, &argument) in ir.arguments(block).iter().enumerate() {
            let node = self.node(&[format!("arg{index}")], ", shape=ellipse");
            wires.defs.insert(argument, node);
        }
        let last = ir.ops(block).fold(None, |_, op| self.op(op, wires));
        let yields =
            ir.terminator(block).is_some_and(|end| ir.successors(end).is_empty() && !ir.operands(end).is_empty());
        if let Some((last, head)) = last.zip(head).filter(|_| yields) {
            self.edge(last, head, "style=dashed, constraint=false");
        }
        last
    }

    fn cluster(&mut self, label: &[String], style: &str, fill: impl FnOnce(&mut Self)) {
        let id = self.next_id();
        self.line(format_args!("subgraph cluster_{id} {{"));
        self.depth += 1;
        self.line(format_args!("label={}; style={style}; fillcolor=lightyellow;", quoted(label)));
        fill(self);
        self.depth -= 1;
        self.line("}");
    }

    fn node(&mut self, label: &[String], attributes: &str) -> usize {
        let id = self.next_id();
        self.line(format_args!("n{id} [label={}{attributes}];", quoted(label)));
        id
    }

    fn wire(&mut self, wires: &Wires, value: Value, user: usize) {
        if let Some(&definition) = wires.defs.get(&value) {
            self.edge(definition, user, format_args!("label={}", quoted(&[self.ir.ty(value).describe(self.ir)])));
        }
    }

    fn edge(&mut self, from: usize, to: usize, attributes: impl Display) {
        let _ = writeln!(self.edges, "  n{from} -> n{to} [{attributes}];");
    }

    fn line(&mut self, line: impl Display) {
        let _ = writeln!(self.text, "{:1$}{line}", "", 2 * self.depth);
    }

    fn next_id(&mut self) -> usize {
        self.ids += 1;
        self.ids - 1
    }
}

/// Whether the op's regions only say what it does to each element.
fn computes_tensors(ir: &Ir, op: Op) -> bool {
    let is_tensor = |value| ir.ty(value).is_tensor(ir);
    ir.results(op).any(is_tensor) && !ir.children(op).any(|inner| ir.results(inner).any(is_tensor))
}

/// The op's name, with the symbol that it defines or names, or else its value if it is a scalar constant.
fn title(ir: &Ir, op: Op) -> String {
    let symbol =
        ir.symbol_name(op).or_else(|| ir.properties(op).iter().flatten().find_map(|attr| attr.as_flat_symbol(ir)));
    match (symbol, scalar_constant(ir, op)) {
        (Some(symbol), _) => format!("{} @{symbol}", ir.name(op)),
        (None, Some(value)) => format!("{} {}", ir.name(op), value.describe(ir)),
        (None, None) => ir.name(op).to_owned(),
    }
}

fn kernel_title(ir: &Ir, kernel: Op) -> String {
    format!("kernel @{}", ir.symbol_name(kernel).unwrap_or_default())
}

fn scalar_constant(ir: &Ir, op: Op) -> Option<Attr> {
    ir.constant(ir.results(op).next().filter(|&result| ir.ty(result).element(ir).is_none())?)
}

/// The kinds of op inside an op, each once.
fn body_summary(ir: &Ir, op: Op) -> Vec<String> {
    let mut seen = FxHashSet::default();
    let is_work = |&inner: &Op| !ir.has_trait(inner, Trait::Terminator) && !ir.has_trait(inner, Trait::Constant);
    let kinds = ir.walk(op).skip(1).filter(is_work).map(|inner| ir.name(inner)).filter(|&name| seen.insert(name));
    let mut lines: Vec<String> = kinds.take(MOST_BODY_OPS + 1).map(|name| format!("({name})")).collect();
    if let Some(excess) = lines.get_mut(MOST_BODY_OPS) {
        "(...)".clone_into(excess);
    }
    lines
}

/// Lines as one DOT string. Graphviz gives a meaning to quotes, backslashes and entities.
fn quoted(lines: &[String]) -> String {
    let escape = |line: &String| {
        let shown =
            line.chars().take(LONGEST_LINE).map(|c| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c });
        let rest = if line.chars().nth(LONGEST_LINE).is_some() { "..." } else { "" };
        shown.collect::<String>().replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;") + rest
    };
    format!("\"{}\"", lines.iter().map(escape).collect::<Vec<_>>().join("\\n"))
}
