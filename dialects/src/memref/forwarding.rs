//! The ops whose results are other memrefs, seen in another way.

use ptxir_core::Registry;
use ptxir_core::interfaces::Forwards;

use super::{
    AssumeAlignment, Cast, CollapseShape, DistinctObjects, ExpandShape, ExtractStridedMetadata, MemorySpaceCast,
    ReinterpretCast, Reshape, SubView, Transpose, View,
};
use crate::arith::Select;

pub(super) fn attach(registry: &mut Registry) {
    registry.attach::<AssumeAlignment>(Forwards::FIRST);
    registry.attach::<Cast>(Forwards::FIRST);
    registry.attach::<CollapseShape>(Forwards::FIRST);
    registry.attach::<ExpandShape>(Forwards::FIRST);
    registry.attach::<ExtractStridedMetadata>(Forwards::FIRST);
    registry.attach::<MemorySpaceCast>(Forwards::FIRST);
    registry.attach::<ReinterpretCast>(Forwards::FIRST);
    registry.attach::<Reshape>(Forwards::FIRST);
    registry.attach::<SubView>(Forwards::FIRST);
    registry.attach::<Transpose>(Forwards::FIRST);
    registry.attach::<View>(Forwards::FIRST);
    registry.attach::<DistinctObjects>(Forwards(|_, _, result| result..result + 1));
    registry.attach::<Select>(Forwards(|_, _, _| 1..3));
}
