// RUN: ptx-opt %s --verify-roundtrip | FileCheck %s

// Aliases are numbered in the order of their first use. An argument's attribute makes none.
// CHECK:      #map = affine_map<(d0) -> (d0 + 2)>
// CHECK-NEXT: #map1 = affine_map<(d0) -> (d0 + 1)>
// CHECK-NEXT: #set = affine_set<(d0) : (d0 >= 0)>
// CHECK-NEXT: module
// CHECK-NEXT: @f(%arg0: index {t.alone = affine_map<() -> (9)>, t.shared = #map1})
// CHECK-NEXT: affine.apply #map(%arg0)
// CHECK-NEXT: affine.apply #map1(%0)
// CHECK-NEXT: affine.if #set(%1)
#next = affine_map<(i) -> (i + 1)>
!offset = index
func.func @f(%i: !offset {t.alone = affine_map<() -> (9)>, t.shared = #next}) {
  %j = affine.apply affine_map<(i) -> (i + 2)>(%i)
  %k = affine.apply #next(%j)
  affine.if affine_set<(i) : (i >= 0)>(%k) {}
  return
}
