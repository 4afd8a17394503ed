//! The picture by which an installer checks a calibration: the cameras' view, and beside it the bed as it is judged.

use embedded_graphics::{
    pixelcolor::Rgb888,
    prelude::*,
    primitives::{Polyline, PrimitiveStyle},
};
use image::{GrayImage, Rgb, imageops};
use imageproc::map::map_pixels;

use super::Calibration;
use crate::{
    bed::{Landmarks, resize},
    camera::Frame,
    geometry::{BedBox, Zone},
    inspect::overlay::{brightening, label},
    panel::Picture,
};

const SIDE: f32 = 760.0;
const MARGIN: f32 = 44.0;
const LINES_MM: usize = 50;
const GRID: Rgb888 = Rgb888::new(86, 180, 233);
const RIM: Rgb888 = Rgb888::new(240, 228, 66);
const LANDMARK: Rgb888 = Rgb888::new(0, 220, 150);
const IGNORED: Rgb888 = Rgb888::new(255, 110, 60);

type Place = (f32, f32);

pub fn draw(calibration: &Calibration, frame: &Frame, zones: &[Zone]) -> image::RgbImage {
    let mapping = &calibration.bed.mapping;
    let (lines, plate) = (mapping.sightlines(), mapping.layout.extent());
    let zoom = (SIDE / frame.height() as f32).min(1.6 * SIDE / frame.width() as f32);
    let seen =
        resize(frame, None, ((frame.width() as f32 * zoom) as u32, (frame.height() as f32 * zoom) as u32));
    let per_mm = SIDE / plate.width().max(plate.height());
    let mut bed = mapping.rectify(frame);
    calibration.bed.shading.remove(&mut bed);
    let bed = resize(&bed, None, ((plate.width() * per_mm) as u32, (plate.height() * per_mm) as u32));
    let left = seen.width() as f32 + 2.0 * MARGIN;

    let mut picture =
        Picture::new(Size::new((left + MARGIN) as u32 + bed.width(), (SIDE + 2.5 * MARGIN) as u32));
    let gain = brightening(&bed);
    let mut paste = |grey: &GrayImage, left: f32| {
        let colour = map_pixels(grey, |grey| Rgb([(f32::from(grey[0]) * gain) as u8; 3]));
        imageops::replace(&mut picture.0, &colour, left as i64, MARGIN as i64);
    };
    paste(&seen, MARGIN / 2.0);
    paste(&bed, left);
    let in_frame = |(x, y): Place| Point::new((MARGIN / 2.0 + x * zoom) as i32, (MARGIN + y * zoom) as i32);
    let on_bed = |(x, y): Place| Point::new((left + x * per_mm) as i32, (MARGIN + y * per_mm) as i32);

    let mut stroke = |points: Vec<Point>, colour| {
        let Ok(()) =
            Polyline::new(&points).into_styled(PrimitiveStyle::with_stroke(colour, 1)).draw(&mut picture);
    };
    let closed = |area: BedBox| area.corners().into_iter().chain([(area.left, area.top)]);
    for place in calibration.bed.landmarks.iter().flat_map(Landmarks::places) {
        stroke(closed(place).map(in_frame).collect(), LANDMARK);
    }
    // On the bed it is straight, and in each camera's view it bends with the lens.
    let mut rule = |from: Place, to: Place, colour| {
        stroke(vec![on_bed(from), on_bed(to)], colour);
        for line in &lines.0 {
            let along = (0..=100)
                .map(|step| step as f32 / 100.0)
                .map(|share| (from.0 + (to.0 - from.0) * share, from.1 + (to.1 - from.1) * share));
            stroke(
                along
                    .filter(|&point| line.eye.area.grown(0.1).contains(point))
                    .map(|point| in_frame(line.to_frame(point)))
                    .collect(),
                colour,
            );
        }
    };
    let marks = |mm: f32| (0..=mm as usize).step_by(LINES_MM).map(|mm| mm as f32);
    marks(plate.right).for_each(|x| rule((x, 0.0), (x, plate.bottom), GRID));
    marks(plate.bottom).for_each(|y| rule((0.0, plate.bottom - y), (plate.right, plate.bottom - y), GRID));
    let ignored =
        zones.iter().chain(&calibration.fixed).map(|zone| (zone.on(plate).intersection(plate), IGNORED));
    for (area, colour) in lines.0.iter().map(|line| (line.eye.area, RIM)).chain(ignored) {
        closed(area).zip(closed(area).skip(1)).for_each(|(from, to)| rule(from, to, colour));
        let hatches = (area.left as usize + 1..=area.right as usize).step_by(3).filter(|_| colour == IGNORED);
        hatches.for_each(|x| rule((x as f32, area.top), (x as f32, area.bottom), colour));
    }

    let mut write = |text: &str, at: Point, colour| label(&mut picture, text, at, colour);
    marks(plate.right)
        .for_each(|x| write(&x.to_string(), on_bed((x, plate.bottom)) + Point::new(-8, 4), GRID));
    marks(plate.bottom)
        .for_each(|y| write(&format!("{y:>4}"), on_bed((0.0, plate.bottom - y)) - Point::new(40, 8), GRID));
    let front = (plate.centre().0, plate.bottom);
    write("FRONT", on_bed(front) + Point::new(-22, 24), RIM);
    write("FRONT", in_frame(lines.to_frame(front)) - Point::new(22, 8), RIM);
    write(
        "The yellow outline must lie on the plate's edge. Green: landmarks",
        Point::new(MARGIN as i32 / 2, 14),
        Rgb888::WHITE,
    );
    write("As it is judged, in mm. Orange: never judged", Point::new(left as i32, 14), Rgb888::WHITE);
    picture.0
}
