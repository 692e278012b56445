//! How the instructions that came with `sm_90` are spelled.

use ptxir_core::{Ir, Op, Use, Value, View};
use ptxir_dialects::ptx::{
    CpAsyncTensor, MbarrierArrive, MbarrierInit, MbarrierTryWait, PrefetchTensorMap, SetMaxNReg, Wgmma, WgmmaWait,
};

use super::writer::Reading::{Bits, Signed};
use super::writer::Writer;

/// Whether an operand of one of these instructions is an address, which a constant needs a register for.
pub(super) fn is_address(ir: &Ir, Use { user, index, .. }: Use) -> bool {
    let is_barrier = ir.is::<MbarrierInit>(user) || ir.is::<MbarrierArrive>(user) || ir.is::<MbarrierTryWait>(user);
    (is_barrier && index == 0) || (ir.is::<CpAsyncTensor>(user) && index < 2)
}

impl Writer<'_, '_> {
    /// Takes values into the registers of accumulators, or out of them. ptxas removes these copies.
    fn copy_to_results(&mut self, op: Op) {
        for (&value, result) in self.ir.operands(op).iter().zip(self.ir.results(op)) {
            self.start_copy(value).register(result).operands(&[value], Bits).end();
        }
    }

    pub(super) fn wgmma_fence(&mut self, op: Op) {
        self.copy_to_results(op);
        self.text("\twgmma.fence.sync.aligned").end();
    }

    pub(super) fn wgmma(&mut self, op: Wgmma) {
        let (ir, element, lhs) = (self.ir, op.element(self.ir), op.lhs(self.ir));
        self.text("\twgmma.mma_async.sync.aligned.m64n").number(2 * op.sums(ir).len());
        self.text("k16.f32").modifier(element.keyword()).modifier(element.keyword());
        self.text(" ").vector(op.results(ir)).text(", ").vector(lhs.iter().copied()).operands(&[op.rhs(ir)], Bits);
        self.text(", ").number(u8::from(!op.overwrite(ir))).text(", 1, 1");
        if lhs.len() == 1 {
            self.text(", ").number(u8::from(op.lhs_transposed(ir)));
        }
        self.text(", ").number(u8::from(op.rhs_transposed(ir))).end();
    }

    pub(super) fn wgmma_wait(&mut self, op: WgmmaWait) {
        let pending = op.pending(self.ir);
        self.text("\twgmma.wait_group.sync.aligned ").number(pending).end();
        self.copy_to_results(op.op());
    }

    pub(super) fn set_max_registers(&mut self, op: SetMaxNReg) {
        let ir = self.ir;
        self.text("\tsetmaxnreg").modifier(if op.increase(ir) { "inc" } else { "dec" });
        self.text(".sync.aligned.u32 ").number(op.count(ir)).end();
    }

    /// Puts the generic address of a tensor map in its register.
    pub(super) fn tensor_map_address(&mut self, parameter: Value, index: usize) {
        self.text("\tmov.b64 ").register(parameter).text(", $arg").number(index).end();
        self.text("\tcvta.param.u64 ").register(parameter).text(", ").register(parameter).end();
    }

    pub(super) fn prefetch_tensor_map(&mut self, op: PrefetchTensorMap) {
        let map = op.map(self.ir);
        self.text("\tprefetch.tensormap ").address(map, 0).end();
    }

    pub(super) fn cp_async_tensor(&mut self, op: CpAsyncTensor) {
        let (ir, coordinates) = (self.ir, op.coordinates(self.ir));
        self.text("\tcp.async.bulk.tensor.").number(coordinates.len());
        self.text("d.shared::cluster.global.mbarrier::complete_tx::bytes ")
            .address(op.shared(ir), op.shared_offset(ir));
        self.text(", [").register(op.map(ir)).text(", {").operand(coordinates[0], Signed);
        self.operands(&coordinates[1..], Signed).text("}], ").address(op.barrier(ir), op.barrier_offset(ir)).end();
    }

    pub(super) fn mbarrier_init(&mut self, op: MbarrierInit) {
        let ir = self.ir;
        self.text("\tmbarrier.init.shared.b64 ").address(op.address(ir), op.offset(ir));
        self.text(", ").number(op.arrivals(ir)).end();
    }

    pub(super) fn mbarrier_arrive(&mut self, op: MbarrierArrive) {
        let (ir, bytes) = (self.ir, op.expected_bytes(self.ir));
        self.start(op.guard(ir), false).text("mbarrier.arrive").text_if(bytes > 0, ".expect_tx");
        self.text(".shared.b64 _, ").address(op.address(ir), op.offset(ir));
        if bytes > 0 {
            self.text(", ").number(bytes);
        }
        self.end();
    }

    pub(super) fn mbarrier_try_wait(&mut self, op: MbarrierTryWait) {
        let ir = self.ir;
        self.text("\tmbarrier.try_wait.parity.shared.b64 ").register(op.has_ended(ir)).text(", ");
        self.address(op.address(ir), op.offset(ir)).operands(&[op.parity(ir)], Bits).end();
    }
}
