//! Runs a function on the CPU, compiled by MLIR.

#![expect(unsafe_code, reason = "compiled code is called by its C interface")]

use melior::ExecutionEngine;
use melior::ir::operation::{OperationLike, WalkOrder, WalkResult};
use ptxir_core::{DYNAMIC, Diagnostic, Ir, Op, Result, SymbolTable, Type, TypeKind, View, ensure};
use ptxir_dialects::arith::Scalar;
use ptxir_dialects::func::Func;
use ptxir_dialects::interpreter::{Array, Datum, Outcome};

use crate::diagnostics::location;
use crate::passes::run_pipeline;
use crate::{context, to_melior};

/// The shortest way to LLVM. It does not optimise, since an oracle should have few ways to go wrong.
const LOWERING: &str = "convert-elementwise-to-linalg,
    one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map
                       allow-return-allocs-from-loops},
    convert-bufferization-to-memref, convert-linalg-to-loops, scf-forall-to-for, expand-realloc, expand-strided-metadata,
    affine-expand-index-ops, lower-affine, convert-scf-to-cf, convert-math-to-llvm, convert-math-to-libm,
    convert-vector-to-llvm, finalize-memref-to-llvm, convert-func-to-llvm, convert-arith-to-llvm, convert-cf-to-llvm,
    convert-index-to-llvm, convert-ub-to-llvm, reconcile-unrealized-casts";

/// The words of a memref's descriptor before its sizes and strides: two pointers and an offset.
const HEADER_WORDS: usize = 3;

/// One function as machine code. It takes and gives what the interpreter does, so that each can check the other.
pub struct Jit<'a> {
    ir: &'a Ir,
    function: Op,
    name: String,
    inputs: &'a [Type],
    results: &'a [Type],
    engine: ExecutionEngine,
}

/// The function with this name, and its inputs and results.
pub(crate) fn signature<'a>(ir: &'a Ir, module: Op, name: &str) -> Result<(Op, &'a [Type], &'a [Type])> {
    let function = SymbolTable::new(ir, module).get(ir, name).and_then(|op| ir.cast::<Func>(op));
    let function = function.ok_or_else(|| ir.error(module, format_args!("has no function '{name}'")))?;
    let (inputs, results) = function.function_type(ir).signature(ir).expect("a function has a function type");
    Ok((function.op(), inputs, results))
}

/// The bytes of a scalar, or of an element of a row-major array, if it can be passed.
fn element_bytes(ir: &Ir, ty: Type) -> Option<usize> {
    let is_plain = matches!(ty.kind(ir), TypeKind::Tensor { .. } | TypeKind::MemRef { layout: None, .. });
    let element = if is_plain { ty.element_or_self(ir) } else { ty };
    Scalar::zero(ir, element).and(element.byte_width(ir)).filter(|&bytes| bytes <= 8 && bytes.is_power_of_two())
}

impl<'a> Jit<'a> {
    /// Compiles the function called `entry`. Its arguments and results must be scalars of up to 64 bits, or ranked
    /// tensors or row-major memrefs of them.
    pub fn new(ir: &'a Ir, module: Op, entry: &str) -> Result<Self> {
        let (function, inputs, results) = signature(ir, module, entry)?;
        for &ty in inputs.iter().chain(results) {
            ensure!(
                ir,
                function,
                element_bytes(ir, ty).is_some(),
                "has a '{}', which the JIT cannot pass",
                ty.describe(ir)
            );
        }
        let mut copy = Ir::new(ir.context().clone());
        let copied = copy.import(ir, module);
        let (exported, unit) = (signature(&copy, copied, entry)?.0, copy.unit_attr());
        copy.set_attr(exported, "llvm.emit_c_interface", Some(unit));
        copy.set_attr(exported, "sym_visibility", None);

        let context = context();
        let mut lowered = to_melior(&copy, copied, &context)?;
        run_pipeline(ir, module, &context, &mut lowered, LOWERING)?;
        // melior cannot tell that an engine failed to start, so find what it would fail on.
        let mut left = None;
        lowered.as_operation().walk(WalkOrder::PreOrder, |op| {
            let name = op.name().as_string_ref().as_str().unwrap_or_default().to_owned();
            if !name.starts_with("llvm.")
                && name != "builtin.module"
                && (left.is_none() || !name.starts_with("builtin."))
            {
                left = Some(Diagnostic::error(
                    location(ir, &op.location().to_string()),
                    format!("MLIR does not lower '{name}' to LLVM"),
                ));
            }
            WalkResult::Advance
        });
        left.map_or(Ok(()), Err)?;
        // It has `memrefCopy`, and the conversions to `bf16`.
        let library = |prefix| format!("{prefix}/lib/libmlir_c_runner_utils{}", std::env::consts::DLL_SUFFIX);
        let library = option_env!("MLIR_SYS_220_PREFIX").map(library);
        let engine = ExecutionEngine::new(&lowered, 0, library.as_deref().as_slice(), false, false);
        Ok(Self { ir, function, name: entry.to_owned(), inputs, results, engine })
    }

