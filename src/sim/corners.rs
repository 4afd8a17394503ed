//! A part whose corners alone stand out: the hardest case to tell from a healthy one.

use super::{
    canvas::Canvas,
    dice::{Dice, Point, bell, distance, heading, inside, relative},
    part::{Finish, Part, Shape},
    truth::Answers,
};
use crate::{geometry::BedBox, inspect::Kind};

/// While a part is being built, its corners may shine up to this radius and do no harm.
const HARMLESS_RADIUS_MM: f32 = 1.4;

/// Either the part is being built and its corners glint, or it has ended and lumps still stand above the powder.
pub fn cornered_part(canvas: &mut Canvas, dice: &mut Dice, centre: Point) -> Shape {
    let size = dice.spread(8.0, 18.0);
    let (shape, finish) =
        (Shape { rounding: 0.0, wall: None, ..Shape::random(dice, centre, size) }, Finish::random(dice));
    let ended = dice.chance(0.4);
    if !ended {
        let (ghost, lift_mm) = (-dice.spread(0.04, 0.5), dice.sometimes(0.6, 0.1, 0.25));
        Part { ghost, lift_mm, ..Part::hidden(dice, shape, finish) }.paint_recoated(canvas, dice);
    }
    let typical = if ended { dice.between(1.0, 2.4) } else { dice.between(0.5, HARMLESS_RADIUS_MM) };
    let (lamp, texture, (cos, sin)) = (heading(dice.angle()), dice.texture(), shape.facing);
    for (x, y) in BedBox::around((0.0, 0.0), 1.0).corners() {
        let radius = typical * dice.between(0.45, 1.15);
        let (x, y) = (x * (shape.half.0 - 0.7 * radius), y * (shape.half.1 - 0.7 * radius));
        let at = (centre.0 + x * cos - y * sin, centre.1 + x * sin + y * cos);
        let (glint, shadow) = (
            dice.sometimes(0.8, 0.3, 2.0),
            if ended { dice.between(0.25, 0.6) } else { dice.between(0.05, 0.3) },
        );
        canvas.paint(BedBox::around(at, 2.0 * radius + 1.0), |point, spot| {
            let depth = radius * (1.0 + 0.4 * texture.at(point, 1.2)) - distance(point, at);
            let lit = relative(point, at, lamp).0 / radius;
            let shine = glint * bell(lit - 0.5, 0.5) * (1.0 + 0.7 * texture.at(point, 0.5));
            spot.shade(inside(depth, 0.4) * (shine - shadow * inside(0.2 - lit, 0.4)));
            if depth > 0.0 {
                let raised = Answers::only(Kind::SuperElevation);
                spot.mark(if ended { raised } else { raised | Answers::CLEAN });
            }
        });
    }
    shape
}
