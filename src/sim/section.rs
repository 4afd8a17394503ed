//! Cross-sections of every sort, so that the segmenter learns melted metal and not a few shapes.

use super::{
    canvas::Canvas,
    defects,
    dice::{Dice, Point, heading, length, relative},
    harmless,
    melt::{self, Melt},
    part::Shape,
    short_feed::ShortFeed,
    truth::Metal,
};
use crate::geometry::BedBox;

struct Section {
    /// Joined into one solid.
    blocks: Vec<Shape>,
    /// Straight cuts, each as a point and the way into what is kept.
    facets: Vec<(Point, (f32, f32))>,
    wall: Option<f32>,
    /// A cut through the finished wall, which leaves an arc or a bracket.
    opening: Option<(Point, (f32, f32))>,
    /// Pitch and radius of a lattice of pins, or of holes if the radius is negative.
    lattice: Option<(f32, f32)>,
}

impl Section {
    fn random(dice: &mut Dice, centre: Point, size: f32) -> Self {
        let block = |dice: &mut Dice, centre: Point| {
            let shape = Shape::random(dice, centre, size);
            let slim = if dice.chance(0.25) { dice.spread(0.3, 3.0).min(shape.half.1) } else { shape.half.1 };
            Shape { half: (shape.half.0, slim), rounding: shape.rounding.min(slim), wall: None, ..shape }
        };
        let mut blocks = vec![block(dice, centre)];
        while dice.chance(0.3) {
            let beside = dice.point(blocks[0].bounds());
            blocks.push(block(dice, beside));
        }
        let cut = |dice: &mut Dice, off_centre: f32| {
            let inward = heading(dice.angle());
            ((centre.0 - off_centre * inward.0, centre.1 - off_centre * inward.1), inward)
        };
        let wall = (size > 5.0 && dice.chance(0.45)).then(|| dice.spread(0.35, 7.0).min(size / 4.0));
        let pitch = dice.spread(2.5, 9.0);
        Self {
            blocks,
            facets: (0..dice.sometimes(0.4, 1.0, 6.0) as u32).map(|_| cut(dice, 0.35 * size)).collect(),
            wall,
            opening: (wall.is_some() && dice.chance(0.35)).then(|| cut(dice, 0.1 * size)),
            lattice: (size > 15.0 && wall.is_none() && dice.chance(0.3))
                .then(|| (pitch, dice.sign() * pitch * dice.between(0.22, 0.38))),
        }
    }

    fn bounds(&self) -> BedBox {
        BedBox::holding(self.blocks.iter().flat_map(|block| block.bounds().corners()))
    }

    fn depth(&self, point: Point) -> f32 {
        let behind = |&(origin, inward): &(Point, (f32, f32))| relative(point, origin, inward).0;
        let joined = self.blocks.iter().map(|block| block.depth(point)).fold(f32::MIN, f32::max);
        let solid = self.facets.iter().map(behind).fold(joined, f32::min);
        let in_lattice = self.lattice.map(|(pitch, radius)| {
            let (x, y) = relative(point, self.blocks[0].centre, self.blocks[0].facing);
            let off = length((x.rem_euclid(pitch) - pitch / 2.0, y.rem_euclid(pitch) - pitch / 2.0));
            radius.signum() * (radius.abs() - off)
        });
        [self.wall.map(|wall| wall - solid), self.opening.as_ref().map(behind), in_lattice]
            .into_iter()
            .flatten()
            .fold(solid, f32::min)
    }
}

/// As `jumble`, for a post-exposure picture: only what has just been melted counts as metal.
pub fn jumble_exposed(canvas: &mut Canvas, dice: &mut Dice) {
    let bed = canvas.bed;
    paint_powder_marks(canvas, dice);
    let look = Melt::random(dice);
    let mut taken: Vec<BedBox> = Vec::new();
    for _ in 0..dice.spread(8.0, 90.0) as u32 {
        let size = if dice.chance(0.12) { dice.spread(35.0, 130.0) } else { dice.spread(2.5, 40.0) };
        let centre = dice.point(bed);
        let section = Section::random(dice, centre, size);
        let bounds = section.bounds();
        // Thin walls enclose other parts; solid ones would only pile up.
        if section.wall.is_none() && taken.iter().any(|other| other.overlaps(&bounds)) {
            continue;
        }
        taken.extend(section.wall.is_none().then_some(bounds));
        if dice.chance(0.15) {
            melt::supports(canvas, dice, bounds, |point| section.depth(point));
        } else {
            look.varied(dice).paint(canvas, dice, bounds, |point| section.depth(point));
        }
    }
    for _ in 0..dice.sometimes(0.6, 1.0, 6.0) as u32 {
        // Laid over itself, a reflection gets as strong as a dull part.
        let reflection = dice.split();
        (0..dice.count(1, 3)).for_each(|_| harmless::reflection(canvas, &mut reflection.clone()));
    }
    if dice.chance(0.3) {
        harmless::shadow(canvas, dice);
    }
    if dice.chance(0.3) {
        harmless::stray_machinery(canvas, dice);
    }
}

fn paint_powder_marks(canvas: &mut Canvas, dice: &mut Dice) {
    let bed = canvas.bed;
    let speck_count = dice.sometimes(0.8, 3.0, 200.0) as u32;
    harmless::specks(canvas, dice, speck_count);
    for _ in 0..dice.count(0, 8) {
        let (at, size) = (dice.point(bed), dice.spread(1.0, 8.0));
        match dice.count(0, 15) {
            0..=2 => defects::streak(canvas, dice, at, 0.03 * size),
            3 => defects::hopping(canvas, dice, at, 0.02 * size),
            4..=6 => defects::debris(canvas, dice, at, 5.0 * size),
            7 => harmless::gap(canvas, dice),
            _ => melt::spatter(canvas, dice, at),
        }
    }
    match dice.count(0, 11) {
        0 => harmless::plate(canvas, dice, 0.5),
        1 | 2 => ShortFeed::random(dice, bed).paint(canvas, dice, &[]),
        3..=5 => defects::slump(canvas, &mut dice.split(), dice),
        _ => {}
    }
    // Whatever showed through a real picture's powder may or may not pass for a part.
    canvas.paint_all(|_, spot| spot.truth.metal = spot.truth.metal.min(Metal::Unsure));
}
