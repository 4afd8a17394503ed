//! Freshly melted metal, as the post-exposure picture shows it.

use super::{
    canvas::Canvas,
    dice::{Dice, Point, bell, distance, ease, heading, inside, mix, relative},
    truth::Metal,
};
use crate::geometry::BedBox;

/// A track's rounded flank belongs to the part, but does not shine.
const FLANK_MM: f32 = 0.12;

/// One alloy under one machine's light. Tones are relative to clean powder.
#[derive(Clone, Copy, Debug)]
pub struct Melt {
    tone: f32,
    speckle: f32,
    grain_mm: f32,
    /// How strongly single scan tracks show.
    tracks: f32,
    /// The laser fills a part in stripes, which mirror the lamp differently.
    stripe_mm: f32,
    stripe_contrast: f32,
    /// The tone of the contour track, or 0 if it looks like the rest.
    contour: f32,
    /// How much the edge that faces the lamp shines, and the far one darkens.
    relief: f32,
    lamp: (f32, f32),
    soot: f32,
}

impl Melt {
    pub fn random(dice: &mut Dice) -> Self {
        let dark = dice.chance(0.15);
        Self {
            tone: if dark { dice.between(0.5, 0.95) } else { dice.spread(1.1, 2.7) },
            speckle: dice.spread(0.1, 0.6),
            grain_mm: dice.spread(0.2, 0.7),
            tracks: dice.sometimes(0.5, 0.2, 1.0),
            stripe_mm: dice.spread(4.0, 14.0),
            stripe_contrast: dice.sometimes(0.7, 0.05, 0.6),
            contour: dice.sometimes(0.4, 1.3, 2.6),
            relief: dice.sometimes(0.5, 0.2, 1.0),
            lamp: heading(dice.angle()),
            soot: dice.sometimes(0.3, 0.02, 0.15),
        }
    }

    /// Another part of the same build. Now and then one is burnt, or scanned so that it mirrors the lamp.
    pub fn varied(self, dice: &mut Dice) -> Self {
        match dice.count(0, 24) {
            0 => Self { tone: dice.between(0.4, 0.8), speckle: 0.6, soot: dice.between(0.2, 0.6), ..self },
            1 => Self { tone: dice.between(2.2, 3.5), ..self },
            _ => Self { tone: self.tone * dice.spread(0.85, 1.2), ..self },
        }
    }

    /// `depth` says how far inside the cross-section a point lies; it is negative outside `bounds`.
    pub fn paint(
        &self,
        canvas: &mut Canvas,
        dice: &mut Dice,
        bounds: BedBox,
        depth: impl Fn(Point) -> f32 + Sync,
    ) {
        let (texture, hatching, softness) = (dice.texture(), heading(dice.angle()), 0.7 * canvas.pixel_mm);
        let (soot_reach, flicker) = (dice.spread(0.5, 3.0), dice.spread(0.05, 0.6));
        canvas.paint(bounds.grown(2.2 * soot_reach), |point, spot| {
            let within = depth(point);
            spot.shade(-self.soot * bell(within.min(0.0), soot_reach) * (1.0 + 0.5 * texture.at(point, 0.8)));
            if within > -FLANK_MM {
                spot.show(Metal::Showing);
            }
            let share = inside(within, softness);
            if share == 0.0 {
                return;
            }
            let (across, along) = relative(point, bounds.centre(), hatching);
            let stripe = texture.along((across / self.stripe_mm).floor(), 1.0);
            let tone = self.tone * (self.stripe_contrast * stripe).exp();
            // Metal as grey as powder still differs from it in grain.
            let speckle = self.speckle.max(0.4 - 1.2 * tone.ln().abs());
            let facets = texture.at(point, self.grain_mm)
                + self.tracks * texture.stretched((across, along), (3.0, 0.35))
                + 0.3 * texture.at(point, 3.0);
            let on_edge = 1.0 - ease((within - 0.3) / 0.4);
            let facing = (within - depth((point.0 + 0.3 * self.lamp.0, point.1 + 0.3 * self.lamp.1))) / 0.3;
            let edge = if self.contour > 0.0 { self.contour } else { tone }
                * (0.55 * self.relief * facing + flicker * texture.at(point, 1.3)).exp();
            spot.cover(mix(tone, edge, on_edge) * (speckle * facets).exp(), share);
        });
    }
}

/// Supports are scanned as a sparse lattice: a dull patch with a few glints, and no part.
pub fn supports(canvas: &mut Canvas, dice: &mut Dice, bounds: BedBox, depth: impl Fn(Point) -> f32 + Sync) {
    let (texture, dullness) = (dice.texture(), dice.spread(0.02, 0.14));
    let (grain, glints) = (dice.spread(0.02, 0.1), dice.sometimes(0.7, 0.1, 0.45));
    canvas.paint(bounds, |point, spot| {
        let glinting = ease((texture.at(point, 0.45) + 0.3 * texture.at(point, 6.0) - 0.6) / 0.4);
        let change = grain * texture.at(point, 0.7) + glints * glinting - dullness;
        spot.shade(change * inside(depth(point), 0.5));
    });
}

/// Dark or shiny grains that the laser has thrown around `at`.
pub fn spatter(canvas: &mut Canvas, dice: &mut Dice, at: Point) {
    let (texture, reach) = (dice.texture(), dice.spread(5.0, 25.0));
    let (tone, grain_mm) = (if dice.chance(0.75) { -0.4 } else { 0.4 }, dice.spread(0.4, 0.9));
    canvas.paint(BedBox::around(at, 2.2 * reach), |point, spot| {
        let density = bell(distance(point, at), reach);
        spot.shade(tone * ease((texture.at(point, grain_mm) - 1.0 + 0.55 * density) / 0.4));
    });
}
