//! Finds the powder's four sides in a frame, with no configuration.
//!
//! A side is a straight line with a sharp step in brightness along nearly its whole length, beyond which the
//! picture stays unlike the powder. A streak has powder on both sides, uneven light has no step, and a short feed
//! in a corner does not run the whole length: none of them is a side. Where there is none, the frame's edge serves.

use serde::{Deserialize, Serialize};

use super::resample::resize;
use crate::camera::Frame;

/// The search runs on a square thumbnail of this many pixels, whatever the frame's shape.
const SIZE: usize = 192;
const DEEPEST: usize = SIZE * 35 / 100;
/// A deeper side, on a bed that otherwise fills the frame, is something lying across it.
const DEEPEST_LONE: f32 = 0.24;
/// If the powder runs out of the frame elsewhere, sides no deeper than this are the plate's gap, bared by a short feed.
const DEEPEST_GAP: f32 = 0.045;
const STEEPEST: usize = SIZE / 4;
/// The part of a side that is tested; its ends may be hidden by the neighbouring sides' surroundings.
const SPAN: std::ops::Range<usize> = SIZE * 18 / 100..SIZE * 82 / 100;
const SUPPORT: usize = (SPAN.end - SPAN.start) * 85 / 100;
/// Least differences in log brightness: across the line itself, and between the powder and what lies beyond.
const SHARP_STEP: f32 = 0.07;
const FAR_STEP: f32 = 0.13;
/// What is only a little darker than powder all the way out is a short feed with a straight front.
const DARK_STEP: f32 = 0.55;
const BEYOND: usize = 22;
/// Kept clear of a found side, whose edge is soft.
const MARGIN: f32 = 2.5;
/// A parked recoater hides at most this much of the frame.
const PARKING: f32 = 0.12;

/// How far a side lies inside the frame's edge at its two ends, as a share of the frame.
type Side = [f32; 2];

/// The left, top, right and bottom sides; `None` where the powder runs out of the frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outline([Option<Side>; 4]);

impl Outline {
    pub fn find(frame: &Frame) -> Self {
        let thumbnail = resize(frame, None, (SIZE as u32, SIZE as u32));
        // The offset keeps noise in the black from counting as steps.
        let logs: [f32; 256] = std::array::from_fn(|grey| (grey as f32 + 4.0).ln());
        let log: Vec<f32> = thumbnail.iter().map(|&grey| logs[usize::from(grey)]).collect();
        let at = |x: usize, y: usize| log[y * SIZE + x];
        let sides = [
            find_side(at),
            find_side(|depth, along| at(along, depth)),
            find_side(|depth, along| at(SIZE - 1 - depth, along)),
            find_side(|depth, along| at(along, SIZE - 1 - depth)),
        ];
        let (count, deepest) =
            (sides.iter().flatten().count(), sides.map(depth).into_iter().fold(0.0, f32::max));
        let fills_frame = count == 1 && deepest >= DEEPEST_LONE || count < 4 && deepest < DEEPEST_GAP;
        if fills_frame { Self::default() } else { Self(sides) }
    }

    /// What is powder in all the outlines: a recoater that parks at each end in turn stays outside. A side deeper
    /// than it parks is something lying across the bed, and is left out.
    pub fn common(outlines: &[Self]) -> Self {
        Self(std::array::from_fn(|index| {
            let sides = || outlines.iter().map(|outline| outline.0[index]);
            let outermost = sides().map(depth).fold(f32::MAX, f32::min);
            sides()
                .filter(|&side| depth(side) <= outermost + PARKING)
                .max_by(|&a, &b| depth(a).total_cmp(&depth(b)))?
        }))
    }

    /// Whether the two differ by no more than the search's own uncertainty.
    pub fn matches(&self, other: &Self) -> bool {
        self.0.iter().zip(other.0).all(|(&a, b)| (depth(a) - depth(b)).abs() * (SIZE as f32) < MARGIN)
    }

    /// Whether two opposite sides lie as in none of the `known` outlines, but as in one of them moved along.
    pub fn is_shifted_from(&self, known: &[Self]) -> bool {
        (0..2).any(|near| {
            let inward =
                |other: &Self, side: usize| (depth(self.0[side]) - depth(other.0[side])) * SIZE as f32;
            let changes = || known.iter().map(|other| (other, inward(other, near), inward(other, near + 2)));
            let has_both = |outline: &Self| outline.0[near].is_some() && outline.0[near + 2].is_some();
            has_both(self)
                && changes().all(|(_, near, far)| near.abs().max(far.abs()) >= MARGIN)
                && changes().any(|(other, near, far)| {
                    has_both(other) && near.abs().min(far.abs()) >= MARGIN && (near + far).abs() < MARGIN
                })
        })
    }

