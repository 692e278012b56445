module {
  stream.stage @idle <items = -3, per = "s"> {
  }
  stream.stage @main <items = 8, per = "frame"> attributes {a = #stream<route[]>, b = #stream<route[1, 2]>} {
    %0 = stream.open block : !stream.channel<f32>
    %1 = stream.open static drop_oldest rights<read> over <[2, 3] as "tile"> {batchSize = 9 : i64} : !stream.channel<f32, 16>
    %2 = stream.open block over <[1]> : !stream.channel<f32>
    %cst = arith.constant 1.000000e+00 : f32
    %3 = stream.send %0[%cst, %cst] : <f32>[f32, f32]
    %4 = stream.send %1[] after %3 : <f32, 16>[]
  } else {
  }, {
  }
  func.func @wait(%arg0: ui16) {
    %0 = "stream.pack"(%arg0) : (ui16) -> i32
    stream.poll %arg0, ^bb1[^bb1, ^bb2]
  ^bb1:  // 2 preds: ^bb0, ^bb0
    return
  ^bb2:  // pred: ^bb0
    return
  }
}
