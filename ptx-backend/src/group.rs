//! Which ops share a kernel.
//!
//! A group has rows that no data crosses. Each member has one point in each row, or a run of columns: a reduction folds
//! them, and a pointwise op computes them all. A member reads another only where that one wrote in the same row and
//! column, so what passes between them stays in registers.

use ptxir_core::affine::IndexExpr;
use ptxir_core::{Ir, Op, Result, Value, View};
use ptxir_dialects::tensor::MapReduce;
use rustc_hash::FxHashMap;

use crate::access::{Access, Accesses, COLUMN, ROW};
use crate::schedule::tiles;

/// Bounds a kernel's registers and parameters, and the work of growing a group.
const MOST_MEMBERS: usize = 32;

/// An op, placed in its group's rows.
#[derive(Clone)]
pub(crate) struct Member {
    pub(crate) op: MapReduce,
    pub(crate) columns: i64,
    pub(crate) is_reduction: bool,
    /// Its loops' indices, over [`ROW`] and [`COLUMN`].
    pub(crate) point: Vec<IndexExpr>,
    /// Its accesses at that point.
    pub(crate) accesses: Accesses,
}

#[derive(Clone, Default)]
pub(crate) struct Group {
    pub(crate) rows: i64,
    /// In the order of their block.
    pub(crate) members: Vec<Member>,
    /// Whether it is a tiled kernel, which has no rows and which nothing joins.
    is_tiled: bool,
}

impl Member {
    fn moved(&self, columns: i64, row: &IndexExpr) -> Self {
        let row = std::slice::from_ref(row);
        let point = self.point.iter().map(|index| index.substitute(row)).collect();
        Self { columns, point, accesses: self.accesses.at(row), ..*self }
    }

    /// Whether its columns must be folded in order.
    pub(crate) fn is_sequential(&self, ir: &Ir) -> bool {
        self.is_reduction && self.op.merge_block(ir).is_none()
    }
}

impl Group {
    /// The group of one op, whose rows are its parallel points.
    pub(crate) fn alone(ir: &Ir, op: MapReduce) -> Result<Self> {
        Ok(Candidate { ir, op, accesses: Accesses::of(ir, op)? }.natural())
    }

    fn tiled(ir: &Ir, ops: &[MapReduce]) -> Result<Self> {
        let members = ops.iter().map(|&op| Ok(Self::alone(ir, op)?.members.remove(0))).collect::<Result<_>>()?;
        Ok(Self { rows: 0, members, is_tiled: true })
    }

    /// Whether it has only pointwise ops, each point a row of its own.
    pub(crate) fn is_flat(&self) -> bool {
        self.members.iter().all(|member| !member.is_reduction)
    }

    /// The member that defines a tensor.
    pub(crate) fn producer(&self, tensor: Value) -> Option<usize> {
        self.members.iter().position(|member| member.accesses.written(tensor).is_some())
    }

    /// Whether a result of a member is needed outside the group.
    pub(crate) fn is_stored(&self, ir: &Ir, result: Value) -> bool {
        ir.users(result).any(|user| self.members.iter().all(|member| member.op.op() != user))
    }

    fn written(&self, tensor: Value) -> Option<&IndexExpr> {
        self.members.iter().find_map(|member| member.accesses.written(tensor))
    }

    /// This group in the rows of `reader`, if `reader` then takes from it only what is at hand.
    fn joined_by(&self, ir: &Ir, rows: i64, reader: &Member) -> Option<Vec<Member>> {
        let reads: Vec<&Access> = reader.accesses.reads().filter(|read| self.written(read.source).is_some()).collect();
        let members = if self.is_flat() {
            let row = self.written(reads[0].source)?.invert(&[self.rows], &reads[0].position)?.remove(0);
            // Pointwise work keeps its order beside other pointwise work, so that its stores stay coalesced.
            if reader.columns == 1 && row != IndexExpr::var(ROW, rows) {
                return None;
            }
            let columns = if row.uses_var(COLUMN) { reader.columns } else { 1 };
            // Every point must still be computed, and only once.
            row.invert(&[rows, columns], &row).filter(|_| rows * columns == self.rows)?;
            self.members.iter().map(|member| member.moved(columns, &row)).collect()
        } else {
            let shares_columns = |member: &Member| member.columns == reader.columns && !member.is_sequential(ir);
            let only_continues = reader.accesses.inputs.iter().all(|input| self.written(input.source).is_none())
                && reader.accesses.extras.iter().all(|extra| self.written(extra.source).is_none());
            let fits = reader.columns == 1
                || (!reader.is_sequential(ir) && (self.members.iter().any(shares_columns) || only_continues));
            (fits && rows == self.rows).then(|| self.members.clone())?
        };
        let is_at_hand = |read: &&Access| {
            members.iter().any(|member: &Member| member.accesses.written(read.source) == Some(&read.position))
        };
        reads.iter().all(is_at_hand).then_some(members)
    }
}

/// An op that is looking for its place.
struct Candidate<'a> {
    ir: &'a Ir,
    op: MapReduce,
    /// Over the op's own loops.
    accesses: Accesses,
}