    /// Whether this shows powder well beyond one of `other`'s sides.
    pub fn reaches_past(&self, other: &Self) -> bool {
        self.0.iter().zip(other.0).any(|(&a, b)| depth(b) - depth(a) > PARKING / 2.0)
    }

    /// Left, top, right and bottom: whether the powder runs out of the frame there.
    pub fn open_sides(&self) -> [bool; 4] {
        self.0.map(|side| side.is_none())
    }

    /// The bed's corners in the frame's pixels, clockwise from the top left.
    pub fn corners(&self, (width, height): (u32, u32)) -> [(f32, f32); 4] {
        let [left, top, right, bottom] = self.0.map(Option::unwrap_or_default);
        let (right, bottom) = (right.map(|inset| 1.0 - inset), bottom.map(|inset| 1.0 - inset));
        let crossing = |[x0, x1]: Side, [y0, y1]: Side| {
            let x = (x0 + (x1 - x0) * y0) / (1.0 - (x1 - x0) * (y1 - y0));
            (x * width as f32, (y0 + (y1 - y0) * x) * height as f32)
        };
        [crossing(left, top), crossing(right, top), crossing(right, bottom), crossing(left, bottom)]
    }
}

fn depth(side: Option<Side>) -> f32 {
    side.map_or(0.0, |[start, end]| start.midpoint(end))
}

/// The innermost line that is a side. `at` gives log brightness by depth into the frame and position along its edge.
fn find_side(at: impl Fn(usize, usize) -> f32) -> Option<Side> {
    let steps: Vec<[f32; DEEPEST]> =
        SPAN.map(|along| std::array::from_fn(|depth| step(|depth| at(depth, along), depth))).collect();
    let last = SPAN.end - SPAN.start - 1;
    let depth_at =
        |start: usize, end: usize, index: usize| (start * (last - index) + end * index + last / 2) / last;
    // A line that spends over half of its length at depths with no step at all need not be followed.
    let has_step: [bool; DEEPEST] = std::array::from_fn(|depth| steps.iter().any(|row| row[depth] > 0.0));
    let may_hold = |&(start, end): &(usize, usize)| {
        let depths = &has_step[start.min(end)..=start.max(end)];
        2 * depths.iter().filter(|&&has_step| has_step).count() >= depths.len() - 2.min(depths.len() - 1)
    };
    let strength = |start: usize, end: usize| {
        let (mut misses, mut sum) = (0, 0.0);
        for (index, row) in steps.iter().enumerate() {
            let step = row[depth_at(start, end, index)];
            misses += usize::from(step == 0.0);
            sum += step;
            if misses > steps.len() - SUPPORT {
                return None;
            }
        }
        Some(sum)
    };
    let lines: Vec<_> = (0..DEEPEST)
        .flat_map(|start| (0..DEEPEST).map(move |end| (start, end)))
        .filter(|(start, end)| start.abs_diff(*end) <= STEEPEST)
        .filter(may_hold)
        .filter_map(|(start, end)| Some((start, end, strength(start, end)?)))
        .collect();
    let innermost = lines.iter().map(|(start, end, _)| start + end).max()?;
    let &(start, end, _) = lines
        .iter()
        .filter(|(start, end, _)| start + end + 5 >= innermost)
        .max_by(|a, b| a.2.total_cmp(&b.2))?;

    let slope = (end as f32 - start as f32) / last as f32;
    let inset = |along: f32| (start as f32 + slope * (along - SPAN.start as f32) + MARGIN) / SIZE as f32;
    Some([inset(0.0).max(0.0), inset(SIZE as f32).max(0.0)])
}

/// How sharply the powder ends just outside `depth`, or 0 if it does not end there.
fn step(at: impl Fn(usize) -> f32, depth: usize) -> f32 {
    if depth < 2 {
        return 0.0;
    }
    let (outside, inside) = (at(depth - 2), at(depth + 1));
    // Less the slope of the light, which goes on inside the bed.
    let sharp = (inside - outside).abs() - (at(depth + 4) - inside).abs();
    if sharp < SHARP_STEP {
        return 0.0;
    }
    // The median, because a glint on the bare plate has a sharp edge too.
    let mut within: [f32; BEYOND] = std::array::from_fn(|further| at(depth + 1 + further));
    let powder = *within.select_nth_unstable_by(BEYOND / 2, f32::total_cmp).1;
    let beyond = depth.saturating_sub(BEYOND)..depth - 1;
    let is_unlike = |level: f32| (level - inside).abs().min((level - powder).abs()) > FAR_STEP;
    let unlike = beyond.clone().filter(|&depth| is_unlike(at(depth))).count();
    let is_machine = |level: f32| level - powder > FAR_STEP || powder - level > DARK_STEP;
    if 2 * unlike > beyond.len() && (0..depth - 1).any(|depth| is_machine(at(depth))) {
        sharp.min(0.5)
    } else {
        0.0
    }
}
