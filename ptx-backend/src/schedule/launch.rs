//! Gives each tensor of a host function a buffer, and turns its calls of kernels into launches.

use ptxir_core::{Builder, DYNAMIC, Ir, Op, Result, SymbolTable, Type, Value};
use ptxir_dialects::arith::{self, AndI, CeilDivSI, CmpI, IntPredicate, MulI, OrI};
use ptxir_dialects::func::{Call, Func, Return};
use ptxir_dialects::memref::{self, Alloc};
use ptxir_dialects::ptx::Launch;
use ptxir_dialects::scf;
use ptxir_dialects::tensor::{self, Extent, FromElements};
use rustc_hash::FxHashMap;

use super::{Geometry, make_memref};
use crate::common::functions::mark_tensor_arguments;
use crate::common::views;

/// How to launch a kernel. Its values are the kernel's own arguments and constants.
pub(super) struct Scheduled {
    pub(super) kernel: Func,
    pub(super) geometry: Geometry,
    /// The extents of each result.
    pub(super) results: Vec<Vec<Extent>>,
    /// The axes of arguments whose sizes are passed after the results.
    pub(super) axes: Vec<(Value, i64)>,
    /// The sizes that must be multiples of `width`.
    pub(super) aligned: Vec<Value>,
    pub(super) width: i64,
}

/// A kernel for all sizes, and maybe a faster one for some.
pub(super) struct Versions {
    pub(super) general: Scheduled,
    pub(super) aligned: Option<Scheduled>,
}

pub(super) fn launch_kernels(
    ir: &mut Ir,
    host: Func,
    kernels: &FxHashMap<String, Versions>,
    symbols: &mut SymbolTable,
) -> Result<()> {
    let entry = host.entry(ir).expect("only functions with bodies launch");
    mark_tensor_arguments(ir, host);
    for argument in ir.arguments(entry).to_vec() {
        make_memref(ir, argument);
    }
    let (lists, ops): (Vec<Op>, Vec<Op>) = ir.children(host).partition(|&op| ir.is::<FromElements>(op));
    for op in ops {
        let tensors: Vec<Value> = ir.results(op).filter(|&result| ir.ty(result).is_tensor(ir)).collect();
        let (operands, b) = (ir.operands(op).to_vec(), &mut Builder::before(ir, op));
        let buffers = if let Some(versions) = b.cast::<Call>(op).and_then(|call| kernels.get(call.callee(b))) {
            versions.launch(b, &operands, &tensors)
        } else if b.is::<tensor::Dim>(op) {
            vec![memref::Dim::emit(b, operands[0], operands[1])]
        } else if let [tensor] = tensors[..] {
            vec![buffer(b, op, tensor, host, symbols)?]
        } else {
            continue;
        };
        b.replace_op(op, &buffers);
    }
    ir.erase_ops(&lists);
    let results = ir.children(host).filter(|&op| ir.is::<Return>(op)).last().map(|end| ir.types(ir.operands(end)));
    let signature =
        ir.function_type(&ir.types(ir.arguments(entry)), results.as_deref().unwrap_or(host.signature(ir).1));
    host.set_function_type(ir, signature);
    Ok(())
}

/// The memref for a view or a constant.
fn buffer(b: &mut Builder, op: Op, tensor: Value, host: Func, symbols: &mut SymbolTable) -> Result<Value> {
    let ty = make_memref(b, tensor);
    if let Some(cast) = b.cast::<tensor::Cast>(op) {
        let source = b.operands(cast)[0];
        return Ok(memref::Cast::emit(b, source, ty));
    }
    if b.is::<tensor::Reshape>(op) {
        let (source, listed) = (b.operands(op)[0], b.producer::<FromElements>(b.operands(op)[1]));
        let extent = |(axis, &extent): (usize, &i64)| match listed.filter(|_| extent == DYNAMIC) {
            Some(listed) => Extent::Dynamic(listed.elements(b)[axis]),
            None => Extent::Fixed(extent),
        };
        let extents: Vec<Extent> = ty.shape(b).unwrap_or(&[]).iter().enumerate().map(extent).collect();
        return Ok(view_as(b, source, &extents));
    }
    let contents = b.constant(tensor).ok_or_else(|| b.error(op, "is in no kernel; run outline-kernels first"))?;
    Ok(views::constant(b, contents, ty, host, symbols))
}

