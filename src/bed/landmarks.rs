//! Small pictures of the machinery around the bed, by which a camera that has moved is noticed.

use image::GrayImage;
use serde::{Deserialize, Serialize};

use super::{Sightline, resize};
use crate::{camera::Frame, geometry::BedBox, stored};

const PIXEL_MM: f32 = 0.75;
const SIDE: usize = 20;
/// In pixels: how far a landmark may be out of place, and how far it is sought.
const SLACK: isize = 2;
const REACH: isize = 6;
/// One is taken from each of this many by this many parts of the picture.
const SPREAD: usize = 8;
const TRIES: usize = 12;
/// Correlations: of a landmark that is found; by how much a better place must beat its own; and what a move of twice
/// the slack must bring it under, if it is to show such a move.
const FOUND: f32 = 0.7;
const BETTER: f32 = 0.02;
const TELLING: f32 = 0.88;
/// In grey levels.
const LEAST_SPREAD: f32 = 3.0;
/// For each direction. With fewer, one smear could pass for a move.
const ENOUGH: usize = 4;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Landmark {
    at: (usize, usize),
    #[serde(with = "stored::packed")]
    pixels: Vec<u8>,
    /// Whether it shows a move across the picture, and one down it. A rail that slides along itself looks the same.
    tells: [bool; 2],
}

/// Those of one camera.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Landmarks {
    share: BedBox,
    size: (u32, u32),
    marks: Vec<Landmark>,
}

impl Landmarks {
    /// Only what stands in one place in all the `frames` will do, which leaves out powder and a parked recoater.
    pub fn find(frames: &[Frame], line: &Sightline, bed: BedBox) -> Self {
        let share = line.eye.share.area();
        let shrink = (PIXEL_MM / line.pixel_mm_at(line.eye.area.centre())).max(1.0);
        let size = ((share.width() / shrink) as u32, (share.height() / shrink) as u32);
        let small: Vec<GrayImage> = frames.iter().map(|frame| resize(frame, Some(share), size)).collect();
        let mut found = Self { share, size, marks: Vec::new() };

        let starts = |length: u32| (0..(length as usize).saturating_sub(SIDE)).step_by(SIDE / 4);
        let is_off_the_bed = |at: &(usize, usize)| {
            !BedBox::holding(found.place(*at).corners().map(|corner| line.to_bed(corner)))
                .overlaps(&bed.grown(-4.0))
        };
        let places = starts(size.1).flat_map(|y| starts(size.0).map(move |x| (x, y))).filter(is_off_the_bed);
        let mut parts = vec![Vec::new(); SPREAD * SPREAD];
        for at in places {
            let mark =
                Landmark { at, pixels: rows(&small[0], at).flatten().copied().collect(), tells: [false; 2] };
            let part = at.1 * SPREAD / size.1 as usize * SPREAD + at.0 * SPREAD / size.0 as usize;
            parts[part].push((mark.spread(), mark));
        }
        for mut part in parts {
            part.sort_by(|a, b| b.0.total_cmp(&a.0));
            let marks = part.into_iter().filter(|(spread, _)| *spread >= LEAST_SPREAD).map(|(_, mark)| mark);
            let is_apart = |mark: &Landmark| {
                found
                    .marks
                    .iter()
                    .all(|other| other.at.0.abs_diff(mark.at.0).max(other.at.1.abs_diff(mark.at.1)) >= SIDE)
            };
            let tried = marks.filter(is_apart).take(TRIES).filter_map(|mark| mark.tried_on(&small));
            let best = tried.min_by_key(|mark| mark.tells != [true; 2]);
            found.marks.extend(best);
        }
        found
    }

    fn telling(&self, axis: usize) -> impl Iterator<Item = &Landmark> {
        self.marks.iter().filter(move |mark| mark.tells[axis])
    }

    pub fn are_enough(&self) -> bool {
        (0..2).all(|axis| self.telling(axis).count() >= ENOUGH)
    }

    /// In the frame's pixels.
    pub fn places(&self) -> impl Iterator<Item = BedBox> {
        self.marks.iter().map(|mark| self.place(mark.at))
    }

