//! Findings over layers to a state and actions. No I/O and no clock; `docs/rules.md` states the rules.
//!
//! ```text
//!  idle ──▶ warmup / ok ◀──▶ warn ──── rising edge, severe damage, lasting short feed ────▶ stop
//!                ▲            ▲                                                             ▲
//!                └──▶ blind ◀─┘ ─────────────────────── monitor fault ──────────────────────┘
//! ```
//!
//! Any state can reach `stop` in one layer, and only an acknowledgement leaves it.

mod accepted;
mod edges;
mod evidence;
mod judge;
mod lookalikes;
mod reason;

use serde::{Deserialize, Serialize};

pub use self::reason::{Cause, Reason, State};
use self::{evidence::Evidence, judge::Judge};
use crate::{
    bed::Blindness,
    config::{Limits, OnMonitorFault},
    geometry::BedBox,
    grid::{Cell, Grid},
    inspect::{Findings, Part},
};

/// A curled edge and its shadow reach this far past what was seen of the part.
const CANCELLED_MARGIN_MM: f32 = 7.0;

/// One layer, as far as it could be seen. A partly hidden bed has both findings and something unseen.
pub struct Observation<'a> {
    pub findings: Option<&'a Findings>,
    /// Why not all was seen, and where, unless it is everywhere.
    pub unseen: Option<(Blindness, Option<BedBox>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Given once, in the layer that stops the build.
    Stop,
    /// Spread this layer again.
    Recoat,
    /// A monitor fault, where the site has chosen not to pause for it.
    Alarm,
}

#[must_use]
#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    pub state: State,
    pub reason: Reason,
    pub actions: heapless::Vec<Action, 2>,
}

