//! Shuffles, votes and the other instructions that the lanes of a member mask run together.
//!
//! The members may wait at different instructions, as long as these are of one kind and name the same mask.

use super::Result;
use super::device::Device;
use super::registers::{Origin, Registers};
use super::warp::{Group, State, Warp};
use crate::FaultKind;
use crate::lanes::{self, Lanes, Row, WARP_SIZE};
use crate::program::{Collective, CollectiveKind, Control, Op, Program, Shuffle, Vote};

/// The operands of the lanes that wait at one kind of collective.
struct Meeting {
    arrived: Lanes,
    members: Row,
    sources: [Row; 3],
    /// The lanes whose first source is undefined.
    undefined: Vec<(usize, Origin)>,
}

struct Outcome {
    values: Row,
    predicates: Row,
    undefined: Vec<(usize, Origin)>,
}

pub(super) fn waiting_at<'a>(group: &Group, program: &'a Program) -> Option<&'a Collective> {
    match &group.position.instruction(program).op {
        Op::Control(Control::Collective(collective)) if group.state == State::AtCollective => Some(collective),
        _ => None,
    }
}

impl Warp {
    /// Completes every collective whose members have all arrived or exited.
    pub(super) fn finish_collectives(&mut self, device: &mut Device) -> Result {
        let mut index = 0;
        while let Some(group) = self.groups.get(index) {
            index += 1;
            if group.state == State::AtCollective
                && let Some(collective) = waiting_at(group, device.job.program)
                && self.finish(device, collective.kind)?
            {
                index = 0;
            }
        }
        Ok(())
    }

    /// Returns whether any lanes went on.
    fn finish(&mut self, device: &mut Device, kind: CollectiveKind) -> Result<bool> {
        let program = device.job.program;
        let of_this_kind = |group: &Group| Some((*group, waiting_at(group, program).filter(|at| at.kind == kind)?));
        let zeros = [0; WARP_SIZE];
        let mut meeting = Meeting { arrived: 0, members: zeros, sources: [zeros; 3], undefined: Vec::new() };
        for (group, collective) in self.groups.iter().filter_map(of_this_kind) {
            device.line = group.position.instruction(program).line;
            meeting.add(device, &self.files[group.position.function], collective, group.lanes)?;
        }

        let mut outcome = Outcome { values: zeros, predicates: zeros, undefined: Vec::new() };
        let (mut rest, mut done) = (meeting.arrived, 0);
        while rest != 0 {
            let mask = meeting.members[lanes::first(rest)] as Lanes;
            let team = rest & lanes::matching(&meeting.members, |other| other as Lanes == mask);
            rest &= !team;
            if team == mask & self.live {
                meeting.evaluate(kind, team, device.line, &mut outcome);
                device.clocks.synchronize_lanes(self.index, team, self.live);
                done |= team;
            }
        }

        for (group, collective) in self.groups.iter().filter_map(of_this_kind) {
            let (registers, lanes) = (&mut self.files[group.position.function], group.lanes & done);
            registers.write(collective.value, &outcome.values, lanes);
            registers.write(collective.predicate, &outcome.predicates, lanes);
            for &(lane, origin) in outcome.undefined.iter().filter(|&&(lane, _)| lanes::contains(lanes, lane)) {
                registers.mark_undefined(collective.value, lane, origin);
            }
        }
        self.advance(done);
        Ok(done != 0)
    }
}

