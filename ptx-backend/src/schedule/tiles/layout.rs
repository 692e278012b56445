//! How a tile lies across registers, threads and shared memory.
//!
//! Every side is a power of two, so a layout is linear over bits: each bit of a slot's number and of a thread's number
//! stands for a cell, and a slot holds the exclusive or of the cells of its set bits. A swizzle is such a map too, so
//! the shared address of any register is a few shifts and masks of the thread's number.

use ptxir_core::affine::IndexExpr;
use ptxir_dialects::ptx::WIDEST_ACCESS;

/// A row and a column of a tile.
pub(super) type Cell = [i64; 2];

pub(super) const LANE_BITS: usize = 5;
pub(super) const VECTOR_BYTES: i64 = WIDEST_ACCESS as i64;
/// What the 32 banks of shared memory serve at once.
const BANKS_BYTES: i64 = 128;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Layout {
    /// The slots are a thread's registers or, in a layout without threads, the elements of shared memory.
    pub(super) slots: Vec<Cell>,
    /// Lanes, then warps. Each is a step along one axis, or `[0, 0]` between threads that hold the same cells.
    pub(super) threads: Vec<Cell>,
}

/// The cell `length` along an axis.
pub(super) fn step(axis: usize, length: i64) -> Cell {
    if axis == 0 { [length, 0] } else { [0, length] }
}

/// The doubling steps along an axis, from `first` and below `end`.
pub(super) fn steps(axis: usize, first: i64, end: i64) -> Vec<Cell> {
    let lengths = std::iter::successors(Some(first), |length| Some(length * 2));
    lengths.take_while(|&length| length < end).map(|length| step(axis, length)).collect()
}

pub(super) fn xor(a: Cell, b: Cell) -> Cell {
    [a[0] ^ b[0], a[1] ^ b[1]]
}

fn cell_at(basis: &[Cell], number: usize) -> Cell {
    basis.iter().enumerate().filter(|(bit, _)| number >> bit & 1 == 1).fold([0, 0], |cell, (_, &own)| xor(cell, own))
}

/// Which of some bit vectors give `target` by exclusive or, as a mask.
fn solve(vectors: impl IntoIterator<Item = i64>, target: i64) -> Option<usize> {
    let reduce = |pivots: &[(i64, usize)], start: (i64, usize)| {
        pivots.iter().fold(start, |(rest, used), &(pivot, mask)| (rest, used).min((rest ^ pivot, used ^ mask)))
    };
    let mut pivots = Vec::new();
    for (bit, vector) in vectors.into_iter().enumerate() {
        pivots.push(reduce(&pivots, (vector, 1 << bit)));
    }
    let (rest, used) = reduce(&pivots, (target, 0));
    (rest == 0).then_some(used)
}

impl Layout {
    /// Each thread has vectors of `width` cells along an axis. Up to `run` cells of that axis go to neighbouring lanes.
    pub(super) fn blocked(shape: Cell, along: usize, width: i64, run: i64, threads: i64) -> Self {
        let (width, run) = (width.min(shape[along]), run.max(width).min(shape[along]));
        let across = 1 - along;
        let mut rest =
            [steps(along, width, run), steps(across, 1, shape[across]), steps(along, run, shape[along])].concat();
        let thread_bits = threads.ilog2() as usize;
        rest.resize(rest.len().max(thread_bits), [0, 0]);
        let repeats = rest.split_off(thread_bits);
        Self { slots: [steps(along, 1, width), repeats].concat(), threads: rest }
    }

    /// Shared memory with neighbours along an axis, whose 16-byte vectors are permuted so that no access by one of the
    /// `users` has two lanes in a bank, if a permutation can see to that.
    pub(super) fn swizzled(shape: Cell, along: usize, element_bytes: i64, users: &[&Self]) -> Self {
        let plain = [steps(along, 1, shape[along]), steps(1 - along, 1, shape[1 - along])].concat();
        let bytes_to = |cell: Cell| (cell[1 - along] * shape[along] + cell[along]) * element_bytes;
        // For each user: the lane bits that are served together, and the banks that those placed so far reach.
        let mut phases: Vec<(&[Cell], Vec<i64>)> = Vec::new();
        for user in users {
            let access_bytes = (user.vector_width(along, element_bytes) * element_bytes).max(4);
            let lanes = &user.threads[..(BANKS_BYTES / access_bytes).ilog2() as usize];
            phases.push((lanes, lanes.iter().map(|&lane| bytes_to(lane)).filter(|&to| to < BANKS_BYTES).collect()));
        }
        let mut slots = plain.clone();
        for cell in slots.iter_mut().filter(|cell| bytes_to(**cell) >= BANKS_BYTES) {
            let mut affected: Vec<&mut Vec<i64>> =
                phases.iter_mut().filter(|(lanes, _)| lanes.contains(cell)).map(|(_, reached)| reached).collect();
            let clashes = |&turn: &i64| affected.iter().filter(|it| solve(it.iter().copied(), turn).is_some()).count();
            let turn = (0..BANKS_BYTES).step_by(WIDEST_ACCESS).min_by_key(clashes).unwrap_or(0);
            affected.iter_mut().for_each(|reached| reached.push(turn));
            *cell = xor(*cell, cell_at(&plain, (turn / element_bytes) as usize));
        }
        Self { slots, threads: Vec::new() }
    }

