//! Which full frames are worth keeping: those around the beginning of each warning, blind spell and stop, and every
//! tenth while it lasts.

use std::{
    collections::VecDeque,
    mem::{Discriminant, discriminant},
};

use crate::{
    bed::Mapping,
    camera::Frame,
    inspect::Kind,
    monitor::Verdict,
    policy::{Cause, Decision, State},
};

/// Before and after.
const AROUND: usize = 3;
/// What has been away for this many layers begins anew.
const SPAN: u32 = 10;

pub struct Shot {
    pub layer: u32,
    pub frame: Frame,
    pub mapping: Option<Mapping>,
}

type Matter = (State, Discriminant<Cause>, Option<Kind>, Option<u32>);

#[derive(Default)]
pub struct Reel {
    unkept: VecDeque<Shot>,
    still_to_keep: usize,
    /// Each with how many layers ago it was last seen, and last kept.
    matters: Vec<(Matter, u32, u32)>,
}

impl Reel {
    /// Gives the shots to keep now, and whether a stop begins with them.
    pub fn add(
        &mut self,
        Verdict { decision: Decision { state, reason, .. }, findings, .. }: &Verdict,
        shot: Option<Shot>,
    ) -> (Vec<Shot>, bool) {
        self.matters.retain_mut(|(_, seen, kept)| {
            (*seen, *kept) = (*seen + 1, *kept + 1);
            *seen <= SPAN
        });
        // A stop keeps its first reason, so only the findings show that a part has been torn since.
        let torn =
            findings.defects.first().map(|defect| defect.kind).filter(|&kind| kind == Kind::PartDamage);
        let kind = if let Cause::Seen { kind, .. } = reason.cause { Some(kind) } else { torn };
        let matter = (*state, discriminant(&reason.cause), kind, reason.part);
        let (mut begins, mut is_due) = (false, false);
        match self.matters.iter_mut().find(|known| known.0 == matter) {
            Some((_, seen, kept)) => {
                (is_due, *seen, *kept) = (*kept >= SPAN, 0, if *kept >= SPAN { 0 } else { *kept })
            }
            None if matches!(state, State::Warn | State::Blind | State::Stop) => {
                self.matters.push((matter, 0, 0));
                (begins, self.still_to_keep) = (true, 1 + AROUND);
            }
            None => {}
        }
        let mut shots: Vec<Shot> = if begins { self.unkept.drain(..).collect() } else { Vec::new() };
        if is_due || self.still_to_keep > 0 {
            shots.extend(shot);
        } else {
            self.unkept.extend(shot);
            self.unkept.drain(..self.unkept.len().saturating_sub(AROUND));
        }
        self.still_to_keep = self.still_to_keep.saturating_sub(1);
        (shots, begins && *state == State::Stop)
    }
}
