//! Turning a scope into a function and a call.

use ptxir_core::{Attr, Builder, InsertPoint, Ir, Mapping, Op, Result, SymbolTable, Trait, Value, View, ensure};
use ptxir_dialects::func::{Call, Func, Return};
use ptxir_dialects::memref::{Alloca, Store};
use rustc_hash::FxHashSet;

use super::{Access, Accesses, Buffers, DefsAndUses, Origin, substitute, walk};

/// Moves scopes into new private functions of one module.
///
/// ```
/// # use ptxir_passes::utils::Outliner;
/// let (mut ir, module) = ptxir_parser::load(&ptxir_dialects::context(), "example", "
///     func.func @main(%x: i32) -> i32 {
///       %two = arith.constant 2 : i32
///       %double = arith.muli %x, %two : i32
///       return %double : i32
///     }").unwrap();
/// let multiply = ir.walk(module).find(|&op| ir.name(op) == "arith.muli").unwrap();
/// let outlined = Outliner::new(&ir, module).outline(&mut ir, &[multiply], "double")?;
/// assert_eq!(ir.operands(outlined.call).len(), 1); // the constant was cloned
/// ptxir_core::verify(&ir, module)?;
/// # Ok::<(), ptxir_core::Diagnostic>(())
/// ```
pub struct Outliner {
    module: Op,
    symbols: SymbolTable,
    clones: fn(&Ir, Op) -> bool,
}

/// What a scope became.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Outlined {
    /// The function, just before the one that held the scope. A buffer parameter has its [`Access`] as an attribute.
    pub func: Func,
    /// The call, where the scope's last op was.
    pub call: Call,
}

impl Outliner {
    /// An outliner for scopes inside `module`, which clones constants.
    pub fn new(ir: &Ir, module: impl View) -> Self {
        let clones = |ir: &Ir, op| ir.has_trait(op, Trait::Constant);
        Self { module: module.op(), symbols: SymbolTable::new(ir, module), clones }
    }

    /// Chooses which ops are copied into the function, rather than have their results passed to it. Their operands are
    /// treated the same way. An op with effects is never copied.
    #[must_use]
    pub fn cloning(self, clones: fn(&Ir, Op) -> bool) -> Self {
        Self { clones, ..self }
    }

    /// The module's symbols, with the functions made so far.
    pub fn symbols(&mut self) -> &mut SymbolTable {
        &mut self.symbols
    }

    /// Outlines ops of one block, given in their order. The function is named the first free of `name`, `name_1`, ...
    ///
    /// Its parameters are the captures in the order of their first use, and its results are the values that are used
    /// elsewhere, in the order of their definition. Ops between those of the scope stay, and then run before it.
    ///
    /// # Errors
    /// If the scope cannot be a function: it branches out, a stack buffer would outlive it, an op needs its parent, or an op
    /// in between needs a result or has effects to keep in order. Nothing is changed then.
    ///
    /// # Panics
    /// If the scope is empty, out of order, or not in one block of the module.
    pub fn outline(&mut self, ir: &mut Ir, scope: &[Op], name: &str) -> Result<Outlined> {
        let last = *scope.last().expect("a scope has at least one op");
        let follows = |pair: &[Op]| ir.parent_block(pair[0]) == ir.parent_block(last) && ir.is_before(pair[0], pair[1]);
        assert!(scope.windows(2).all(follows), "a scope lists ops of one block, in their order");
        assert!(ir.enclosing_symbol_table(last) == Some(self.module), "the scope is not in the outliner's module");
        let values = DefsAndUses::of(ir, scope);
        check(ir, scope, &values.escaping)?;
        let (arguments, cloned) = self.split_captures(ir, &values.captures);

        let b = &mut Builder::new(ir, InsertPoint::Before(last), ir.location(scope[0]));
        let (inputs, outputs) = (b.types(&arguments), b.types(&values.escaping));
        let holder = b.ancestors(last).find(|&op| b.parent_op(op) == Some(self.module)).expect("it was checked");
        let func = Func::create(&mut b.at(InsertPoint::Before(holder)), name, &inputs, &outputs);
        func.set_sym_visibility(b, Some("private"));
        let name = self.symbols.insert(b, func);
        let call = Call::build(b, &arguments, &name, &outputs);

        let entry = func.entry(b).expect("the function was made with a body");
        let (inside, mut mapping) = (&mut b.inside(entry), Mapping::new());
        mapping.insert_all(arguments, inside.arguments(entry).iter().copied());
        cloned.into_iter().for_each(|op| _ = inside.insert_clone(op, &mut mapping));
        scope.iter().for_each(|&op| inside.move_op(op, InsertPoint::End(entry)));
        substitute(inside, scope, &mapping)?;
        for (&old, new) in values.escaping.iter().zip(inside.results(call)) {
            inside.replace_uses_if(old, new, |ir, used| !ir.encloses(func, used.user));
        }
        Return::build(inside, &values.escaping);
        mark_accesses(ir, func);
        Ok(Outlined { func, call })
    }

    /// The values to pass, and the ops to copy, each after those that it uses.
    fn split_captures(&self, ir: &Ir, captures: &[Value]) -> (Vec<Value>, Vec<Op>) {
        // In a graph region, what an op uses may lead back to it or to the scope.
        let is_ordered =
            |op| ir.operands(op).is_empty() || ir.parent_region(op).is_some_and(|r| !ir.is_graph_region(r));
        supply(ir, captures, &mut |op| (self.clones)(ir, op) && ir.is_effect_free(op) && is_ordered(op))
    }
}

