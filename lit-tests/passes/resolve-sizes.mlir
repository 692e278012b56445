// RUN: ptx-opt %s --convert-to-map-reduce --fuse-map-reduce | FileCheck %s

#id = affine_map<(i, j) -> (i, j)>

// An op that needs two sizes to be equal gets an assertion, and then one loop serves both.
// CHECK-LABEL: @checked
// CHECK-DAG: %[[X:.*]] = tensor.dim %arg0
// CHECK-DAG: %[[Y:.*]] = tensor.dim %arg1
// CHECK: %[[SAME:.*]] = arith.cmpi eq, %[[X]], %[[Y]]
// CHECK: cf.assert %[[SAME]], "the sizes of the operands of 'arith.addf' do not match"
// CHECK: tensor.map_reduce parallel(d0 < %[[X]])
// CHECK-NEXT: %arg0[d0] : tensor<?xf32>
// CHECK-NEXT: %arg1[d0] : tensor<?xf32>
func.func @checked(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %r = arith.addf %x, %y : tensor<?xf32>
  return %r : tensor<?xf32>
}

// A size that is asserted to be a constant gives a fixed loop.
// CHECK-LABEL: @refined
// CHECK: cf.assert
// CHECK: tensor.map_reduce parallel(d0 < %{{.*}}, d1 < 8)
func.func @refined(%x: tensor<?x?xf32>) -> tensor<?x8xf32> {
  %cast = tensor.cast %x : tensor<?x?xf32> to tensor<?x8xf32>
  %r = math.exp %cast : tensor<?x8xf32>
  return %r : tensor<?x8xf32>
}

// The inferred size is the old one, so nothing is reshaped, and no size is negative.
// CHECK-LABEL: @inferred
// CHECK-NOT: cf.assert
// CHECK-NOT: tensor.reshape
// CHECK: tensor.map_reduce parallel(d0 < %dim, d1 < 2, d2 < 4)
// CHECK-NOT: tensor.map_reduce
func.func @inferred(%x: tensor<?x8xf32>) -> tensor<?x2x4xf32> {
  %zero = arith.constant 0 : index
  %two = arith.constant 2 : index
  %four = arith.constant 4 : index
  %eight = arith.constant 8 : index
  %rows = tensor.dim %x, %zero : tensor<?x8xf32>
  %is_natural = arith.cmpi sge, %rows, %zero : index
  cf.assert %is_natural, "negative"
  %cells = arith.muli %rows, %eight : index
  %pairs = arith.divsi %cells, %four : index
  %first = arith.divsi %pairs, %two : index
  %shape = tensor.from_elements %first, %two, %four : tensor<3xindex>
  %r = tensor.reshape %x(%shape) : (tensor<?x8xf32>, tensor<3xindex>) -> tensor<?x2x4xf32>
  return %r : tensor<?x2x4xf32>
}

// A product that may overflow has no known sign.
// CHECK-LABEL: @hashed
// CHECK: cf.assert %{{.*}}, "negative"
func.func @hashed(%x: tensor<?xf32>) -> tensor<?xf32> {
  %zero = arith.constant 0 : index
  %large = arith.constant 0x1234567812345678 : index
  %size = tensor.dim %x, %zero : tensor<?xf32>
  %hash = arith.muli %size, %large : index
  %is_natural = arith.cmpi sge, %hash, %zero : index
  cf.assert %is_natural, "negative"
  return %x : tensor<?xf32>
}

// The first axis of %x has the size of its loop, but that of %y may be 1.
// CHECK-LABEL: @broadcast
// CHECK: %arg0[d0, d1] : tensor<?x8xf32>
// CHECK: tensor.extract %arg1
// CHECK-NOT: tensor.extract
func.func @broadcast(%x: tensor<?x8xf32>, %y: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %rows = tensor.dim %x, %zero : tensor<?x8xf32>
  %others = tensor.dim %y, %zero : tensor<?x8xf32>
  %r = tensor.generate %rows {
  ^bb0(%i: index, %j: index):
    %x_is_single = arith.cmpi eq, %rows, %one : index
    %y_is_single = arith.cmpi eq, %others, %one : index
    %xi = arith.select %x_is_single, %zero, %i : index
    %yi = arith.select %y_is_single, %zero, %i : index
    %a = tensor.extract %x[%xi, %j] : tensor<?x8xf32>
    %b = tensor.extract %y[%yi, %j] : tensor<?x8xf32>
    %sum = arith.addf %a, %b : f32
    tensor.yield %sum : f32
  } : tensor<?x8xf32>
  return %r : tensor<?x8xf32>
}

// A prefix of an axis is no slot, because a slot's loop gives the stride.
// CHECK-LABEL: @prefix
// CHECK: tensor.extract %arg0
func.func @prefix(%x: tensor<4x?xf32>, %n: index) -> tensor<4x?xf32> {
  %r = tensor.extract_slice %x[0, 0] [4, %n] [1, 1] : tensor<4x?xf32> to tensor<4x?xf32>
  return %r : tensor<4x?xf32>
}

// CHECK-LABEL: @outside
// CHECK: cf.assert %{{.*}}, "'tensor.extract_slice' reaches outside a tensor"
func.func @outside(%x: tensor<?xf32>) -> tensor<4xf32> {
  %r = tensor.extract_slice %x[2] [4] [1] : tensor<?xf32> to tensor<4xf32>
  return %r : tensor<4xf32>
}
