//! Runs the few ops that the random programs use. Every value is an integer; a memref is the number of its one cell.

use std::collections::HashMap;

use ptxir_core::{Block, Ir, Op, SymbolTable, Value};

/// The results of `@main`, then all that it passed to `@observe`.
pub(crate) fn evaluate(ir: &Ir, module: Op, arguments: &[i64]) -> (Vec<i64>, Vec<i64>) {
    let mut machine = Machine { ir, symbols: SymbolTable::new(ir, module), cells: Vec::new(), observed: Vec::new() };
    (machine.call("main", arguments.to_vec()), machine.observed)
}

struct Machine<'a> {
    ir: &'a Ir,
    symbols: SymbolTable,
    cells: Vec<i64>,
    observed: Vec<i64>,
}

type Frame = HashMap<Value, i64>;

impl Machine<'_> {
    fn call(&mut self, name: &str, arguments: Vec<i64>) -> Vec<i64> {
        if name == "observe" {
            self.observed.extend(arguments);
            return Vec::new();
        }
        self.region(self.symbols.get(self.ir, name).unwrap(), 0, arguments, &mut Frame::new())
    }

    /// Returns the operands of the terminator that leaves the region.
    fn region(&mut self, op: Op, index: usize, mut passed: Vec<i64>, frame: &mut Frame) -> Vec<i64> {
        let ir = self.ir;
        let mut next: Option<Block> = ir.entry_block(ir.regions(op)[index]);
        while let Some(block) = next.take() {
            frame.extend(ir.arguments(block).iter().copied().zip(passed.drain(..)));
            for op in ir.ops(block) {
                let operands: Vec<i64> = ir.operands(op).iter().map(|value| frame[value]).collect();
                if ir.next_op(op).is_some() {
                    let results = self.op(op, operands, frame);
                    frame.extend(ir.results(op).zip(results));
                } else if ir.successors(op).is_empty() {
                    return operands;
                } else {
                    let taken = usize::from(ir.successors(op).len() == 2 && operands[0] == 0);
                    passed = ir.successor_operands(op, taken).unwrap().iter().map(|value| frame[value]).collect();
                    next = Some(ir.successors(op)[taken]);
                }
            }
        }
        passed
    }

    fn op(&mut self, op: Op, x: Vec<i64>, frame: &mut Frame) -> Vec<i64> {
        let ir = self.ir;
        let integer = |name| ir.attr(op, name).unwrap().as_int(ir).unwrap();
        vec![match ir.name(op) {
            "arith.constant" => integer("value"),
            "arith.addi" => x[0].wrapping_add(x[1]),
            "arith.subi" => x[0].wrapping_sub(x[1]),
            "arith.muli" => x[0].wrapping_mul(x[1]),
            "arith.andi" => x[0] & x[1],
            "arith.ori" => x[0] | x[1],
            "arith.xori" => x[0] ^ x[1],
            "arith.divui" => (x[0] as u64 / x[1] as u64) as i64,
            "arith.cmpi" => {
                let holds = [x[0] == x[1], x[0] != x[1], x[0] < x[1], x[0] <= x[1], x[0] > x[1], x[0] >= x[1]];
                -i64::from(holds[integer("predicate") as usize])
            }
            "arith.extui" => x[0] & 1,
            "arith.select" => x[if x[0] != 0 { 1 } else { 2 }],
            "memref.alloca" => {
                self.cells.push(0);
                self.cells.len() as i64 - 1
            }
            "memref.load" => self.cells[x[0] as usize],
            "memref.store" => std::mem::replace(&mut self.cells[x[1] as usize], x[0]),
            "func.call" => return self.call(ir.attr(op, "callee").unwrap().as_flat_symbol(ir).unwrap(), x),
            "scf.if" => return self.region(op, usize::from(x[0] == 0), Vec::new(), frame),
            "scf.for" => {
                let trip = |carried: Vec<i64>, counter| self.region(op, 0, [vec![counter], carried].concat(), frame);
                return (x[0]..x[1]).step_by(x[2] as usize).fold(x[3..].to_vec(), trip);
            }
            "scf.while" => {
                let mut decided = self.region(op, 0, x, frame);
                while decided.remove(0) != 0 {
                    let carried = self.region(op, 1, decided, frame);
                    decided = self.region(op, 0, carried, frame);
                }
                return decided;
            }
            other => panic!("cannot evaluate '{other}'"),
        }]
    }
}
