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
    /// In a build, but no layer has come for a while. Only the service says this.
    Waiting,
}

impl State {
    pub const ALL: [Self; 7] =
        [Self::Idle, Self::Warmup, Self::Ok, Self::Warn, Self::Stop, Self::Blind, Self::Waiting];

    pub fn name(self) -> &'static str {
        match self {
            Self::Idle => "idle",
            Self::Warmup => "warmup",
            Self::Ok => "ok",
            Self::Warn => "warn",
            Self::Stop => "stop",
            Self::Blind => "blind",
            Self::Waiting => "waiting",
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
    /// By the deformation net, before SmallNet's raised area amounts to a defect.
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
    /// Plate, machinery or a tool shows where powder should be.
    Bare,
    Unseen(Blindness),
    MonitorFault {
        blind_layers: u32,
        last: Blindness,
    },
    NoBuild,
    NoNewLayer,
    /// The latch or the memory could not be read or written, so a stop or evidence may have been lost.
    StoreFailed,
    Crashes,
    /// The service ended between a trigger and its verdict.
    Interrupted,
}

impl Cause {
    /// Whether the box itself gave it, and no layer's verdict.
    pub fn is_of_the_box(&self) -> bool {
        matches!(self, Self::StoreFailed | Self::Crashes | Self::Interrupted)
    }

    /// Whether cancelling a part is an answer to it.
    pub fn is_about_a_part(&self) -> bool {
        match self {
            Self::Seen { kind, .. } | Self::Severe { kind, .. } => {
                matches!(kind, Kind::SuperElevation | Kind::PartDamage)
            }
            cause => matches!(cause, Self::Deformed | Self::EdgeRising { .. }),
        }
    }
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
        self.write(f, self.place)
    }
}

impl Reason {
    /// With its place as the technician faces the machine.
    pub fn on(&self, plate: Option<BedBox>) -> impl fmt::Display {
        let place = self.place.zip(plate).map(|(place, plate)| place.centre_on(plate));
        fmt::from_fn(move |f| {
            self.write(f, place.map(|(x, y)| format!("{x} mm from the left, {y} mm from the front")))
        })
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, place: Option<impl fmt::Display>) -> fmt::Result {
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
                ("bare plate, machinery or a tool in view".into(), Some("check the bed and the recoater"))
            }
            Cause::NoBuild => ("no build yet".into(), None),
            Cause::NoNewLayer => ("no new layer".into(), None),
            Cause::StoreFailed => (
                "the stored state cannot be read or written, so a stop may have been lost".into(),
                Some("look at the bed, and check the disk"),
            ),
            Cause::Crashes => ("the program crashed three times in ten minutes".into(), Some("read its log")),
            Cause::Interrupted => {
                ("the monitor ended before it had judged this layer".into(), Some("look at the bed"))
            }
            Cause::Unseen(blindness) => (blindness.to_string(), None),
            Cause::MonitorFault { blind_layers, last } => {
                (format!("monitor fault, {blind_layers} layers unseen; {last}"), None)
            }
        };
        f.write_str(&what)?;
        place.map_or(Ok(()), |place| write!(f, ", {place}"))?;
        self.since.map_or(Ok(()), |since| write!(f, ", since layer {since}"))?;
        advice.map_or(Ok(()), |advice| write!(f, "; {advice}"))
    }
}
