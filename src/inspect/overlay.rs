//! Findings drawn on the camera's frame.

use embedded_graphics::{
    mono_font::{MonoTextStyleBuilder, iso_8859_1::FONT_9X15_BOLD},
    pixelcolor::Rgb888,
    prelude::*,
    primitives::{Polyline, PrimitiveStyle},
    text::{Baseline, Text},
};
use image::{GrayImage, Luma, Rgb, RgbImage};
use imageproc::map::map_pixels;

use super::{Findings, Kind};
use crate::{bed::Mapping, camera::Frame, geometry::BedBox, grid::Grid, net::PART, panel::Picture};

const BED_COLOUR: Rgb888 = Rgb888::new(150, 150, 150);
const PART_COLOUR: Rgb888 = Rgb888::new(0, 158, 115);
/// Past this many, labels would hide the picture; the gravest and largest defects come first.
const MOST_LABELS: usize = 20;
/// Past this many parts, only those with a labelled defect are named.
const MOST_PART_LABELS: usize = 60;

/// From the Okabe–Ito palette, which colour-blind readers can tell apart.
pub fn colour(kind: Kind) -> Rgb888 {
    match kind {
        Kind::PartDamage => Rgb888::new(213, 94, 0),
        Kind::Debris => Rgb888::new(204, 121, 167),
        Kind::SuperElevation => Rgb888::new(230, 159, 0),
        Kind::ShortFeed => Rgb888::new(86, 180, 233),
        Kind::Hopping => Rgb888::new(0, 114, 178),
        Kind::Streak => Rgb888::new(240, 228, 66),
    }
}

/// The gain that makes a dim picture easy to look at.
pub fn brightening(grey: &GrayImage) -> f32 {
    (130.0 * grey.len() as f32 / grey.iter().map(|&grey| u64::from(grey)).sum::<u64>() as f32).clamp(1.0, 2.5)
}

/// The frame, brightened, with the bed's outline, parts and labelled defects. What was not judged is hatched.
pub fn overlay(frame: &Frame, seen: Option<(&Mapping, &Findings)>, caption: &str) -> RgbImage {
    let gain = brightening(frame);
    let unjudged = seen.map(|(mapping, findings)| in_frame(mapping, &findings.judged, |judged| !judged));
    let mut picture = Picture(RgbImage::from_fn(frame.width(), frame.height(), |x, y| {
        let hatched = (x + y) % 16 < 2 && unjudged.as_ref().is_none_or(|mask| mask[(x, y)][0] > 0);
        if hatched { Rgb([110, 110, 160]) } else { Rgb([(f32::from(frame[(x, y)][0]) * gain) as u8; 3]) }
    }));

    if let Some((mapping, findings)) = seen {
        let (lines, stroke) = (mapping.sightlines(), frame.width() / 1000 + 1);
        let corners = |area: BedBox| {
            area.corners()
                .map(|corner| lines.on(area.centre()).to_frame(corner))
                .map(|(x, y)| Point::new(x as i32, y as i32))
        };
        let mut outline = |area: BedBox, colour: Rgb888| {
            let [a, b, c, d] = corners(area);
            let Ok(()) = Polyline::new(&[a, b, c, d, a])
                .into_styled(PrimitiveStyle::with_stroke(colour, stroke))
                .draw(&mut picture);
        };
        lines.0.iter().for_each(|line| outline(line.eye.area, BED_COLOUR));
        findings.parts.iter().for_each(|part| outline(part.place.grown(1.5), PART_COLOUR));
        findings.defects.iter().for_each(|defect| outline(defect.place, colour(defect.kind)));
        let is_crowded = findings.parts.len() > MOST_PART_LABELS;
        let faulty: Vec<u32> = findings
            .defects
            .iter()
            .take(MOST_LABELS)
            .filter_map(|defect| findings.part_at(defect.place))
            .collect();
        for part in findings.parts.iter().filter(|part| !is_crowded || faulty.contains(&part.id)) {
            label(&mut picture, &format!("part {}", part.id), corners(part.place.grown(2.0))[3], PART_COLOUR);
        }
        for defect in findings.defects.iter().take(MOST_LABELS).rev() {
            let text = format!("{} {:.0} mm²", defect.kind, defect.area_mm2);
            label(
                &mut picture,
                &text,
                corners(defect.place.grown(2.0))[0] - Point::new(0, 16),
                colour(defect.kind),
            );
        }
    }
    label(&mut picture, caption, Point::zero(), Rgb888::WHITE);
    picture.0
}

/// The frame's size, white where parts show through the powder.
pub fn showing_mask(mapping: &Mapping, findings: &Findings) -> GrayImage {
    let on_part = Grid::marking(mapping.layout, findings.parts.iter().flat_map(|part| &part.cells));
    in_frame(mapping, &on_part, |on_part| on_part)
}

/// The frame's size, white where the segmenter's `chances` say part.
pub fn exposed_mask(mapping: &Mapping, chances: &GrayImage) -> GrayImage {
    map_pixels(&mapping.unrectify(chances), |chance| Luma([if chance[0] >= PART { u8::MAX } else { 0 }]))
}

fn in_frame(mapping: &Mapping, grid: &Grid<bool>, white: impl Fn(bool) -> bool) -> GrayImage {
    let lines = mapping.sightlines();
    GrayImage::from_fn(mapping.frame_size.0, mapping.frame_size.1, |x, y| {
        let cell = mapping.layout.cell_at(lines.to_bed((x as f32 + 0.5, y as f32 + 0.5)));
        Luma([if cell.is_some_and(|cell| white(grid[cell])) { u8::MAX } else { 0 }])
    })
}

/// Kept inside the picture.
pub fn label(picture: &mut Picture, text: &str, at: Point, colour: Rgb888) {
    let style = MonoTextStyleBuilder::new()
        .font(&FONT_9X15_BOLD)
        .text_color(colour)
        .background_color(Rgb888::BLACK)
        .build();
    let mut text = Text::with_baseline(text, at, style, Baseline::Top);
    let room = Point::zero() + picture.size().saturating_sub(text.bounding_box().size);
    text.position = at.component_min(room).component_max(Point::zero());
    let Ok(_) = text.draw(picture);
}
