//! Special registers. The simulated device has one multiprocessor, and every block is a cluster of its own.

use crate::program::{Preset, Special};

pub(super) fn special_register(name: &str) -> Option<Preset> {
    let lane_mask = |below, own, above| Special::LaneMask { below, own, above };
    let (name, axis) = match name.split_once('.') {
        Some((name, axis)) => (name, Some(["x", "y", "z"].iter().position(|&known| known == axis)?)),
        None => (name, None),
    };
    Some(Preset::Special(match (name, axis) {
        ("%tid", Some(axis)) => Special::Thread(axis),
        ("%ntid", Some(axis)) => Special::BlockSize(axis),
        ("%ctaid" | "%clusterid", Some(axis)) => Special::Block(axis),
        ("%nctaid" | "%nclusterid", Some(axis)) => Special::GridSize(axis),
        ("%laneid", None) => Special::Lane,
        ("%warpid", None) => Special::Warp,
        ("%lanemask_eq", None) => lane_mask(false, true, false),
        ("%lanemask_lt", None) => lane_mask(true, false, false),
        ("%lanemask_le", None) => lane_mask(true, true, false),
        ("%lanemask_gt", None) => lane_mask(false, false, true),
        ("%lanemask_ge", None) => lane_mask(false, true, true),
        ("%gridid", None) => Special::LaunchNumber,
        ("%dynamic_smem_size", None) => Special::DynamicSharedBytes,
        ("%total_smem_size" | "%aggr_smem_size", None) => Special::TotalSharedBytes,
        _ => return constant(name, axis.is_some()).map(Preset::Constant),
    }))
}

fn constant(name: &str, has_axis: bool) -> Option<u64> {
    let numbered =
        |prefix, count| name.strip_prefix(prefix).and_then(|n| n.parse::<u32>().ok()).is_some_and(|n| n < count);
    match (name, has_axis) {
        ("WARP_SZ", false) => Some(32),
        ("%nwarpid", false) => Some(64),
        ("%nsmid" | "%cluster_nctarank", false) | ("%cluster_nctaid", true) => Some(1),
        ("%smid" | "%cluster_ctarank" | "%is_explicit_cluster" | "%current_graph_exec", false) => Some(0),
        ("%cluster_ctaid", true) => Some(0),
        (_, false) if numbered("%envreg", 32) || numbered("%pm", 8) => Some(0),
        _ => None,
    }
}

/// For a register that counts time, how far the count is shifted right.
pub(super) fn clock_shift(name: &str) -> Option<u32> {
    match name {
        "%clock" | "%clock64" | "%globaltimer" | "%globaltimer_lo" => Some(0),
        "%clock_hi" | "%globaltimer_hi" => Some(32),
        _ => None,
    }
}
