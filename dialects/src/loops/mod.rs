//! The `loop` dialect: loops as a dataflow graph, in which only edges order anything.
//!
//! An op runs once for each iteration of the ranges that it depends on and that are not closed on the way, so hoisting
//! needs no pass. A value of type `none` is a token: it carries only order. `linearize` turns a graph into `scf`.

mod semantics;

use ptxir_core::constraints::{AnyType, IntOrIndex};
use ptxir_core::interfaces::Forwards;
use ptxir_core::{Block, Builder, Ir, Op, Registry, Result, Type, Value, View, ensure, op, type_class};

type_class! {
    Token = "none" => Type::NONE;
}

op! {
    /// An acyclic graph of ops, which computes what its `loop.sink` reaches.
    Graph = "loop.graph" {
        results: { results: [AnyType] },
        regions: { body: Graph },
        traits: [NoRegionArguments, RecursiveEffects],
        terminator: "loop.sink",
        syntax: "(`->` type($results)^)? $body attr-dict",
        verify: verify_graph,
    }

    /// Opens a loop of `extent` iterations, and is its index. Each carried value is its init in the first iteration,
    /// and then what the `loop.end` was given in the one before.
    Range = "loop.range" {
        operands: { extent: IntOrIndex, inits: [AnyType], after: [AnyType] },
        results: { index: IntOrIndex, carried: [AnyType] },
        types: { index: extent, carried: inits },
        parents: ["loop.graph"],
        syntax: "$extent `:` type($extent) (`carry` `(` $inits^ `:` type($inits) `)`)?
                 (`after` `(` $after^ `:` type($after) `)`)? attr-dict",
        verify: verify_range,
    }

    /// Closes the loop of `index` around all that depends on it, and gives the last carried values.
    End = "loop.end" {
        operands: { index: IntOrIndex, next: [AnyType], after: [AnyType] },
        results: { done: Token, finals: [AnyType] },
        types: { done: Type::NONE, finals: next },
        parents: ["loop.graph"],
        syntax: "$index `:` type($index) (`carry` `(` $next^ `:` type($next) `)`)?
                 (`after` `(` $after^ `:` type($after) `)`)? attr-dict",
        verify: |end: End, ir| verify_closes(ir, end.op(), end.index(ir), end.next(ir)),
    }

    /// Closes several loops, the last innermost, as a chain of `loop.end` ops would. The innermost gets `next`, and each
    /// other one the last values of the one inside it.
    EndAll = "loop.end_all" {
        operands: { indices: [IntOrIndex], next: [AnyType], after: [AnyType] },
        results: { done: Token, finals: [AnyType] },
        types: { done: Type::NONE, finals: next },
        parents: ["loop.graph"],
        syntax: "$indices `:` type($indices) (`carry` `(` $next^ `:` type($next) `)`)?
                 (`after` `(` $after^ `:` type($after) `)`)? attr-dict",
        verify: verify_end_all,
    }

    /// The same value, usable once the others are there.
    After = "loop.after" {
        operands: { value: AnyType, after: [AnyType] },
        results: { result: AnyType },
        traits: [Pure],
        types: { result: value },
        parents: ["loop.graph"],
        syntax: "$value `:` type($value) (`after` `(` $after^ `:` type($after) `)`)? attr-dict",
        implements: [Forwards::FIRST],
    }

    /// Runs its ops in order, as one node of the graph. This is how a store, a barrier or an assertion gets a token.
    Do = "loop.do" {
        operands: { after: [AnyType] },
        results: { done: Token, results: [AnyType] },
        regions: { body: Block },
        traits: [NoRegionArguments, RecursiveEffects],
        types: { done: Type::NONE },
        parents: ["loop.graph"],
        terminator: "loop.yield",
        syntax: "(`after` `(` $after^ `:` type($after) `)`)? (`->` type($results)^)? $body attr-dict",
        verify: verify_do,
    }

    /// Gives the results of a `loop.do`.
    Yield = "loop.yield" {
        operands: { values: [AnyType] },
        traits: [Pure, ReturnLike, Terminator],
        parents: ["loop.do"],
        syntax: "attr-dict ($values^ `:` type($values))?",
    }

    /// Gives the results of a graph, and says what else must run.
    Sink = "loop.sink" {
        operands: { values: [AnyType], after: [AnyType] },
        traits: [Pure, Terminator],
        parents: ["loop.graph"],
        syntax: "($values^ `:` type($values))? (`after` `(` $after^ `:` type($after) `)`)? attr-dict",
    }
}

