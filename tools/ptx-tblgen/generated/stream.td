// A dialect that uses the parts of ODS that `index` and `complex` do not.

include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Stream_Dialect : Dialect {
  let name = "stream";
  let summary = "Values that arrive one after another";
}

def Policy : I32EnumAttr<"Policy", "what a full channel does", [
    I32EnumAttrCase<"Block", 1, "block">, I32EnumAttrCase<"DropOldest", 8, "drop_oldest">]>;
def Rights : I32BitEnumAttr<"Rights", "what may be done with a channel", [
    I32BitEnumAttrCaseNone<"none">, I32BitEnumAttrCaseBit<"read", 0>, I32BitEnumAttrCaseBit<"write", 2>]> {
  let genSpecializedAttr = 0;
}
def Stream_RightsAttr : EnumAttr<Stream_Dialect, Rights, "rights"> {
  let assemblyFormat = "`<` $value `>`";
}

def Stream_Token : TypeDef<Stream_Dialect, "Token"> {
  let mnemonic = "token";
}
def Stream_Channel : TypeDef<Stream_Dialect, "Channel"> {
  let mnemonic = "channel";
  let parameters = (ins "::mlir::Type":$element, DefaultValuedParameter<"unsigned", "1">:$depth);
  let assemblyFormat = "`<` $element (`,` $depth^)? `>`";
}
def Stream_Window : AttrDef<Stream_Dialect, "Window"> {
  let mnemonic = "window";
  let parameters = (ins ArrayRefParameter<"int64_t">:$sizes, OptionalParameter<"::mlir::StringAttr">:$label);
  let assemblyFormat = "`<` `[` $sizes `]` (`as` $label^)? `>`";
}
def Stream_Route : ArrayOfAttr<Stream_Dialect, "Route", "route", "unsigned">;
def Stream_Rate : AttrDef<Stream_Dialect, "Rate"> {
  let mnemonic = "rate";
  let parameters = (ins "int":$items, StringRefParameter<>:$per);
  let assemblyFormat = "`<` struct(params) `>`";
}

class Stream_Op<string mnemonic, list<Trait> traits = []> : Op<Stream_Dialect, mnemonic, traits>;

def Stream_OpenOp : Stream_Op<"open"> {
  let summary = "Makes a channel";
  let description = [{
    For example:

    ```
    %c = stream.open block : !stream.channel<f32>
    ```
  }];
  let arguments = (ins Policy:$policy, DefaultValuedAttr<Stream_RightsAttr, "Rights::read | Rights::write">:$rights,
                       OptionalAttr<Stream_Window>:$window, UnitAttr:$static,
                       DefaultValuedAttr<ConfinedAttr<I64Attr, [IntPositive]>, "4">:$batchSize,
                       DefaultValuedAttr<F32Attr, "0.5f">:$load);
  let results = (outs Res<Stream_Channel, "", [MemAlloc]>:$channel);
  let assemblyFormat = [{
    (`static` $static^)? $policy oilist(`rights` `` $rights | `over` $window) attr-dict `:` qualified(type($channel))
  }];
}

def Stream_SendOp : Stream_Op<"send", [AttrSizedOperandSegments]> {
  let arguments = (ins Arg<Stream_Channel, "", [MemWrite]>:$channel,
                       Variadic<AnyTypeOf<[F32, TensorRankOf<[SI8, F16], [1, 2]>]>>:$items,
                       Optional<Stream_Token>:$after);
  let results = (outs Stream_Token:$done);
  let assemblyFormat = [{
    $channel `[` $items `]` (`after` $after^)? attr-dict `:` type($channel) `[` type($items) `]`
  }];
}

def Stream_StageOp : Stream_Op<"stage", [
    Symbol, IsolatedFromAbove, SingleBlockImplicitTerminator<"EndOp">, HasParent<"::mlir::ModuleOp">]> {
  let arguments = (ins SymbolNameAttr:$sym_name, Stream_Rate:$rate);
  let regions = (region SizedRegion<1>:$body, VariadicRegion<AnyRegion>:$fallbacks);
  let assemblyFormat = "$sym_name $rate attr-dict-with-keyword $body (`else` $fallbacks^)?";
}

def Stream_EndOp : Stream_Op<"end", [Pure, Terminator, HasParent<"StageOp">]> {
  let assemblyFormat = "attr-dict";
}

def Stream_PollOp : Stream_Op<"poll", [Terminator]> {
  let arguments = (ins UI16:$which);
  let successors = (successor AnySuccessor:$idle, VariadicSuccessor<AnySuccessor>:$ready);
  let assemblyFormat = "$which `,` $idle `[` $ready `]` attr-dict";
}

def Stream_ScaleOp : Stream_Op<"scale", [Pure, AllShapesMatch<["input", "output"]>, SameOperandsElementType]> {
  let arguments = (ins AnyRankedTensor:$input, AnyFloat:$factor);
  let results = (outs AnyRankedTensor:$output);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

def Stream_IsPacked : Type<And<[AnyInteger.predicate, CPred<"isPacked($_self)">]>, "packed integer">;

def Stream_PackOp : Stream_Op<"pack", [NoMemoryEffect]> {
  let arguments = (ins Stream_IsPacked:$input);
  let results = (outs I32);
  let assemblyFormat = "custom<Packed>($input, type($input)) attr-dict";
  let hasVerifier = 1;
}
