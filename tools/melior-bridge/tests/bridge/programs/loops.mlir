func.func @main(%flag: i1, %a: memref<?x6xf32>, %scale: f16, %counts: memref<4xi8>, %n: index)
    -> (i8, f32, memref<2x3xf32>, i1, index) {
  %zero = arith.constant 0.0 : f32
  %wide = arith.extf %scale : f16 to f32
  %sum = affine.for %i = 1 to %n iter_args(%total = %zero) -> f32 {
    affine.for %j = 0 to 5 step 2 {
      %above = affine.load %a[%i - 1, (%j + 3) mod 6] : memref<?x6xf32>
      %scaled = arith.mulf %above, %wide : f32
      affine.if affine_set<(i, j) : (i + j - 3 >= 0)>(%i, %j) {
        affine.store %scaled, %a[%i, %j floordiv 2] : memref<?x6xf32>
      }
    }
    %first = affine.load %a[%i, 0] : memref<?x6xf32>
    %next = arith.addf %total, %first : f32
    affine.yield %next : f32
  }
  %corner = memref.alloc() : memref<2x3xf32>
  %view = memref.subview %a[0, 1] [2, 3] [1, 2] : memref<?x6xf32> to memref<2x3xf32, strided<[6, 2], offset: 1>>
  memref.copy %view, %corner : memref<2x3xf32, strided<[6, 2], offset: 1>> to memref<2x3xf32>

  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %three = arith.constant 3 : i8
  %steps, %product = scf.while (%i = %c0, %p = %three) : (index, i8) -> (index, i8) {
    %more = arith.cmpi ult, %i, %c4 : index
    scf.condition(%more) %i, %p : index, i8
  } do {
  ^bb0(%i: index, %p: i8):
    %count = memref.load %counts[%i] : memref<4xi8>
    memref.store %p, %counts[%i] : memref<4xi8>
    %square = arith.muli %p, %p : i8
    %next = arith.subi %square, %count : i8
    %after = arith.addi %i, %c1 : index
    scf.yield %after, %next : index, i8
  }
  %true = arith.constant true
  %flipped = arith.xori %flag, %true : i1
  return %product, %sum, %corner, %flipped, %steps : i8, f32, memref<2x3xf32>, i1, index
}