    /// Runs the function on copies of `arguments`. The buffers that it allocates and does not free are leaked.
    ///
    /// # Safety
    /// Compiled code checks nothing, and a failed `cf.assert` aborts the process. The call must be one that the
    /// interpreter runs without a fault.
    pub unsafe fn call(&self, arguments: &[Datum]) -> Result<Outcome> {
        let (ir, count) = (self.ir, self.inputs.len());
        ensure!(ir, self.function, arguments.len() == count, "takes {count} arguments, not {}", arguments.len());
        let mut passed = Vec::new();
        for (position, (datum, &ty)) in arguments.iter().zip(self.inputs).enumerate() {
            let unfit = || {
                ir.error(
                    self.function,
                    format_args!("takes a '{}' as argument #{position}, not {datum}", ty.describe(ir)),
                )
            };
            passed.push(Passed::new(ir, ty, datum).ok_or_else(unfit)?);
        }

        // The results come back as one C struct.
        let (mut offsets, mut end) = (Vec::new(), 0_usize);
        for &ty in self.results {
            let scalar = element_bytes(ir, ty).expect("the signature was checked");
            let (size, alignment) =
                ty.shape(ir).map_or((scalar, scalar), |shape| (8 * (HEADER_WORDS + 2 * shape.len()), 8));
            offsets.push(end.next_multiple_of(alignment));
            end = end.next_multiple_of(alignment) + size;
        }
        let mut returned = vec![0_u64; end.div_ceil(8)];
        let mut destination = returned.as_mut_ptr();
        let mut pointers: Vec<*mut ()> = passed.iter_mut().map(Passed::pointer).collect();
        match self.results {
            [] => {}
            [only] if only.shape(ir).is_none() => pointers.push(destination.cast()),
            _ => pointers.insert(0, (&raw mut destination).cast()),
        }
        // SAFETY: the pointers are laid out for this signature, and the caller answers for what the function does.
        let status = unsafe { self.engine.invoke_packed(&self.name, &mut pointers) };
        ensure!(ir, self.function, status.is_ok(), "cannot be linked by MLIR's JIT");

        // SAFETY: each address holds a value of that type, and the buffers of the arguments are still alive.
        let read = |ty, address: *const u8| unsafe { read(ir, ty, address) };
        let result = |(&ty, offset): (&Type, usize)| read(ty, returned.as_ptr().cast::<u8>().wrapping_add(offset));
        let argument = |((&ty, passed), given): ((&Type, &Passed), &Datum)| match ty.is_memref(ir) {
            true => read(ty, passed.words.as_ptr().cast()),
            false => Ok(given.clone()),
        };
        let results = self.results.iter().zip(offsets).map(result).collect::<Result<_>>()?;
        Ok(Outcome::new(results, self.inputs.iter().zip(&passed).zip(arguments).map(argument).collect::<Result<_>>()?))
    }
}

/// An argument as the C interface takes it.
struct Passed {
    /// A scalar, or a descriptor.
    words: Vec<u64>,
    /// The elements that a descriptor points to.
    elements: Option<Vec<u64>>,
    /// Where an array's argument, the address of its descriptor, is kept during the call.
    address: *mut u64,
}

impl Passed {
    /// `None` if the datum is not of that type.
    fn new(ir: &Ir, ty: Type, datum: &Datum) -> Option<Self> {
        let (zero, address) = (Scalar::zero(ir, ty.element_or_self(ir))?, std::ptr::null_mut());
        let Some(declared) = ty.shape(ir) else {
            let scalar = datum.scalar().ok().filter(|scalar| scalar.with_bits(0) == zero)?;
            return Some(Self { words: vec![scalar.unsigned() as u64], elements: None, address });
        };
        let array = datum.array().ok().filter(|array| array.zero() == zero && array.shape().len() == declared.len())?;
        let shape = array.shape();
        declared
            .iter()
            .zip(shape)
            .all(|(&declared, &extent)| declared == DYNAMIC || declared == extent)
            .then_some(())?;
        let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        let mut elements: Vec<u64> = array.to_bytes().chunks(8).map(word).collect();
        let start = elements.as_mut_ptr().expose_provenance() as i64;
        let strides = (1..=shape.len()).map(|inner| shape[inner..].iter().product());
        let words = [start, start, 0].into_iter().chain(shape.iter().copied()).chain(strides);
        Some(Self { words: words.map(|word| word as u64).collect(), elements: Some(elements), address })
    }

    fn pointer(&mut self) -> *mut () {
        self.address = self.words.as_mut_ptr();
        if self.elements.is_some() { (&raw mut self.address).cast() } else { self.address.cast() }
    }
}

/// # Safety
/// `address` must hold a scalar of type `ty`, or the descriptor of a live array of that type.
unsafe fn read(ir: &Ir, ty: Type, address: *const u8) -> Result<Datum> {
    let width = element_bytes(ir, ty).expect("the signature was checked");
    // SAFETY, here and below: only what the caller vouches for is read.
    let bytes_at = |address| unsafe { std::slice::from_raw_parts(address, width) };
    let Some(rank) = ty.shape(ir).map(<[i64]>::len) else {
        return Ok(Array::from_bytes(ir, ty, &[], bytes_at(address))?.get(&[])?);
    };
    let words = unsafe { std::slice::from_raw_parts(address.cast::<i64>(), HEADER_WORDS + 2 * rank) };
    let (shape, strides) = words[HEADER_WORDS..].split_at(rank);
    let mut offsets = vec![words[2]];
    for (&extent, &stride) in shape.iter().zip(strides) {
        offsets = offsets.iter().flat_map(|outer| (0..extent).map(move |index| outer + index * stride)).collect();
    }
    let element =
        |offset: i64| bytes_at(std::ptr::with_exposed_provenance((words[1] + offset * width as i64) as usize));
    let bytes: Vec<u8> = offsets.into_iter().flat_map(element).copied().collect();
    Ok(Array::from_bytes(ir, ty, shape, &bytes)?.into())
}
