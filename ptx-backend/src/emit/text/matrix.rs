//! How the tensor-core instructions of `sm_80` and the asynchronous copies are spelled.

use ptxir_dialects::ptx::{CpAsync, CpAsyncWait, CvtTf32, LdMatrix, MatrixElement, Mma};

use super::writer::Reading::Unsigned;
use super::writer::Writer;

impl Writer<'_, '_> {
    pub(super) fn mma(&mut self, op: Mma) {
        let (ir, element) = (self.ir, op.element(self.ir));
        let shape = if element == MatrixElement::Tf32 { "m16n8k8" } else { "m16n8k16" };
        self.text("\tmma.sync.aligned").modifier(shape).text(".row.col.f32");
        self.modifier(element.keyword()).modifier(element.keyword()).text(".f32 ").vector(op.results(ir));
        for registers in [op.lhs(ir), op.rhs(ir), op.sums(ir)] {
            self.text(", ").vector(registers.iter().copied());
        }
        self.end();
    }

    pub(super) fn ldmatrix(&mut self, op: LdMatrix) {
        let (ir, count) = (self.ir, op.words(self.ir).len());
        self.text("\tldmatrix.sync.aligned.m8n8.x").number(count).text_if(op.trans(ir), ".trans").text(".shared.b16 ");
        // Even a single register stands in braces.
        self.text_if(count == 1, "{").vector(op.words(ir)).text_if(count == 1, "}");
        self.text(", ").address(op.address(ir), op.offset(ir)).end();
    }

    pub(super) fn cvt_tf32(&mut self, op: CvtTf32) {
        let ir = self.ir;
        self.text("\tcvt.rna.tf32.f32 ").register(op.result(ir)).operands(&[op.operand(ir)], Unsigned).end();
    }

    pub(super) fn cp_async(&mut self, op: CpAsync) {
        let (ir, bytes) = (self.ir, op.bytes(self.ir));
        // Only whole vectors can pass by the first-level cache.
        self.start(op.guard(ir), false).text("cp.async").modifier(if bytes == 16 { "cg" } else { "ca" });
        self.text(".shared.global ").address(op.shared(ir), op.shared_offset(ir));
        self.text(", ").address(op.global(ir), op.global_offset(ir)).text(", ").number(bytes);
        self.operands(op.present(ir).as_slice(), Unsigned).end();
    }

    pub(super) fn cp_async_wait(&mut self, op: CpAsyncWait) {
        let pending = op.pending(self.ir);
        self.text("\tcp.async.wait_group ").number(pending).end();
    }
}
