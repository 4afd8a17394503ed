//! A part as the camera sees it: a ghost under the powder, a rim that lifts through it, bare, or torn.

use super::{
    canvas::Canvas,
    dice::{Dice, Point, Texture, bell, ease, heading, inside, length, mix, relative},
    harmless,
    truth::{Answers, Metal},
};
use crate::{geometry::BedBox, inspect::Kind};

/// Bare metal narrower than this is the harmless rim of a healthy overhang; from `RAISED_MM` it is a raised edge.
const RIM_MM: f32 = 0.55;
const RAISED_MM: f32 = 0.85;

/// A rounded box, which covers discs and bars too, and may be hollow.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub centre: Point,
    pub half: (f32, f32),
    pub facing: (f32, f32),
    pub rounding: f32,
    pub wall: Option<f32>,
}

impl Shape {
    /// `size` is roughly the part's width.
    pub fn random(dice: &mut Dice, centre: Point, size: f32) -> Self {
        let stretch = if dice.chance(0.55) { 1.0 } else { dice.spread(1.1, 2.2) };
        let half = (size * stretch / 2.0, size / stretch / 2.0);
        let angle = if dice.chance(0.6) {
            std::f32::consts::FRAC_PI_2 * dice.count(0, 3) as f32
        } else {
            dice.angle()
        };
        let rounding = half.1 * if dice.chance(0.25) { 1.0 } else { dice.sometimes(0.3, 0.1, 0.5) };
        let wall = (size > 14.0 && dice.chance(0.25)).then(|| dice.spread(1.0, 8.0).min(half.1 * 0.6));
        Self { centre, half, facing: heading(angle), rounding, wall }
    }

    pub fn bounds(&self) -> BedBox {
        let ((x, y), (a, b), (cos, sin)) = (self.centre, self.half, self.facing);
        let (across, down) = (a * cos.abs() + b * sin.abs(), a * sin.abs() + b * cos.abs());
        BedBox { left: x - across, top: y - down, right: x + across, bottom: y + down }
    }

    pub fn is_strut(&self) -> bool {
        self.half.0.min(self.half.1) < 1.0
    }

    /// How far inside the part a point lies; negative outside.
    #[inline(always)]
    pub fn depth(&self, point: Point) -> f32 {
        let (x, y) = relative(point, self.centre, self.facing);
        let (x, y) = (x.abs() - self.half.0 + self.rounding, y.abs() - self.half.1 + self.rounding);
        let solid = self.rounding - length((x.max(0.0), y.max(0.0))) - x.max(y).min(0.0);
        self.wall.map_or(solid, |wall| solid.min(wall - solid))
    }
}

/// How bare metal looks under one machine's light.
#[derive(Clone, Copy, Debug)]
pub struct Finish {
    tone: f32,
    glint: f32,
    /// How much of the surface glints, as an offset to the texture's threshold.
    polish: f32,
    grain_mm: f32,
    shadow: f32,
    softness_mm: f32,
}

impl Finish {
    pub fn random(dice: &mut Dice) -> Self {
        let bright = dice.chance(0.25);
        Self {
            tone: if bright { dice.between(0.85, 1.25) } else { dice.between(0.45, 0.85) },
            glint: if bright { dice.spread(0.6, 1.8) } else { dice.sometimes(0.9, 0.3, 2.2) },
            polish: if bright { dice.between(0.0, 0.7) } else { dice.between(-0.55, 0.25) },
            grain_mm: dice.spread(0.3, 0.7),
            shadow: if bright { dice.sometimes(0.4, 0.03, 0.2) } else { dice.between(0.0, 0.2) },
            softness_mm: dice.spread(0.15, 0.55),
        }
    }

    /// `crest` is 1 along the top of a ridge, where glints gather, and 0 at its foot.
    pub fn brightness(&self, texture: Texture, point: Point, crest: f32) -> f32 {
        let facets = 0.7 * texture.at(point, self.grain_mm) + 0.55 * texture.at(point, 3.0);
        let glinting = ease((facets + self.polish + 0.7 * crest - 0.55) / 0.8);
        self.tone * (1.0 + 0.2 * texture.at(point, 1.3) + 0.1 * texture.at(point, 0.35))
            + self.glint * glinting
    }
}

/// Where a part lifts first.
#[derive(Clone, Copy, Debug)]
pub enum Curl {
    /// All round, and by this factor more at the corners.
    Rim(f32),
    /// From one end, or from both.
    Ends {
        both: bool,
    },
    Patches,
}

#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub shape: Shape,
    pub finish: Finish,
    /// The change in brightness where the powder lies thin over the part.
    pub ghost: f32,
    /// The share of the part on which single points glint through.
    pub sparkle: f32,
    /// The typical width of the bare metal along the edge.
    pub lift_mm: f32,
    pub curl: Curl,
    /// What stays from layer to layer.
    pub form: Texture,
}