impl Graph {
    /// Makes a graph with an empty block.
    pub fn create(b: &mut Builder, result_types: &[Type]) -> Self {
        let graph = Self::build(b, result_types);
        let body = graph.body(b);
        b.add_block(body, &[]);
        graph
    }

    /// The block that holds its nodes.
    pub fn block(self, ir: &Ir) -> Block {
        ir.entry_block(self.body(ir)).expect("a graph has one block")
    }

    /// Its terminator.
    pub fn sink(self, ir: &Ir) -> Sink {
        ir.last_op(self.block(ir)).and_then(|op| ir.cast(op)).expect("a verified graph ends in its sink")
    }
}

impl Do {
    /// Makes a node whose ops `fill` builds. It has the results that `fill` returns, of the given types.
    pub fn create(
        b: &mut Builder,
        after: &[Value],
        result_types: &[Type],
        fill: impl FnOnce(&mut Builder) -> Vec<Value>,
    ) -> Self {
        let node = Self::build(b, after, result_types);
        let body = node.body(b);
        let block = b.add_block(body, &[]);
        let inside = &mut b.inside(block);
        let values = fill(inside);
        Yield::build(inside, &values);
        node
    }

    /// The block that holds its ops.
    pub fn block(self, ir: &Ir) -> Block {
        ir.entry_block(self.body(ir)).expect("a `loop.do` has one block")
    }
}

impl End {
    /// The range that it closes.
    pub fn range(self, ir: &Ir) -> Option<Range> {
        range_of(ir, self.index(ir))
    }
}

fn range_of(ir: &Ir, index: Value) -> Option<Range> {
    ir.producer::<Range>(index).filter(|range| range.index(ir) == index)
}

fn verify_graph(graph: Graph, ir: &Ir) -> Result<()> {
    let sink = graph.sink(ir);
    ensure!(ir, sink, ir.types(sink.values(ir)) == ir.types(graph.results(ir)), "must give the graph's result types");
    for op in ir.ops(graph.block(ir)).filter(|&op| !ir.is::<Sink>(op)) {
        let is_ordered = !ir.results(op).is_empty() || ir.is_removable(op);
        ensure!(ir, op, is_ordered, "has no result to order it by; put it in a 'loop.do'");
    }
    Ok(())
}

fn verify_range(range: Range, ir: &Ir) -> Result<()> {
    ensure!(ir, range, ir.ty(range.extent(ir)) != Type::I1, "cannot count in 'i1'");
    Ok(())
}

fn verify_closes(ir: &Ir, end: Op, index: Value, next: &[Value]) -> Result<()> {
    let Some(range) = range_of(ir, index).filter(|&range| ir.parent_block(range) == ir.parent_block(end)) else {
        return Err(ir.error(end, "expects the index of a 'loop.range' of its own graph"));
    };
    ensure!(ir, end, ir.types(next) == ir.types(range.carried(ir)), "must carry the types that its range does");
    Ok(())
}

fn verify_end_all(end: EndAll, ir: &Ir) -> Result<()> {
    ensure!(ir, end, !end.indices(ir).is_empty(), "must close at least one range");
    end.indices(ir).iter().try_for_each(|&index| verify_closes(ir, end.op(), index, end.next(ir)))
}

fn verify_do(node: Do, ir: &Ir) -> Result<()> {
    let yielded = ir.last_op(node.block(ir)).map_or(&[][..], |last| ir.operands(last));
    ensure!(ir, node, ir.types(yielded) == ir.types(node.results(ir)), "must yield its result types");
    Ok(())
}

/// Adds the dialect to a registry.
pub fn register(registry: &mut Registry) {
    registry.op::<Graph>().op::<Range>().op::<End>().op::<EndAll>().op::<After>().op::<Do>().op::<Yield>().op::<Sink>();
    semantics::attach(registry);
}
