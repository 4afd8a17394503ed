//! Recoats, from the pictures alone: a band as long as the bed travels across it, and the scene comes to rest.

use serde::Deserialize;

use super::{Motion, Rest, Thumbnail};
use crate::{bed::Blindness, camera::Frame};

/// A stroke crosses this share of the picture at least.
const STROKE: f32 = 0.3;
/// A recoater stands still for one look as it turns round.
const STILL_LOOKS: u32 = 2;

/// Which way the recoater travels in the cameras' picture while it spreads powder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Spreads {
    BothWays,
    Rightward,
    Leftward,
    Downward,
    Upward,
}

#[derive(Debug)]
pub enum Cue {
    /// The fresh layer, or why it was missed.
    Recoated(Result<Frame, Blindness>),
    /// The last frame at rest before the recoater came.
    Exposed(Frame),
}

pub struct Strokes {
    spreads: Spreads,
    previous: Option<Thumbnail>,
    /// The least and the most that the band's place has been since the scene was at rest, across and down.
    swept: [Option<(f32, f32)>; 2],
    /// `Some` from a spreading stroke until its layer is handed over.
    recoating: Option<Rest>,
    still_looks: u32,
    has_burnt: bool,
    exposed: Option<Frame>,
}

impl Strokes {
    pub fn new(spreads: Spreads) -> Self {
        Self {
            spreads,
            previous: None,
            swept: [None; 2],
            recoating: None,
            still_looks: 0,
            has_burnt: false,
            exposed: None,
        }
    }

    /// Takes about five frames a second.
    pub fn look(&mut self, frame: Frame) -> Option<Cue> {
        let now = Thumbnail::of(&frame);
        let motion = self.previous.as_ref().map(|previous| now.since(previous));
        self.previous = Some(now);
        let motion = motion?;
        self.still_looks = if motion == Motion::None { self.still_looks + 1 } else { 0 };
        if let Motion::Band(places) = motion {
            self.has_burnt = false;
            if self.sweep(places) {
                self.recoating = Some(Rest::default());
                return self.exposed.take().map(Cue::Exposed);
            }
        }
        let is_at_rest = self.still_looks >= STILL_LOOKS;
        let recoat = match self.recoating.as_mut().map(|rest| rest.has_come(motion)) {
            Some(Err(missed)) => Err(missed),
            Some(Ok(_)) if is_at_rest => Ok(frame),
            Some(Ok(_)) => return None,
            None => {
                self.has_burnt |= motion == Motion::Spot;
                if is_at_rest {
                    self.swept = [None; 2];
                    self.exposed = if self.has_burnt { Some(frame) } else { self.exposed.take() };
                }
                return None;
            }
        };
        (self.recoating, self.swept) = (None, [None; 2]);
        Some(Cue::Recoated(recoat))
    }

    /// Whether the band has now travelled a whole stroke in a direction that spreads.
    fn sweep(&mut self, places: [Option<f32>; 2]) -> bool {
        let directions = [[Spreads::Rightward, Spreads::Leftward], [Spreads::Downward, Spreads::Upward]];
        let mut has_spread = false;
        for ((swept, place), directions) in self.swept.iter_mut().zip(places).zip(directions) {
            let Some(place) = place else { continue };
            let (least, most) =
                swept.map_or((place, place), |(least, most)| (least.min(place), most.max(place)));
            *swept = Some((least, most));
            for (travel, direction) in [place - least, most - place].into_iter().zip(directions) {
                has_spread |= travel >= STROKE && [direction, Spreads::BothWays].contains(&self.spreads);
            }
        }
        has_spread
    }
}