impl Part {
    /// A part that does not show at all.
    pub fn hidden(dice: &mut Dice, shape: Shape, finish: Finish) -> Self {
        let curl = match dice.count(0, 9) {
            0..=5 => Curl::Rim(dice.between(0.3, 3.0)),
            6..=7 => Curl::Ends { both: dice.chance(0.5) },
            _ => Curl::Patches,
        };
        Self { shape, finish, ghost: 0.0, sparkle: 0.0, lift_mm: 0.0, curl, form: dice.texture() }
    }

    /// The lift at which the bare band is at least about `width_mm` wide somewhere.
    pub fn lift_for(&self, width_mm: f32) -> f32 {
        let is_round = self.shape.rounding > 0.3 * self.shape.half.1;
        width_mm
            / match self.curl {
                Curl::Rim(corners) if !is_round => (0.8 + 0.3 * corners).min(1.4),
                Curl::Rim(_) => 0.8,
                Curl::Ends { .. } => 1.3,
                // The patches fall at random, and may all but miss the edge.
                Curl::Patches => (0.6 * self.widest_band()).clamp(0.3, 1.3),
            }
    }

    /// Along the edge, for a lift of 1 mm.
    fn widest_band(&self) -> f32 {
        let (bounds, unit) = (self.shape.bounds(), Self { lift_mm: 1.0, ..*self });
        let share = |step: u8| f32::from(step) / 40.0;
        let points = (0..=40).flat_map(|x| {
            (0..=40).map(move |y| {
                (mix(bounds.left, bounds.right, share(x)), mix(bounds.top, bounds.bottom, share(y)))
            })
        });
        let on_edge = points.filter(|&point| (0.0..1.0).contains(&self.shape.depth(point)));
        on_edge.map(|point| unit.bare_band(point, 0.0).0).fold(0.0, f32::max)
    }

    /// The width of the bare band near `point`, and how far into it from the part's edge the point lies.
    fn bare_band(&self, point: Point, depth: f32) -> (f32, f32) {
        let (x, y) = relative(point, self.shape.centre, self.shape.facing);
        let (a, b) = self.shape.half;
        let width = self.lift_mm * (1.0 + 0.4 * self.form.at(point, 7.0) + 0.2 * self.form.at(point, 1.5));
        match self.curl {
            Curl::Rim(corners) => {
                let from_corner = (a - x.abs()).max(b - y.abs());
                (width * (0.65 + corners * bell(from_corner, 1.5 + 1.2 * self.lift_mm)), depth)
            }
            Curl::Ends { both } => {
                let from_end = a - if both { x.abs() } else { x };
                (2.5 * width, from_end.max(depth))
            }
            Curl::Patches => (width * (1.0 + 1.6 * self.form.at(point, 11.0)).max(0.0), depth),
        }
    }

    pub fn paint_with_wake(&self, canvas: &mut Canvas, dice: &mut Dice, onward: f32) {
        // A row of struts' wakes would add up to a streak.
        if !self.shape.is_strut() {
            harmless::wake(canvas, dice, self, onward, 0.15 * self.ghost.abs());
        }
        self.paint_recoated(canvas, dice);
    }

