//! A layer crowded with everything that can be seen on a bed, so that each training picture teaches a lot.

use std::f32::consts::FRAC_PI_2;

use clap::ValueEnum;

use super::{
    Build, Job, Nest, Story,
    build::BED,
    canvas::Canvas,
    defects,
    dice::Dice,
    harmless,
    part::{Finish, Part, Shape},
    short_feed::ShortFeed,
};
use crate::geometry::BedBox;

/// Paints over whatever powder the canvas holds, simulated or real, and gives the parts' shapes.
pub fn jumble(canvas: &mut Canvas, dice: &mut Dice) -> Vec<Shape> {
    let bed = canvas.bed;
    // Counts are for a bed of 170 mm a side.
    let crowding = bed.width() * bed.height() / (170.0 * 170.0);
    let up_to = |dice: &mut Dice, chance: f32, most: f32| {
        if dice.chance(chance) { dice.count(1, (most * crowding).ceil() as u32) } else { 0 }
    };
    if dice.chance(0.16) {
        let showing = dice.between(0.05, 1.0).powi(2);
        harmless::plate(canvas, dice, showing);
        // Nothing is tall enough yet to curl or tear, and drawing that would teach the net to see it in the plate.
        let most_tips = dice.spread(6.0, 60.0);
        for _ in 0..up_to(dice, 0.7, most_tips) {
            let at = dice.point(bed);
            harmless::support_tip(canvas, dice, at);
        }
        if dice.chance(0.4) {
            harmless::stray_machinery(canvas, dice);
        }
        return Vec::new();
    }
    let speck_count = dice.sometimes(0.8, 3.0, 300.0) as u32;
    harmless::specks(canvas, dice, speck_count);
    for _ in 0..up_to(dice, 0.5, 10.0) {
        let at = dice.point(bed);
        harmless::support_tip(canvas, dice, at);
    }
    for _ in 0..up_to(dice, 0.4, 5.0) {
        let (at, strength) = (dice.point(bed), dice.spread(0.03, 0.35));
        // One damaged stretch of the blade draws several.
        for _ in 0..if dice.chance(0.25) { dice.count(2, 5) } else { 1 } {
            let beside = (at.0, at.1 + dice.between(-15.0, 15.0));
            defects::streak(canvas, dice, beside, strength);
            // The edge that scored it.
            if dice.chance(0.15) {
                let (angle, run, strength) =
                    (dice.sign() * FRAC_PI_2, dice.spread(4.0, 18.0), dice.spread(0.12, 0.45));
                defects::heave(canvas, dice, beside, angle, run, strength);
            }
        }
    }
    if dice.chance(0.14) {
        let (at, strength) = (dice.point(bed), dice.spread(0.03, 0.3));
        defects::hopping(canvas, dice, at, strength);
    }

    let part_count = up_to(dice, 0.9, 45.0);
    let parts = if dice.chance(0.3) { nested(canvas, dice) } else { parts(canvas, dice, part_count) };
    if dice.chance(0.28) {
        ShortFeed::random(dice, bed).paint(canvas, dice, &parts);
    } else if dice.chance(0.3) {
        let mut layer_dice = dice.split();
        defects::slump(canvas, dice, &mut layer_dice);
    }
    for _ in 0..up_to(dice, 0.35, 6.0) {
        let (at, length) = (dice.point(bed), dice.spread(3.0, 70.0).max(dice.between(0.0, 45.0)));
        defects::debris(canvas, dice, at, length);
    }

    for _ in 0..up_to(dice, 0.2, 5.0) {
        let (at, angle, run, strength) =
            (dice.point(bed), dice.angle(), dice.spread(3.0, 18.0), dice.spread(0.1, 0.4));
        defects::heave(canvas, dice, at, angle, run, strength);
    }

    for _ in 0..up_to(dice, 0.35, 3.0) {
        harmless::reflection(canvas, dice);
    }
    for _ in 0..up_to(dice, 0.4, 2.0) {
        harmless::shadow(canvas, dice);
    }
    for _ in 0..up_to(dice, 0.35, 3.0) {
        harmless::gap(canvas, dice);
    }
    for _ in 0..up_to(dice, 0.45, 2.0) {
        harmless::stray_machinery(canvas, dice);
    }
    parts.iter().map(|part| part.shape).collect()
}

/// A corner of any layer of any build. Most are healthy, as on a real machine, which a jumble does not teach.
/// Gives the places of the parts in that corner.
pub fn any_layer(canvas: &mut Canvas, dice: &mut Dice) -> Vec<BedBox> {
    const LAYERS: u32 = 100;
    let story = if dice.chance(0.75) { Story::Healthy } else { *dice.pick(Story::value_variants()) };
    let build = Build::of(Job::random(dice), dice.count(0, u32::MAX).into(), story, LAYERS);
    let layer =
        if dice.chance(0.3) { dice.count(1, 16) } else { dice.count(1, LAYERS).max(dice.count(1, LAYERS)) };
    build.paint_on_powder(canvas, layer, &mut dice.split(), dice);
    for _ in 0..dice.count(0, 2) {
        harmless::reflection(canvas, dice);
    }
    build.places().into_iter().filter(|place| canvas.bed.contains(place.centre())).collect()
}

/// A corner of a plate that is filled in a way that scattered parts never are.
fn nested(canvas: &mut Canvas, dice: &mut Dice) -> Vec<Part> {
    let nest = *dice.pick(&[Nest::Crowded, Nest::Slab, Nest::Slab, Nest::Lattice, Nest::Lattice]);
    let mut parts = nest.lay_out(dice, BED, false);
    parts.retain(|part| part.shape.bounds().overlaps(&canvas.bed));
    let (onward, age) = (dice.sign(), dice.between(0.2, 1.25));
    for part in &mut parts {
        // A few curl, or the net would learn that nothing in such a crowd does.
        let curl_mm = dice.sometimes(if nest == Nest::Slab { 0.3 } else { 0.06 }, 0.3, 3.5);
        *part = Part { ghost: age * part.ghost, lift_mm: age * part.lift_mm + curl_mm, ..*part };
        part.paint_with_wake(canvas, dice, onward);
    }
    parts
}

fn parts(canvas: &mut Canvas, dice: &mut Dice, attempts: u32) -> Vec<Part> {
    let onward = dice.sign();
    let mut parts: Vec<Part> = Vec::new();
    for _ in 0..attempts {
        let size = if dice.chance(0.08) { dice.spread(30.0, 110.0) } else { dice.spread(4.0, 28.0) };
        let centre = dice.point(canvas.bed.grown(-6.0));
        let shape = Shape::random(dice, centre, size);
        if parts.iter().any(|other| other.shape.bounds().grown(2.0).overlaps(&shape.bounds())) {
            continue;
        }
        let finish = Finish::random(dice);
        let part = Part {
            ghost: -dice.sometimes(0.75, 0.03, 0.7) * if dice.chance(0.88) { 1.0 } else { -0.4 },
            sparkle: dice.sometimes(0.2, 0.005, 0.12),
            lift_mm: dice.sometimes(0.7, 0.13, 4.2),
            ..Part::hidden(dice, shape, finish)
        };
        if dice.chance(0.3) {
            let strength =
                dice.spread(0.02, 0.3) - 0.5 * part.ghost.min(0.0) + dice.sometimes(0.25, 0.1, 0.3);
            harmless::wake(canvas, dice, &part, onward, strength);
        }
        part.paint_recoated(canvas, dice);
        if size > 6.0 && dice.chance(0.08) {
            part.paint_torn(canvas, dice);
        }
        parts.push(part);
    }
    parts
}
