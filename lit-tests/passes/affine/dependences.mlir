// RUN: ptx-opt %s --print-dependences --split-input-file --verify-diagnostics

func.func @skewed(%A: memref<40x70xi32>) {
  // expected-remark@+1 {{sequential loop: flow dependence from affine.store at 10:7 to affine.load at 9:12}}
  affine.for %i = 1 to 40 {
    // expected-remark@+1 {{parallel loop}}
    affine.for %j = 0 to 69 {
      // expected-remark@+1 {{direction (<, >), distance (1, -1)}}
      %v = affine.load %A[%i - 1, %j + 1] : memref<40x70xi32>
      affine.store %v, %A[%i, %j] : memref<40x70xi32>
    }
  }
  return
}

// -----

func.func @steps_and_remainders(%A: memref<?xf32>, %n: index) {
  // expected-remark@+1 {{parallel loop}}
  affine.for %i = 0 to %n step 2 {
    %v = affine.load %A[%i + 3] : memref<?xf32>
    affine.store %v, %A[%i] : memref<?xf32>
  }
  // expected-remark@+1 {{sequential loop: output dependence}}
  affine.for %i = 0 to 20 {
    %v = arith.constant 1.0 : f32
    // expected-remark@+1 {{direction (<), distance (8..16)}}
    affine.store %v, %A[%i mod 8] : memref<?xf32>
  }
  return
}

// -----

#row = affine_map<(d0) -> (d0)>
#first = affine_set<(d0) : (-d0 + 7 >= 0)>
func.func @triangles_and_tests(%A: memref<?x?xf32>, %B: memref<32xf32>, %n: index) {
  // expected-remark@+1 {{parallel loop}}
  affine.for %i = 0 to %n {
    // expected-remark@+1 {{parallel loop}}
    affine.for %j = 0 to #row(%i) {
      %v = affine.load %A[%j, %i] : memref<?x?xf32>
      affine.store %v, %A[%i, %j] : memref<?x?xf32>
    }
  }
  // expected-remark@+1 {{parallel loop}}
  affine.for %i = 0 to 16 {
    affine.if #first(%i) {
    } else {
      %v = affine.load %B[%i - 8] : memref<32xf32>
      affine.store %v, %B[%i] : memref<32xf32>
    }
  }
  return
}

// -----

func.func @flattened(%A: memref<?xf32>, %n: index, %m: index, %v: f32) {
  // expected-remark@+1 {{parallel loop}}
  affine.for %i = 0 to %m {
    // expected-remark@+1 {{parallel loop}}
    affine.for %j = 0 to %n {
      affine.store %v, %A[%i * symbol(%n) + %j] : memref<?xf32>
    }
  }
  // Rows of %m cells that are %n apart may overlap.
  // expected-remark@+1 {{sequential loop: assumed output dependence}}
  affine.for %i = 0 to %m {
    // expected-remark@+1 {{parallel loop}}
    affine.for %j = 0 to %m {
      // expected-remark@+1 {{assumed output dependence}}
      affine.store %v, %A[%i * symbol(%n) + %j] : memref<?xf32>
    }
  }
  return
}

// -----

func.func @other_dialects(%A: memref<?xf32>, %where: memref<?xindex>, %n: index, %v: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %next = arith.addi %i, %c1 : index
    %x = memref.load %A[%next] : memref<?xf32>
    // expected-remark@+1 {{anti dependence from memref.load}}
    memref.store %x, %A[%i] : memref<?xf32>
  }
  // expected-remark@+1 {{sequential loop: assumed output dependence}}
  affine.for %i = 0 to %n {
    %at = affine.load %where[%i] : memref<?xindex>
    // expected-remark@+1 {{direction (<), distance (1..)}}
    memref.store %v, %A[%at] : memref<?xf32>
  }
  return
}
