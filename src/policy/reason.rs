//! States, and the reason that each one carries: what, where, since when, and what to do.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{bed::Blindness, geometry::BedBox, inspect::Kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Idle,
    Warmup,
    Ok,
    Warn,
    Stop,
    Blind,
}

impl State {
    pub const ALL: [Self; 6] = [Self::Idle, Self::Warmup, Self::Ok, Self::Warn, Self::Stop, Self::Blind];

    pub fn name(self) -> &'static str {
        match self {
            Self::Idle => "idle",
            Self::Warmup => "warmup",
            Self::Ok => "ok",
            Self::Warn => "warn",
            Self::Stop => "stop",
            Self::Blind => "blind",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Cause {
    Clear,
    FirstCoats,
    /// No post-recoat picture was given.
    OnlyExposure {
        parts: usize,
    },
    /// Worth a look, and no more.
    Seen {
        kind: Kind,
        area_mm2: f32,
    },
    /// By the deformation net alone.
    Deformed,
    EdgeRising {
        area_mm2: f32,
    },
    Severe {
        kind: Kind,
        area_mm2: f32,
    },
    PowderShort {
        layers: usize,
    },
    /// Plate or machinery shows where powder should be.
    Bare,
    Unseen(Blindness),
    MonitorFault {
        blind_layers: u32,
        last: Blindness,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reason {
    pub cause: Cause,
    pub part: Option<u32>,
    pub place: Option<BedBox>,
    pub since: Option<u32>,
}

impl From<Cause> for Reason {
    fn from(cause: Cause) -> Self {
        Self { cause, part: None, place: None, since: None }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(part) = self.part {
            write!(f, "part {part}: ")?;
        }
        let (what, advice) = match &self.cause {
            Cause::Clear => ("no defect seen".into(), None),
            Cause::FirstCoats => ("first coats, no defect seen".into(), None),
            Cause::OnlyExposure { parts } => {
                (format!("parts found: {parts}"), Some("defects show only in a post-recoat picture"))
            }
            Cause::Deformed => ("deformed".into(), None),
            Cause::Seen { kind, area_mm2 } => (format!("{kind} of {area_mm2:.0} mm²"), None),
            Cause::EdgeRising { area_mm2 } => (
                format!("edge rising, now {area_mm2:.0} mm² above the powder"),
                Some("cancel or dress this part before the recoater hits it"),
            ),
            Cause::Severe { kind, area_mm2 } => (
                format!("{kind} of {area_mm2:.0} mm²"),
                Some("clear it and check the blade before the next recoat"),
            ),
            Cause::PowderShort { layers } => {
                (format!("short feed in {layers} layers"), Some("check the powder supply and the dose"))
            }
            Cause::Bare => {
                ("bare plate or machinery in view".into(), Some("check the coat and the recoater"))
            }
            Cause::Unseen(blindness) => (blindness.to_string(), None),
            Cause::MonitorFault { blind_layers, last } => {
                (format!("monitor fault, {blind_layers} layers unseen; {last}"), None)
            }
        };
        f.write_str(&what)?;
        self.place.map_or(Ok(()), |place| write!(f, ", {place}"))?;
        self.since.map_or(Ok(()), |since| write!(f, ", since layer {since}"))?;
        advice.map_or(Ok(()), |advice| write!(f, "; {advice}"))
    }
}