    pub fn paint_recoated(&self, canvas: &mut Canvas, dice: &mut Dice) {
        let (texture, finish) = (dice.texture(), self.finish);
        let (ghost_softness, mottle) =
            (dice.spread(0.25, 1.0), dice.spread(0.03, 0.5) * (1.0 + self.ghost.min(0.0)));
        // Powder thins over broad, hot cross-sections, not over thin walls.
        let thickest = self.shape.wall.unwrap_or(2.0 * self.shape.half.1);
        let ghost = self.ghost * (thickest / 7.0).min(1.0).powi(2);
        let shadow_side = heading(dice.angle());
        let sparkle_on_edge = dice.chance(0.5);
        let softness = finish.softness_mm.max(canvas.pixel_mm * 0.6);
        canvas.paint_by(
            self.shape.bounds().grown(1.0),
            #[inline(always)]
            |point| {
                let depth = self.shape.depth(point);
                let points = texture.at(point, 0.33) + 0.25 * self.form.at(point, 9.0);
                let glint = 0.7 * ease((points - 0.95 + 1.6 * self.sparkle.sqrt()) / 0.5);
                [
                    depth,
                    ghost * inside(depth, ghost_softness) * (1.0 + mottle * texture.rough(point, 7.0)),
                    glint,
                ]
            },
            |[depth, change, glint], spot| {
                spot.shade(change);
                if depth > 0.0 {
                    let plain = ghost.abs() > 0.06 || self.sparkle > 0.06 && !sparkle_on_edge;
                    spot.show(if plain { Metal::Showing } else { Metal::Unsure });
                }
                if self.sparkle > 0.0 && depth > 0.0 && (depth < 0.6 || !sparkle_on_edge) {
                    spot.shade(glint);
                }
            },
        );
        if self.lift_mm == 0.0 {
            return;
        }
        canvas.paint(self.shape.bounds().grown(3.0), |point, spot| {
            let depth = self.shape.depth(point);
            // No band or its shadow reaches further.
            if !(-3.0..3.0 + 6.0 * self.lift_mm).contains(&depth) {
                return;
            }
            let (width, into) = self.bare_band(point, depth);
            let within = depth.min(width - into);
            let fading = (width / 0.7).min(1.0);
            let lee = relative(point, self.shape.centre, shadow_side).0 / self.shape.half.0;
            spot.shade(
                -finish.shadow
                    * fading
                    * (1.0 + 0.7 * lee.clamp(-1.0, 1.0))
                    * bell(within.min(0.0), 0.4 + 0.25 * width.min(3.0)),
            );
            let share = inside(within + 0.08, softness) * fading;
            if share > 0.0 {
                let crest = (2.0 * within / width.clamp(0.3, 3.0)).clamp(0.0, 1.0);
                spot.cover(finish.brightness(texture, point, crest), share);
            }
            if within > 0.0 {
                let answers = Answers::graded(Kind::SuperElevation, width.min(thickest), RIM_MM, RAISED_MM);
                spot.mark(answers);
                spot.show(if width > 0.35 { Metal::Showing } else { Metal::Unsure });
            }
        });
    }

    /// The whole cross-section as bare metal, where no powder came.
    pub fn paint_bare(&self, canvas: &mut Canvas, dice: &mut Dice, bare: impl Fn(Point) -> f32 + Sync) {
        let (texture, hatching, softness) = (dice.texture(), heading(dice.angle()), canvas.pixel_mm);
        canvas.paint(self.shape.bounds().grown(1.0), |point, spot| {
            let share = inside(self.shape.depth(point), softness) * bare(point);
            let stripe = texture.along(relative(point, self.shape.centre, hatching).0, 4.0);
            spot.cover(self.finish.brightness(texture, point, 0.6 + 0.4 * stripe), share);
            if share > 0.5 {
                spot.show(Metal::Showing);
            }
        });
    }

    /// The blade has caught the part: a dark, ragged pit with a torn crest, and crumbs around it.
    pub fn paint_torn(&self, canvas: &mut Canvas, dice: &mut Dice) {
        let (texture, finish) = (dice.texture(), self.finish);
        let radius = (self.shape.half.1 * dice.between(0.8, 1.5)).clamp(5.5, 13.0);
        let (cos, sin) = self.shape.facing;
        let reach = (self.shape.half.0 - radius).max(0.0);
        let centre = (self.shape.centre.0 + reach * cos, self.shape.centre.1 + reach * sin);
        let (facing, stretch) = (heading(dice.angle()), dice.spread(1.0, 1.4));
        let (pit, rubble, softness) =
            (dice.between(0.15, 0.55), dice.between(0.35, 0.95), dice.spread(0.4, 2.0));
        let (crest_at, crest_width) = (dice.between(-0.6, 0.6) * radius, dice.sometimes(0.7, 0.5, 1.6));
        canvas.paint(BedBox::around(centre, 2.4 * radius), |point, spot| {
            let (x, y) = relative(point, centre, facing);
            let depth = radius * (1.0 + 0.45 * self.form.rough(point, radius * 0.8))
                - length((x * stretch, y / stretch));
            let crumbs = ease((texture.at(point, 1.1) - 0.7) / 0.2) * bell(depth.min(0.0), 0.5 * radius);
            spot.shade(-0.45 * crumbs - 0.18 * bell(depth.min(0.0), 0.35 * radius));
            let share = inside(depth, softness);
            let floor = pit * (1.0 + rubble * texture.rough(point, 3.0))
                + 0.35 * (1.0 - depth / radius).clamp(0.0, 1.0).powi(2);
            let wreck = ease(2.0 * (self.form.at(point, 4.0) + rubble - 0.8));
            spot.cover(mix(floor, 0.8 * finish.brightness(texture, point, 0.4), wreck), share);
            if crest_width > 0.0 {
                let off_crest = x - crest_at - 1.5 * self.form.along(y, 6.0);
                spot.cover(
                    finish.brightness(texture, point, 1.0) + 0.2,
                    share * bell(off_crest, crest_width),
                );
            }
            if depth > -softness {
                let torn = Answers::only(Kind::PartDamage);
                spot.mark(if depth > 0.0 { torn } else { torn | Answers::CLEAN });
                spot.show(Metal::Unsure);
            }
        });
    }
}