    fn place(&self, (x, y): (usize, usize)) -> BedBox {
        let scale = self.share.width() / self.size.0 as f32;
        let centre = |start: usize| (start + SIDE / 2) as f32 * scale;
        BedBox::around((self.share.left + centre(x), self.share.top + centre(y)), scale * SIDE as f32 / 2.0)
    }

    /// Dust may hide some, and a recoater may park elsewhere, so a quarter of them in place will do.
    pub fn have_moved(&self, frame: &Frame) -> bool {
        let small = resize(frame, Some(self.share), self.size);
        (0..2).any(|axis| {
            let (count, in_place) =
                (self.telling(axis).count(), self.telling(axis).filter(|mark| mark.is_in_place(&small)));
            count >= ENOUGH && in_place.take(count.div_ceil(4)).count() < count.div_ceil(4)
        })
    }
}

fn rows(picture: &GrayImage, (x, y): (usize, usize)) -> impl Iterator<Item = &[u8]> {
    picture.chunks(picture.width() as usize).skip(y).take(SIDE).map(move |row| &row[x..x + SIDE])
}

impl Landmark {
    fn spread(&self) -> f32 {
        let mean = |power: i32| {
            self.pixels.iter().map(|&grey| f32::from(grey).powi(power)).sum::<f32>()
                / self.pixels.len() as f32
        };
        (mean(2) - mean(1).powi(2)).max(0.0).sqrt()
    }

    fn correlation(&self, picture: &GrayImage, at: (usize, usize)) -> f32 {
        let mut sums = [0_u32; 5];
        for (own, other) in self.pixels.chunks(SIDE).zip(rows(picture, at)) {
            for (a, b) in own.iter().zip(other).map(|(&a, &b)| (u32::from(a), u32::from(b))) {
                sums = [sums[0] + a, sums[1] + b, sums[2] + a * a, sums[3] + b * b, sums[4] + a * b];
            }
        }
        let ([a, b, aa, bb, ab], count) = (sums.map(f64::from), (SIDE * SIDE) as f64);
        ((count * ab - a * b) / ((count * aa - a * a) * (count * bb - b * b) + 1.0).sqrt()) as f32
    }

    /// `None` if that lies outside the picture.
    fn correlation_by(&self, picture: &GrayImage, (across, down): (isize, isize)) -> Option<f32> {
        let moved = |at: usize, by: isize, length: u32| {
            at.checked_add_signed(by).filter(|at| at + SIDE <= length as usize)
        };
        Some(self.correlation(
            picture,
            (moved(self.at.0, across, picture.width())?, moved(self.at.1, down, picture.height())?),
        ))
    }

    fn best_within(&self, picture: &GrayImage, reach: isize) -> f32 {
        let offsets = (-reach..=reach).flat_map(|down| (-reach..=reach).map(move |across| (across, down)));
        offsets.filter_map(|offset| self.correlation_by(picture, offset)).fold(0.0, f32::max)
    }

    fn is_in_place(&self, picture: &GrayImage) -> bool {
        let near = self.best_within(picture, SLACK);
        near >= FOUND && (near + BETTER >= 1.0 || near + BETTER >= self.best_within(picture, REACH))
    }

    /// It was cut from the first of the pictures. Grain, which no later picture would have, is unlike itself a pixel away.
    fn tried_on(self, pictures: &[GrayImage]) -> Option<Self> {
        let likeness = |offsets: [(isize, isize); 2]| {
            offsets
                .into_iter()
                .filter_map(|offset| self.correlation_by(&pictures[0], offset))
                .fold(0.0, f32::max)
        };
        let tells = [(2 * SLACK, 0), (0, 2 * SLACK)].map(|(x, y)| likeness([(x, y), (-x, -y)]) < TELLING);
        let stands = || {
            pictures
                .iter()
                .all(|picture| self.correlation(picture, self.at) > TELLING && self.is_in_place(picture))
        };
        (tells != [false; 2] && likeness([(1, 0), (0, 1)]) > FOUND && stands())
            .then(|| Self { tells, ..self.clone() })
    }
}
