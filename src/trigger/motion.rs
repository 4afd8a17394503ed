//! What has moved between two frames.

use std::ops::Range;

use crate::{
    bed::{Blindness, resize},
    camera::Frame,
    statistics::median,
};

const SIDE: usize = 48;
/// Beside the bed, things may move at any time.
const MIDDLE: Range<usize> = 7..SIDE - 7;
/// In log brightness.
const CHANGE: f32 = 0.1;
/// So many looks with movement on the bed, and no recoater, are the laser.
const LASER_LOOKS: u32 = 3;

/// A frame's log brightness, too coarse for noise to show.
pub struct Thumbnail(Vec<f32>);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Motion {
    None,
    /// Something as long as the bed, at these shares of the picture's width and of its height.
    Band([Option<f32>; 2]),
    Spot,
}

impl Thumbnail {
    pub fn of(frame: &Frame) -> Self {
        let small = resize(frame, None, (SIDE as u32, SIDE as u32));
        // The offset keeps noise in the black from counting.
        Self(small.iter().map(|&grey| (f32::from(grey) + 8.0).ln()).collect())
    }

    pub fn since(&self, earlier: &Self) -> Motion {
        let changes: Vec<f32> = self.0.iter().zip(&earlier.0).map(|(now, before)| now - before).collect();
        // A lamp that flickers changes all alike.
        let common = median(changes.iter().copied());
        let changed = |x: usize, y: usize| (changes[y * SIDE + x] - common).abs() > CHANGE;
        match [band(changed), band(|y, x| changed(x, y))] {
            [None, None] if MIDDLE.into_iter().any(|x| MIDDLE.into_iter().any(|y| changed(x, y))) => {
                Motion::Spot
            }
            [None, None] => Motion::None,
            places => Motion::Band(places),
        }
    }
}

/// The middle of the lines that have changed along most of their length.
fn band(changed: impl Fn(usize, usize) -> bool) -> Option<f32> {
    let lines =
        (0..SIDE).filter(|&line| 5 * MIDDLE.filter(|&along| changed(line, along)).count() > 3 * MIDDLE.len());
    let (count, sum) = lines.fold((0, 0), |(count, sum), line| (count + 1, sum + line));
    (count > 0).then(|| sum as f32 / (count * SIDE) as f32)
}

/// Waits for the scene to come to rest after a recoat.
#[derive(Default)]
pub struct Rest {
    spots: u32,
}

impl Rest {
    /// Fails if the laser starts first: once it has, the scene at rest shows no fresh layer.
    pub fn has_come(&mut self, motion: Motion) -> Result<bool, Blindness> {
        match motion {
            Motion::None => return Ok(true),
            Motion::Band(_) => self.spots = 0,
            Motion::Spot => self.spots += 1,
        }
        if self.spots < LASER_LOOKS { Ok(false) } else { Err(Blindness::Laser) }
    }
}
