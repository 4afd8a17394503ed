//! What the guard publishes. Outputs and the panel show its latest word, so nothing waits in a queue for them.

use std::{fmt, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use super::{Fault, Outcome, Trouble};
use crate::{
    geometry::BedBox,
    journal::{Acknowledgement, Latch},
    policy::{Reason, State},
};

/// An older status says nothing: the guard itself has hung.
const LEASE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Armed,
    Observe,
    Bypass,
}

impl Mode {
    pub const ALL: [Self; 3] = [Self::Armed, Self::Observe, Self::Bypass];

    pub fn name(self) -> &'static str {
        match self {
            Self::Armed => "armed",
            Self::Observe => "observe",
            Self::Bypass => "bypass",
        }
    }
}

/// Which outputs are closed (rule 16).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Roles {
    pub permit: bool,
    pub warn: bool,
    pub recoat: bool,
    pub healthy: bool,
}

impl Roles {
    /// The most urgent first.
    pub fn in_order(self) -> [bool; 4] {
        [self.permit, self.warn, self.recoat, self.healthy]
    }

    pub fn only(index: usize) -> Self {
        Self { permit: index == 0, warn: index == 1, recoat: index == 2, healthy: index == 3 }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Page {
    #[default]
    State,
    Trend,
    Devices,
    NewBuild,
}

#[derive(Clone, Debug)]
pub struct Status {
    pub at: Duration,
    /// False once capture, trigger or inspection has hung, and while the service shuts down.
    pub alive: bool,
    pub mode: Mode,
    pub has_dead_man: bool,
    pub state: State,
    pub reason: Reason,
    /// Only the mode keeps this warning from being a stop.
    pub would_stop: bool,
    pub latch: Latch,
    /// The last one since the start.
    pub acknowledgement: Option<Arc<Acknowledgement>>,
    /// As the controller says.
    pub running: bool,
    pub outcome: Arc<Outcome>,
    pub roles: Roles,
    pub faults: Vec<Fault>,
    pub page: Page,
}

impl Status {
    /// Whether heartbeats may be sent (rule 18).
    pub fn is_live(&self, now: Duration) -> bool {
        self.alive && now.saturating_sub(self.at) < LEASE
    }

    pub fn roles_at(&self, now: Duration) -> Roles {
        if self.is_live(now) { self.roles } else { Roles::default() }
    }

    /// The layer that stopped the build, or else the last one.
    pub fn layer(&self) -> u32 {
        self.latch.stop.as_ref().map_or(self.outcome.layer, |stop| stop.layer)
    }

    /// Where the reason points, in whole millimetres from the plate's left and from its front.
    pub fn place_mm(&self) -> Option<(u16, u16)> {
        Some(self.reason.place?.centre_on(self.plate()?))
    }

    pub fn faults_since(&self, before: &Self) -> impl Iterator<Item = &Fault> {
        self.faults
            .iter()
            .filter(|fault| fault.trouble != Trouble::Starting && !before.faults.contains(fault))
    }

    pub fn mended_since<'a>(&self, before: &'a Self) -> impl Iterator<Item = &'a Fault> {
        let is_gone = |fault: &Fault| self.faults.iter().all(|other| other.device != fault.device);
        before.faults.iter().filter(move |fault| fault.trouble != Trouble::Starting && is_gone(fault))
    }

    pub fn plate(&self) -> Option<BedBox> {
        self.latch.stop.as_ref().map_or(self.outcome.plate, |stop| stop.plate)
    }
}

/// The reason, as the technician faces the machine.
impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.would_stop {
            f.write_str("would stop: ")?;
        }
        self.reason.on(self.plate()).fmt(f)
    }
}
