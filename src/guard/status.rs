//! What the guard publishes. Outputs and the panel show its latest word, so nothing waits in a queue for them.

use std::{fmt, sync::Arc, time::Duration};

use super::{Fault, Outcome};
use crate::{
    journal::Latch,
    policy::{Reason, State},
};

/// An older status says nothing: the guard itself has hung.
const LEASE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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
        let plate = self.latch.stop.as_ref().map_or(self.outcome.plate, |stop| stop.plate)?;
        let (x, y) = self.reason.place?.centre();
        Some((x.round() as u16, (plate.bottom - y).round() as u16))
    }
}

/// The reason, as the technician faces the machine.
impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.would_stop {
            f.write_str("would stop: ")?;
        }
        self.reason
            .write(f, self.place_mm().map(|(x, y)| format!("{x} mm from the left, {y} mm from the front")))
    }
}