/// The values to pass in for `wanted`, and the ops that `is_copied` picks instead, each after those that it uses.
#[doc(hidden)] // For the back end, which outlines kernels of its own.
pub fn supply(ir: &Ir, wanted: &[Value], is_copied: &mut dyn FnMut(Op) -> bool) -> (Vec<Value>, Vec<Op>) {
    enum Step {
        Supply(Value),
        Copy(Op),
    }
    let (mut passed, mut copied, mut seen) = (Vec::new(), Vec::new(), FxHashSet::default());
    let mut steps: Vec<Step> = wanted.iter().rev().copied().map(Step::Supply).collect();
    while let Some(step) = steps.pop() {
        match step {
            Step::Copy(op) => copied.push(op),
            Step::Supply(value) if !seen.insert(value) => {}
            Step::Supply(value) => match ir.defining_op(value).filter(|&op| is_copied(op)) {
                None => passed.push(value),
                Some(op) => {
                    seen.extend(ir.results(op));
                    steps.push(Step::Copy(op));
                    steps.extend(DefsAndUses::of(ir, &[op]).captures.into_iter().rev().map(Step::Supply));
                }
            },
        }
    }
    (passed, copied)
}

fn check(ir: &Ir, scope: &[Op], results: &[Value]) -> Result<()> {
    let members: FxHashSet<Op> = scope.iter().copied().collect();
    let mut has_effects = false;
    let last = scope[scope.len() - 1];
    for op in std::iter::successors(Some(scope[0]), |&op| ir.next_op(op).filter(|_| op != last)) {
        if members.contains(&op) {
            let leaves = ir.has_trait(op, Trait::Terminator) || !ir.successors(op).is_empty();
            ensure!(ir, op, !leaves, "branches out of the scope, so the scope cannot be outlined");
            let is_bound = !ir.def(op).parents.is_empty() || ir.has_trait(op, Trait::Symbol);
            ensure!(ir, op, !is_bound, "needs the op that holds it, so it cannot be outlined");
            has_effects |= !ir.is_effect_free(op);
        } else {
            let is_from_scope = |&value: &Value| ir.defining_op(value).is_some_and(|op| members.contains(&op));
            let waits = ir.walk(op).flat_map(|inner| ir.operands(inner)).any(is_from_scope);
            ensure!(ir, op, !waits, "uses a result of a scope that ends after it, so the scope cannot be outlined");
            let conflicts = has_effects && !ir.is_effect_free(op);
            ensure!(ir, op, !conflicts, "has effects between those of a scope, so the scope cannot be outlined");
        }
    }
    if ir.parent_region(last).is_some_and(|region| ir.is_graph_region(region)) {
        let mut defined = FxHashSet::default();
        for &op in scope {
            let is_later =
                |value| ir.defining_op(value).is_some_and(|op| members.contains(&op) && !defined.contains(&op));
            let looks_ahead = ir.walk(op).flat_map(|inner| ir.operands(inner)).copied().any(is_later);
            ensure!(ir, op, !looks_ahead, "uses a value before its definition, which a function cannot");
            defined.insert(op);
        }
    }
    check_stack_buffers(ir, scope, &members, results)
}

/// A stack buffer would end with the new function, so it must not be returned or stored.
fn check_stack_buffers(ir: &Ir, scope: &[Op], members: &FxHashSet<Op>, results: &[Value]) -> Result<()> {
    if !walk(ir, scope).any(|op| ir.is::<Alloca>(op)) {
        return Ok(());
    }
    let is_inside = |op| ir.ancestors(op).any(|outer| members.contains(&outer));
    let stored = walk(ir, scope).filter_map(|op| ir.cast::<Store>(op));
    let mut escaping = Buffers::new();
    escaping.add(ir, results.iter().copied().chain(stored.map(|store| store.value(ir))))?;
    for buffer in escaping.all() {
        let Some(op) = ir.defining_op(buffer.root).filter(|&op| is_inside(op)) else { continue };
        let may_be_on_stack = ir.is::<Alloca>(op) || buffer.origin == Origin::Unknown;
        ensure!(ir, op, !may_be_on_stack, "gives a stack buffer that outlives its scope, so that cannot be outlined");
    }
    Ok(())
}

fn mark_accesses(ir: &mut Ir, func: Func) {
    let parameters = ir.arguments(func.entry(ir).expect("the function was made with a body"));
    let is_buffer = |&parameter: &Value| ir.ty(parameter).is_memref(ir);
    if !parameters.iter().any(is_buffer) {
        return;
    }
    let accesses = Accesses::of(ir, &ir.children(func).collect::<Vec<_>>());
    let attributes = |parameter: &Value| {
        let access = is_buffer(parameter).then(|| accesses.to(ir, *parameter).unwrap_or(Access::In));
        ir.dictionary_attr(access.map(|access| (ir.ident(Access::ATTRIBUTE), ir.string_attr(access.keyword()))))
    };
    let attributes: Vec<Attr> = parameters.iter().map(attributes).collect();
    func.set_arg_attrs(ir, Some(&attributes));
}
