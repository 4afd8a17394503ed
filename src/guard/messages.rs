//! What the guard hears, and what it asks of the inspection.

use std::{sync::Arc, time::Duration};

use super::{Button, Fault, Outcome};
use crate::{
    bed::Blindness,
    camera::Frame,
    journal::Witness,
    policy::Reason,
    trigger::{Cue, Signal},
};

#[derive(Debug)]
pub enum Event {
    Signal(Signal),
    Seen(Cue),
    Button {
        button: Button,
        down: bool,
    },
    Bypass(bool),
    /// From the control socket: the number of the stop that is meant, and who means it.
    Acknowledge(u32, Witness),
    /// From there too: the job's name, and whether it is a new build.
    Job(String, bool),
    /// From the inspection: a layer's verdict, or what an order has made of it.
    Judged(Arc<Outcome>),
    Accepted(Arc<Outcome>),
    /// `None` if the scene was moving.
    Sight(Option<Result<(), Blindness>>),
}

#[derive(Debug, PartialEq)]
pub struct Layer {
    pub number: u32,
    pub at: Duration,
    /// Its frame, or why there is none, if that is already known.
    pub seen: Option<Result<Frame, Blindness>>,
    pub usual_time: Duration,
    /// Whether a stop that was only held back by the mode must make way for this layer's own verdict.
    pub is_unarmed: bool,
}

#[derive(Debug, PartialEq)]
pub enum Order {
    Judge(Layer),
    /// A layer that should have come.
    Miss(Blindness),
    Segment {
        layer: u32,
        at: Duration,
        seen: Option<Frame>,
    },
    Accept(Reason),
    Cancel(Reason),
    NewBuild(Option<String>),
    NameJob(String),
    CheckSight,
}

/// What the service's threads say of themselves.
#[derive(Clone, Debug, Default)]
pub struct Health {
    /// Capture, trigger and inspection all make progress.
    pub alive: bool,
    pub faults: Vec<Fault>,
}