    pub(super) fn shape(&self) -> Cell {
        [0, 1].map(|axis| self.slots.iter().chain(&self.threads).fold(0, |all, cell| all | cell[axis]) + 1)
    }

    pub(super) fn slot_count(&self) -> usize {
        1 << self.slots.len()
    }

    /// The cell in each slot of the first thread.
    pub(super) fn cells(&self) -> impl Iterator<Item = Cell> {
        (0..self.slot_count()).map(|slot| cell_at(&self.slots, slot))
    }

    /// The slot of the first thread that holds a cell.
    pub(super) fn slot_of(&self, cell: Cell) -> usize {
        let bits = |cell: &Cell| cell[0] << 31 | cell[1];
        solve(self.slots.iter().map(bits), bits(&cell)).expect("the layout holds this cell")
    }

    /// The cell in a thread's first slot, to which those of the other slots add.
    pub(super) fn origin(&self, thread: &IndexExpr) -> [IndexExpr; 2] {
        let (mut origin, mut unit) = ([IndexExpr::default(), IndexExpr::default()], 1);
        for digit in self.threads.chunk_by(|low, high| *high == [low[0] * 2, low[1] * 2]) {
            let (radix, axis) = (1 << digit.len(), usize::from(digit[0][0] == 0));
            origin[axis] = thread.floor_div(unit).modulo(radix) * digit[0][axis] + &origin[axis];
            unit *= radix;
        }
        origin
    }

    /// The bits of a thread's number whose cells pass a test, as a mask.
    pub(super) fn thread_bits(&self, test: impl Fn(Cell) -> bool) -> i64 {
        self.threads.iter().enumerate().filter(|(_, cell)| test(**cell)).map(|(bit, _)| 1 << bit).sum()
    }

    /// How many neighbours along an axis a thread holds, and can move at once.
    pub(super) fn vector_width(&self, along: usize, element_bytes: i64) -> i64 {
        1 << steps(along, 1, VECTOR_BYTES / element_bytes).iter().take_while(|cell| self.slots.contains(cell)).count()
    }

    /// Each run of `width` neighbours along an axis: its first cell, and its slots.
    pub(super) fn vectors(&self, along: usize, width: i64) -> Vec<(Cell, Vec<usize>)> {
        let lanes: Vec<usize> = (0..width).map(|lane| self.slot_of(step(along, lane))).collect();
        let firsts = self.cells().enumerate().filter(|(_, cell)| cell[along] % width == 0);
        firsts.map(|(slot, cell)| (cell, lanes.iter().map(|lane| slot ^ lane).collect())).collect()
    }

    /// The rows that lanes must address for `ldmatrix` to fill this layout from memory with neighbours along an axis,
    /// and whether it must transpose them.
    pub(super) fn matrix_rows(&self, along: usize, element_bytes: i64) -> Option<(Self, bool)> {
        let vector = steps(along, 1, VECTOR_BYTES / element_bytes);
        let (word, words) = self.slots.split_at((4 / element_bytes).ilog2() as usize);
        let (quad, quads) = self.threads[..LANE_BITS].split_at(2);
        let within_quad = [word, quad].concat();
        let (rows, is_transposed) = match () {
            () if within_quad == vector => (quads.to_vec(), false),
            () if quads == vector => (within_quad, true),
            () => return None,
        };
        let (matrices, repeats) = words.split_at(words.len().min(2));
        let unused = &[[0, 0]; 2][matrices.len()..];
        let threads = [&rows, matrices, unused, &self.threads[LANE_BITS..]].concat();
        Some((Self { slots: [&vector, repeats].concat(), threads }, is_transposed))
    }
}
