//! The panel's map, trend and photograph.

use embedded_graphics::{
    pixelcolor::Rgb888,
    prelude::*,
    primitives::{Line, PrimitiveStyle, Rectangle},
};

use super::{
    Form, Picture,
    form::{AMBER, BLUE, GREY, RED},
    words::label,
};
use crate::{
    geometry::BedBox,
    guard::{PHOTO_PIXELS, Status, TREND_LAYERS},
};

/// The top of the trend, in % of what stops the build.
const TREND_TOP: u32 = 125;

/// Writes a caption along the bottom of `area`, and gives what is left above it.
fn caption(picture: &mut Picture, form: &Form, area: Rectangle, text: &str) -> Rectangle {
    let Size { width, height } = form.caption_font.character_size;
    let above = area.size.height - height;
    let left = area.size.width.saturating_sub(width * text.chars().count() as u32) / 2;
    picture.write(text, area.top_left + Size::new(left, above), form.caption_font, Rgb888::WHITE);
    Rectangle::new(area.top_left, Size::new(area.size.width, above - 1))
}

/// The plate with its parts and its excluded zones, as the technician faces it, and cross-hairs on the place that the reason names.
pub fn map(picture: &mut Picture, form: &Form, status: &Status) {
    let Some(plate) = status.outcome.plate else { return };
    let area = caption(picture, form, form.map, "FRONT");
    let scale =
        ((area.size.width - 1) as f32 / plate.width()).min((area.size.height - 1) as f32 / plate.height());
    let spare =
        area.size - Size::new((plate.width() * scale) as u32 + 1, (plate.height() * scale) as u32 + 1);
    let origin = area.top_left + Size::new(spare.width / 2, spare.height);
    let point = |(x, y): (f32, f32)| origin + Point::new((x * scale) as i32, (y * scale) as i32);
    let stroke = |colour| PrimitiveStyle::with_stroke(form.ink(colour), 1);
    for &BedBox { left, top, right, bottom } in status.outcome.parts.iter().chain([&plate]) {
        let outline = Rectangle::with_corners(point((left, top)), point((right, bottom)));
        let Ok(()) = outline.into_styled(stroke(GREY)).draw(picture);
    }
    for zone in &status.outcome.excluded {
        let BedBox { left, top, right, bottom } = zone.intersection(plate);
        let dots = Rectangle::with_corners(point((left, top)), point((right, bottom))).points();
        let dots = dots.filter(|dot| zone.overlaps(&plate) && (dot.x + dot.y) % 2 == 0);
        let Ok(()) = picture.draw_iter(dots.map(|dot| Pixel(dot, form.ink(BLUE))));
    }
    let Some((x, y)) = status.reason.place.map(|place| place.centre()) else { return };
    for (from, to) in [((0.0, y), (plate.right, y)), ((x, 0.0), (x, plate.bottom))] {
        let Ok(()) = Line::new(point(from), point(to)).into_styled(stroke(AMBER)).draw(picture);
    }
    picture.fill(
        Rectangle::with_center(point((x, y)), Size::new_equal(3 + 2 * u32::from(form.has_colour))),
        form.ink(AMBER),
    );
}

/// The worst edge of each recent layer, under a dashed line where a rising one stops the build. A blind layer is dotted.
pub fn trend(picture: &mut Picture, form: &Form, area: Rectangle, status: &Status) {
    let trend = &status.outcome.trend;
    if trend.is_empty() {
        return;
    }
    let area = caption(picture, form, area, &label!("edge, {TREND_LAYERS} layers"));
    let (Size { width, height }, step) = (area.size, area.size.width / TREND_LAYERS as u32);
    let top_of = |percent: u32| (height - 1) * (TREND_TOP - percent.min(TREND_TOP)) / TREND_TOP;
    let mut fill = |x: u32, y: u32, size: Size, colour| {
        picture.fill(Rectangle::new(area.top_left + Size::new(x, y), size), form.ink(colour))
    };
    for (x, percent) in (0..=width - step).rev().step_by(step as usize).zip(trend.iter().rev()) {
        match percent.map(|percent| top_of(percent.into())) {
            Some(top) => fill(x, top, Size::new(step, height - top), AMBER),
            None => (0..height).step_by(3).for_each(|y| fill(x, y, Size::new(step, 1), BLUE)),
        }
    }
    (0..width - 2).step_by(6).for_each(|x| fill(x, top_of(100), Size::new(3, 1), RED));
    picture.write("stop", area.top_left + Size::new(0, top_of(100) + 2), form.caption_font, Rgb888::WHITE);
}

pub fn photo(picture: &mut Picture, form: &Form, status: &Status) {
    let outcome = &status.outcome;
    let shown = form.photo.zip(outcome.photo.as_ref()).filter(|_| outcome.reason == status.reason);
    let Some((area, (side_mm, pixels))) = shown else { return };
    let square = Rectangle::new(area.top_left, Size::new_equal(PHOTO_PIXELS));
    let Ok(()) = picture.fill_contiguous(&square, pixels.iter().map(|&grey| Rgb888::new(grey, grey, grey)));
    caption(picture, form, area, &label!("{side_mm:.0} mm across"));
}
