// Unreachable code may use values before it defines them. Every pass ends on it, and leaves it valid.
// RUN: ptx-opt %s --affine-scalrep --affine-simplify-structures --affine-loop-distribute --affine-loop-fusion | FileCheck %s
// RUN: ptx-opt %s --affine-loop-unroll=unroll-factor=-1 --affine-loop-normalize=promote-single-iter | FileCheck %s
// RUN: ptx-opt %s --affine-loop-invariant-code-motion --affine-loop-tile --affine-parallelize=parallel-reductions | FileCheck %s
// RUN: ptx-opt %s --affine-buffer-expand --affine-loop-split --affine-scalrep=accumulators --print-dependences | FileCheck %s

// CHECK-LABEL: @unreachable
// CHECK: iter_args
func.func @unreachable(%A: memref<8xf32>) {
  return
^never:
  %view = memref.assume_alignment %view, 4 : memref<8xf32>
  %at = affine.apply affine_map<(d0) -> (d0)>(%at)
  affine.store %v, %A[0] : memref<8xf32>
  %v = affine.load %A[0] : memref<8xf32>
  affine.for %i = 0 to 8 {
    %x = affine.load %view[%at] : memref<8xf32>
    affine.store %x, %view[%at] : memref<8xf32>
  }
  %r = affine.for %i = 0 to 0 iter_args(%carried = %r) -> f32 {
    affine.store %carried, %A[%i] : memref<8xf32>
    affine.yield %carried : f32
  }
  return
}