/// A whole buffer as a row-major array with these extents.
pub(super) fn view_as(b: &mut Builder, buffer: Value, extents: &[Extent]) -> Value {
    let mut strides = vec![Extent::Fixed(1); extents.len()];
    for axis in (1..extents.len()).rev() {
        strides[axis - 1] = match (strides[axis], extents[axis]) {
            (Extent::Fixed(stride), Extent::Fixed(extent)) => Extent::Fixed(stride * extent),
            (stride, extent) => Extent::Dynamic(product(b, &[stride, extent], |_, size| size)),
        };
    }
    let ((shape, sizes), (numbers, strides)) = (Extent::split(extents), Extent::split(&strides));
    let ty = b.memref_type(&shape, b.ty(buffer).element_or_self(b), None);
    memref::ReinterpretCast::emit(b, buffer, &[], &sizes, &strides, &[0], &shape, &numbers, ty)
}

fn product(b: &mut Builder, extents: &[Extent], size: impl Fn(&mut Builder, Value) -> Value) -> Value {
    let (numbers, sizes) = Extent::split(extents);
    let fixed: i64 = tensor::fixed_part(&numbers).iter().product();
    let mut factors: Vec<Value> = sizes.into_iter().map(|value| size(b, value)).collect();
    factors.extend((fixed != 1 || factors.is_empty()).then(|| arith::index(b, fixed)));
    factors[1..].iter().fold(factors[0], |product, &factor| MulI::emit(b, product, factor))
}

impl Versions {
    /// Returns the buffers of the results.
    fn launch(&self, b: &mut Builder, inputs: &[Value], results: &[Value]) -> Vec<Value> {
        let general = &self.general;
        let mut arguments = inputs.to_vec();
        for (&result, extents) in results.iter().zip(&general.results) {
            let sizes: Vec<Value> = Extent::split(extents).1.iter().map(|&it| general.on_host(b, it, inputs)).collect();
            let ty = make_memref(b, result);
            arguments.push(Alloc::emit(b, &sizes, &[], ty));
        }
        let buffers = arguments[inputs.len()..].to_vec();
        for &(argument, axis) in &general.axes {
            let (buffer, axis) = (general.on_host(b, argument, inputs), arith::index(b, axis));
            arguments.push(memref::Dim::emit(b, buffer, axis));
        }
        let Some(aligned) = &self.aligned else {
            general.launch(b, &arguments);
            return buffers;
        };
        let sizes: Vec<Value> = aligned.aligned.iter().map(|&size| aligned.on_host(b, size, inputs)).collect();
        let bits = sizes[1..].iter().fold(sizes[0], |bits, &size| OrI::emit(b, bits, size));
        let [zero, mask] = [0, aligned.width - 1].map(|number| arith::index(b, number));
        let remainders = AndI::emit(b, bits, mask);
        let is_aligned = CmpI::emit(b, remainders, zero, IntPredicate::Eq);
        let choice = scf::If::create(b, is_aligned, &[], true);
        let blocks = [choice.then_block(b), choice.else_block(b).expect("it was asked for")];
        for (version, block) in [aligned, general].into_iter().zip(blocks) {
            let b = &mut b.inside(block);
            version.launch(b, &arguments);
            scf::Yield::build(b, &[]);
        }
        buffers
    }
}

impl Scheduled {
    /// What the host has for an argument or a constant of the kernel.
    fn on_host(&self, b: &mut Builder, value: Value, arguments: &[Value]) -> Value {
        let entry = self.kernel.entry(b).expect("a kernel has a body");
        match b.arguments(entry).iter().position(|&argument| argument == value) {
            Some(position) => arguments[position],
            None => arith::int(b, Type::INDEX, b.constant_int(value).expect("a kernel computes no sizes")),
        }
    }

    fn launch(&self, b: &mut Builder, arguments: &[Value]) {
        let Geometry { blocks, ref tiled, threads, shared_bytes, is_persistent } = self.geometry;
        if blocks == 0 {
            return;
        }
        let mut factors = vec![Extent::Fixed(blocks)];
        for (extents, tile) in tiled {
            let (points, tile) =
                (product(b, extents, |b, size| self.on_host(b, size, arguments)), arith::index(b, *tile));
            factors.push(Extent::Dynamic(CeilDivSI::emit(b, points, tile)));
        }
        let count = (!tiled.is_empty()).then(|| product(b, &factors, |_, count| count));
        let (name, grid) = (self.kernel.sym_name(b).to_owned(), [count.map_or(blocks, |_| DYNAMIC), 1, 1]);
        let launch = Launch::build(b, count.as_slice(), arguments, &name, &grid, &[threads, 1, 1]);
        launch.set_shared_bytes(b, shared_bytes);
        launch.set_persistent(b, is_persistent);
    }
}