impl Meeting {
    fn add(&mut self, device: &mut Device, registers: &Registers, collective: &Collective, lanes: Lanes) -> Result {
        let (members, [data, lane_operand, limits]) = (registers.row(collective.members), collective.sources);
        if let Some(lane) = lanes::each(lanes).find(|&lane| !lanes::contains(members[lane] as Lanes, lane)) {
            let message = format!("lane {lane} is not in its own member mask {:#010x}", members[lane] as Lanes);
            return Err(device.fault(FaultKind::Barrier, lane, message));
        }
        // A shuffle only passes its data on; everything else decides something.
        let passes_data = matches!(collective.kind, CollectiveKind::Shuffle(_));
        for reg in [collective.members, lane_operand, limits].into_iter().chain((!passes_data).then_some(data)) {
            device.require_defined(registers, reg, lanes, "an operand of a warp-wide instruction");
        }
        let undefined = lanes::each(lanes & registers.undefined(data));
        self.undefined.extend(undefined.filter_map(|lane| Some((lane, registers.origin(data, lane)?))));
        self.arrived |= lanes;
        lanes::copy(&mut self.members, members, lanes);
        for (row, source) in self.sources.iter_mut().zip(collective.sources) {
            lanes::copy(row, registers.row(source), lanes);
        }
        if collective.negated {
            lanes::each(lanes).for_each(|lane| self.sources[0][lane] ^= 1);
        }
        Ok(())
    }

    fn evaluate(&self, kind: CollectiveKind, team: Lanes, line: u32, outcome: &mut Outcome) {
        let (data, leader) = (&self.sources[0], lanes::first(team));
        let equal_to = |lane: usize, mask: u64| team & lanes::matching(data, |value| (value ^ data[lane]) & mask == 0);
        let mut give = |result: &dyn Fn(usize) -> (u64, bool)| {
            for lane in lanes::each(team) {
                let (value, predicate) = result(lane);
                (outcome.values[lane], outcome.predicates[lane]) = (value, predicate.into());
            }
        };
        match kind {
            CollectiveKind::Sync => {}
            CollectiveKind::Shuffle(mode) => self.shuffle(mode, team, line, outcome),
            CollectiveKind::Vote(vote) => {
                let ballot = team & lanes::holding(data);
                let passes = match vote {
                    Vote::All => ballot == team,
                    Vote::Uniform => ballot == team || ballot == 0,
                    Vote::Any | Vote::Ballot => ballot != 0,
                };
                give(&|_| (ballot.into(), passes));
            }
            CollectiveKind::MatchAny(ty) => give(&|lane| (equal_to(lane, ty.mask()).into(), false)),
            CollectiveKind::MatchAll(ty) if equal_to(leader, ty.mask()) == team => give(&|_| (team.into(), true)),
            CollectiveKind::MatchAll(_) => give(&|_| (0, false)),
            CollectiveKind::Reduce(reduction, ty) => {
                let total =
                    lanes::each(team).skip(1).fold(data[leader], |all, lane| reduction.apply(ty, all, data[lane]));
                give(&|_| (total, false));
            }
            CollectiveKind::Elect => give(&|lane| (leader as u64, lane == leader)),
        }
    }

    fn shuffle(&self, mode: Shuffle, team: Lanes, line: u32, outcome: &mut Outcome) {
        let [data, operands, limits] = &self.sources;
        for lane in lanes::each(team) {
            let [operand, clamp, segment] =
                [operands[lane], limits[lane], limits[lane] >> 8].map(|field| field as usize & 31);
            let bound = lane & segment | clamp & !segment;
            let in_range = match mode {
                Shuffle::Up => lane.checked_sub(operand).filter(|&source| source >= bound),
                Shuffle::Down => Some(lane + operand).filter(|&source| source <= bound),
                Shuffle::Butterfly => Some(lane ^ operand).filter(|&source| source <= bound),
                Shuffle::Index => Some(lane & segment | operand & !segment).filter(|&source| source <= bound),
            };
            let source = in_range.unwrap_or(lane);
            (outcome.values[lane], outcome.predicates[lane]) = (data[source], in_range.is_some().into());
            if !lanes::contains(team, source) {
                outcome.undefined.push((lane, Origin::Shuffle { line, lane: source }));
            } else if let Some(&(_, origin)) = self.undefined.iter().find(|&&(undefined, _)| undefined == source) {
                outcome.undefined.push((lane, origin));
            }
        }
    }
}