impl Decision {
    fn new(state: State, reason: Reason, actions: impl IntoIterator<Item = Action>) -> Self {
        Self { state, reason, actions: actions.into_iter().collect() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    /// Without the current layer, whose evidence a repeated recoat replaces.
    before: Evidence,
    now: Evidence,
    repeats: u32,
    stop: Option<Reason>,
    /// Of the last layer that was seen, for a technician who answers it.
    latest: Findings,
}

impl Policy {
    pub fn decide(&mut self, layer: u32, observation: &Observation, limits: &Limits) -> Decision {
        if self.now.layer == Some(layer) {
            self.now.clone_from(&self.before);
            self.repeats += 1;
        } else {
            self.before.clone_from(&self.now);
            self.repeats = 0;
        }
        self.now.add(layer, observation, limits);
        observation.findings.into_iter().for_each(|findings| self.latest.clone_from(findings));
        self.conclude(layer, observation, limits)
    }

    /// A layer that should have come counts as blind. It takes no number, because it may only be slow.
    pub fn miss(&mut self, cause: Blindness, limits: &Limits) -> Decision {
        let layer = self.now.layer.unwrap_or_default();
        self.now.add_sight(layer, true);
        self.conclude(layer, &Observation { findings: None, unseen: Some((cause, None)) }, limits)
    }

    pub fn stop(&self) -> Option<&Reason> {
        self.stop.as_ref()
    }

    /// For a monitor that is not armed: the next layer is decided on its own merits.
    pub fn drop_stop(&mut self) {
        self.stop = None;
    }

    fn conclude(&mut self, layer: u32, observation: &Observation, limits: &Limits) -> Decision {
        if let Some(reason) = &self.stop {
            return Decision::new(State::Stop, reason.clone(), None);
        }

        let judge =
            observation.findings.map(|findings| Judge { evidence: &self.now, findings, layer, limits });
        let fault = self.monitor_fault(observation, limits);
        let pausing_fault = fault.clone().filter(|_| limits.on_monitor_fault == OnMonitorFault::Pause);
        if let Some(reason) = judge.as_ref().and_then(Judge::reason_to_stop).or(pausing_fault) {
            self.stop = Some(reason.clone());
            return Decision::new(State::Stop, reason, Some(Action::Stop));
        }
        if let Some(reason) = fault {
            return Decision::new(State::Blind, reason, Some(Action::Alarm));
        }
        // No recoat is asked for while blind: a part may stand raised where it cannot be seen.
        let (Some(judge), None) = (judge, &observation.unseen) else {
            let (blindness, place) = observation.unseen.clone().unwrap_or((Blindness::NoFrame, None));
            let reason = Reason {
                place,
                since: self.now.blind_run().last().or(Some(layer)),
                ..Cause::Unseen(blindness).into()
            };
            return Decision::new(State::Blind, reason, None);
        };
        match judge.reason_to_warn() {
            Some(reason) => {
                let recoat = judge.wants_recoat() && self.repeats < limits.recoat_retries;
                Decision::new(State::Warn, reason, recoat.then_some(Action::Recoat))
            }
            None if judge.warming_up() => Decision::new(State::Warmup, Cause::FirstCoats.into(), None),
            None => Decision::new(State::Ok, Cause::Clear.into(), None),
        }
    }

    /// Accepts the place that `reason` names. If the latest layer shows another reason to stop, that one stands now.
    pub fn acknowledge(&mut self, reason: &Reason, limits: &Limits) -> Option<Reason> {
        [&mut self.before, &mut self.now].into_iter().for_each(|evidence| evidence.accept(reason, limits));
        self.stop = self.reason_to_stop(limits);
        self.stop.clone()
    }

    /// On the bed as it was last seen, whether or not a stop stands.
    pub fn reason_to_stop(&self, limits: &Limits) -> Option<Reason> {
        Judge { evidence: &self.now, findings: &self.latest, layer: self.now.layer?, limits }.reason_to_stop()
    }

    /// The part that `reason` names, or failing that its place, no longer stops the build by rising.
    pub fn cancel(&mut self, reason: &Reason) {
        let (layout, latest) = (self.latest.judged.layout(), &self.latest);
        let is_named = |part: &&Part| Some(part.id) == reason.part;
        let others = Grid::marking(
            layout,
            latest.parts.iter().filter(|part| !is_named(part)).flat_map(|part| &part.cells),
        );
        let own = latest.parts.iter().filter(is_named).flat_map(|part| part.cells.iter().copied());
        let cells: Vec<Cell> = own
            .chain(reason.place.into_iter().flat_map(|place| layout.within(place)))
            .flat_map(|cell| layout.within(BedBox::around(layout.centre(cell), CANCELLED_MARGIN_MM)))
            .filter(|&cell| !others[cell])
            .collect();
        [&mut self.before, &mut self.now].into_iter().for_each(|evidence| evidence.edges.cancel(&cells));
    }

    /// How near the worst edge is to the floor: 1 is there.
    pub fn severity(&self, limits: &Limits) -> f32 {
        self.now.edges.severity(limits)
    }

    /// How near each of the four ways to a stop has come in the last layer: 1 is there.
    pub fn nearness(&self, limits: &Limits) -> [(&'static str, f32); 4] {
        let blind = |layers: usize, limit: u32| layers as f32 / limit as f32;
        let is_warmup = self.now.layer.is_some_and(|layer| limits.is_warmup(layer));
        let wreckage = lookalikes::wreckage(&self.latest, is_warmup);
        [
            ("raised edge", if is_warmup { 0.0 } else { self.severity(limits) }),
            (
                "wreckage",
                wreckage.map(|defect| defect.area_mm2 * defect.score).fold(0.0, f32::max) / limits.severe_mm2,
            ),
            ("short feed", self.now.short_feeds.len() as f32 / limits.short_feed_layers as f32),
            (
                "blindness",
                blind(self.now.blind_run().count(), limits.blind_in_a_row)
                    .max(blind(self.now.blind_lately().count(), limits.blind_in_ten)),
            ),
        ]
    }

    fn monitor_fault(&self, observation: &Observation, limits: &Limits) -> Option<Reason> {
        let (last, place) = observation.unseen.clone()?;
        let (in_a_row, lately) =
            (self.now.blind_run().count() as u32, self.now.blind_lately().count() as u32);
        (in_a_row >= limits.blind_in_a_row || lately >= limits.blind_in_ten).then(|| Reason {
            place,
            since: self.now.blind_lately().next(),
            ..Cause::MonitorFault { blind_layers: lately, last }.into()
        })
    }
}
