// RUN: ptx-opt %s --split-input-file --verify-roundtrip | FileCheck %s

// CHECK: dense_resource<weights> : tensor<2xi8>
// CHECK: weights: "0x010000000102"
// CHECK-NOT: unused
%0 = arith.constant dense_resource<weights> : tensor<2xi8>
{-# dialect_resources: { builtin: { unused: "0x0100000007", weights: "0x010000000102" } } #-}

// -----

// Each part has its own resources.
// CHECK: weights: "0x0400000003AB"
%0 = arith.constant dense_resource<weights> : tensor<2xi8>
{-# dialect_resources: { builtin: { weights: "0x0400000003ab" } } #-}

// -----

// CHECK: dense_resource<weights> : tensor<2xi8>
// CHECK-NOT: dialect_resources
%0 = arith.constant dense_resource<weights> : tensor<2xi8>