impl Candidate<'_> {
    fn placed(&self, rows: i64, columns: i64, point: Vec<IndexExpr>) -> Group {
        let (op, accesses, is_reduction) = (self.op, self.accesses.at(&point), !self.op.is_pointwise(self.ir));
        Group { rows, members: vec![Member { op, columns, is_reduction, point, accesses }], is_tiled: false }
    }

    /// Rows and columns in the order of the loops.
    fn natural(&self) -> Group {
        let (parallel, reduction) = (self.op.parallel(self.ir), self.op.reduction(self.ir));
        let (rows, columns) = (parallel.iter().product(), reduction.iter().product());
        let point =
            [IndexExpr::var(ROW, rows).delinearize(parallel), IndexExpr::var(COLUMN, columns).delinearize(reduction)];
        self.placed(rows, columns, point.concat())
    }

    /// The loops that one read of the group names are the rows, and the others the columns.
    fn following(&self, group: &Group) -> Option<Group> {
        let extents = self.op.extents(self.ir);
        let read = self
            .accesses
            .reads()
            .find(|read| group.written(read.source).is_some_and(|written| !written.uses_var(COLUMN)))?;
        let only = |named: bool| -> Vec<i64> {
            let extent =
                |(axis, &extent): (usize, &i64)| if read.position.uses_var(axis) == named { extent } else { 1 };
            extents.iter().enumerate().map(extent).collect()
        };
        let (across, within) = (only(true), only(false));
        let (rows, columns) = (across.iter().product(), within.iter().product());
        let reduction = self.op.reduction(self.ir);
        if !reduction.is_empty() && (columns != reduction.iter().product::<i64>() || !within.ends_with(reduction)) {
            return None;
        }
        let row_part = read.position.invert(&across, group.written(read.source)?).filter(|_| rows == group.rows)?;
        let column_part = IndexExpr::var(COLUMN, columns).delinearize(&within);
        Some(self.placed(rows, columns, row_part.into_iter().zip(&column_part).map(|(a, b)| a + b).collect()))
    }

    /// A pointwise op's points cut into as many runs as the group has rows, even if that cuts through a loop.
    fn cut_like(&self, group: &Group) -> Option<Group> {
        let parallel = self.op.parallel(self.ir);
        let points: i64 = parallel.iter().product();
        let columns = (self.op.is_pointwise(self.ir) && points % group.rows == 0).then(|| points / group.rows)?;
        let flat = IndexExpr::var(ROW, group.rows) * columns + &IndexExpr::var(COLUMN, columns);
        Some(self.placed(group.rows, columns, flat.delinearize(parallel)))
    }

    /// One group of this op and all of `producers`, if there is one.
    fn join(&self, producers: &[&Group]) -> Option<Group> {
        let size: usize = producers.iter().map(|group| group.members.len()).sum();
        let is_empty = |group: &&Group| group.rows == 0 || group.members.iter().any(|member| member.columns == 0);
        if producers.iter().any(|group| group.is_tiled) {
            return None;
        }
        if size >= MOST_MEMBERS || producers.iter().any(is_empty) || self.op.extents(self.ir).contains(&0) {
            return None;
        }
        let with_rows = producers.iter().filter(|group| !group.is_flat());
        let mut places = with_rows.flat_map(|group| [self.following(group), self.cut_like(group)]).flatten();
        let try_place = |mut joined: Group| {
            for group in producers {
                let members = group.joined_by(self.ir, joined.rows, &joined.members[0])?;
                joined.members.extend(members);
            }
            joined
                .members
                .sort_by(|a, b| self.ir.is_before(b.op.op(), a.op.op()).cmp(&self.ir.is_before(a.op.op(), b.op.op())));
            Some(joined)
        };
        places.find_map(try_place).or_else(|| try_place(self.natural()))
    }
}

/// Groups ops, given in the order of their block. Each group comes after those that it reads.
///
/// An op joins all of its latest producers or none of them, and in that case starts a later stage. So a group reads
/// only earlier stages, and groups form no cycle.
pub(crate) fn form_groups(ir: &Ir, ops: &[MapReduce]) -> Result<Vec<Group>> {
    let mut groups: Vec<(usize, Group)> = Vec::new();
    let mut group_of: FxHashMap<Op, usize> = FxHashMap::default();
    let tiled = tiles::claim(ir, ops);
    let tiled: FxHashMap<MapReduce, &[MapReduce]> =
        tiled.iter().flat_map(|set| set.iter().map(move |&op| (op, &set[..]))).collect();
    for &op in ops {
        if let Some(&set) = tiled.get(&op) {
            if set.last() == Some(&op) {
                let used = set.iter().flat_map(|&op| [ir.operands(op).to_vec(), ir.captures(op)]).flatten();
                let stages = used.filter_map(|value| Some(groups[*group_of.get(&ir.defining_op(value)?)?].0 + 1));
                let stage = stages.max().unwrap_or(0);
                group_of.insert(op.op(), groups.len());
                groups.push((stage, Group::tiled(ir, set)?));
            }
            continue;
        }
        let candidate = Candidate { ir, op, accesses: Accesses::of(ir, op)? };
        let groups_defining = |values: &[Value]| -> Vec<usize> {
            values.iter().filter_map(|&value| group_of.get(&ir.defining_op(value)?).copied()).collect()
        };
        let gathered = groups_defining(&ir.captures(op));
        let mut latest = [groups_defining(ir.operands(op)), gathered.clone()].concat();
        let stage = latest.iter().map(|&group| groups[group].0).max();
        latest.retain(|&group| Some(groups[group].0) == stage);
        latest.sort_unstable();
        latest.dedup();

        let producers: Vec<&Group> = latest.iter().map(|&group| &groups[group].1).collect();
        let may_join = !latest.iter().any(|group| gathered.contains(group));
        let placed = match stage.zip(may_join.then(|| candidate.join(&producers)).flatten()) {
            Some(joined) => {
                latest.iter().for_each(|&group| groups[group].1 = Group::default());
                joined
            }
            None => (stage.map_or(0, |stage| stage + 1), candidate.natural()),
        };
        group_of.extend(placed.1.members.iter().map(|member| (member.op.op(), groups.len())));
        groups.push(placed);
    }
    groups.retain(|(_, group)| !group.members.is_empty());
    groups.sort_by_key(|&(stage, _)| stage);
    Ok(groups.into_iter().map(|(_, group)| group).collect())
}
