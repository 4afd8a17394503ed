//! Which frame shows a fresh layer, and which its exposure. No I/O and no clock.

mod motion;
mod strokes;

pub use self::{
    motion::{Motion, Rest, Thumbnail},
    strokes::{Cue, Spreads, Strokes},
};

/// What the controller says, over GPIO or the serial line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Signal {
    /// Without a number, layers are counted.
    Recoated {
        layer: Option<u32>,
    },
    Exposed,
    Running(bool),
    /// With the job's name, if it is known.
    NewBuild(Option<String>),
}
