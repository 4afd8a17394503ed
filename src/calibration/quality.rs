//! Whether a camera's pictures are good enough, and what to change.

use anyhow::{Result, ensure};

use super::{Corners, fit::Fit};
use crate::{
    bed::{Landmarks, Look, Sightline},
    camera::Frame,
    checkup::{Check, Grade},
    geometry::BedBox,
    statistics::{median, quantile},
};

/// The bed's outer 5 mm are hardly judged, so this much may be out of view.
const OUT_OF_VIEW_MM: f32 = 4.0;
/// An edge is measured this many pixels to each side.
const EDGE_REACH: usize = 10;
const LEAST_EDGES: usize = 40;

pub fn check_view(line: &Sightline) -> Result<()> {
    let slack = OUT_OF_VIEW_MM / line.pixel_mm_at(line.eye.area.centre());
    let (picture, bed) =
        (line.eye.share.area(), BedBox::holding(line.rim().map(|point| line.to_frame(point))));
    let beyond = [
        picture.left - bed.left,
        picture.top - bed.top,
        bed.right - picture.right,
        bed.bottom - picture.bottom,
    ];
    for (side, pixels) in SIDES.into_iter().zip(beyond) {
        ensure!(
            pixels <= slack,
            "the bed reaches {pixels:.0} pixels past the {side} of the picture: aim the camera there or move it back, and check the bed's size"
        );
    }
    Ok(())
}

const SIDES: [&str; 4] = ["left", "top", "right", "bottom"];

pub fn corners(corners: Corners, are_given: bool, open: [bool; 4]) -> Check {
    let open: Vec<&str> =
        SIDES.into_iter().zip(open).filter_map(|(side, is_open)| is_open.then_some(side)).collect();
    let finding = match (are_given, open.is_empty()) {
        (true, _) => format!("given as {corners}"),
        (_, true) => format!("found at {corners}"),
        _ => format!("found at {corners}, but the powder runs out of the picture: {}", open.join(", ")),
    };
    let remedy = "places are true only if the outline in the picture is the plate's: if it is not, give --corners or use --grid";
    Check::new(Grade::by(open.is_empty(), true), "corners", finding, remedy)
}

pub fn grid(Fit { miss_mm, dots, .. }: &Fit, area: BedBox) -> Check {
    let covered = BedBox::holding(dots.iter().copied()).grown(10.0).intersection(area);
    let share = 100.0 * covered.width() * covered.height() / (area.width() * area.height());
    Check::new(
        Grade::by(*miss_mm <= 0.4 && share >= 70.0, *miss_mm <= 1.0),
        "grid",
        format!("{} dots over {share:.0} % of the bed, fitted to {miss_mm:.2} mm", dots.len()),
        "lay a sheet as large as the plate flat on it, with no glare; if the fit stays over 0.4 mm, use a lens with less distortion",
    )
}

pub fn directions(pictures: usize) -> Check {
    let remedy = "if the recoater spreads both ways, give a clean coat from each";
    Check::new(Grade::by(pictures > 1, true), "clean coats", pictures, remedy)
}

/// `sharpest` is the camera's picture that has the most edges.
pub fn checks(
    line: &Sightline,
    looks: &[Look],
    sharpest: &Frame,
    landmarks: &Landmarks,
) -> impl Iterator<Item = Check> {
    let own = || {
        looks.iter().flat_map(Look::regions).filter(|(area, ..)| line.eye.area.overlaps(&area.grown(-4.0)))
    };
    let levels = || own().map(|(_, level, _)| level);
    let (level, grain) = (median(levels()), median(own().map(|(.., grain)| grain)));
    let evenness = 100.0 * quantile(levels(), 0.05) / quantile(levels(), 0.95).max(1.0);
    let pixel_mm = line.rim().map(|point| line.pixel_mm_at(point)).fold(0.0, f32::max);
    let edge_mm =
        edge_pixels(sharpest, level).map(|pixels| pixels * line.pixel_mm_at(line.eye.area.centre()));
    let edges = edge_mm.map_or("no edge to measure".into(), |mm| format!("edges {mm:.1} mm wide"));
    [
        Check::new(
            Grade::by(pixel_mm <= 0.35, pixel_mm <= 0.6),
            "resolution",
            format!("{pixel_mm:.2} mm a pixel at worst"),
            format!("the nets work at 0.33 mm: put {:.1} times as many pixels across the bed, with a longer lens or a larger format", pixel_mm / 0.33),
        ),
        Check::new(
            Grade::by((70.0..=190.0).contains(&level), (25.0..=230.0).contains(&level)),
            "exposure",
            format!("clean powder is at {level:.0} of 255"),
            format!("multiply camera.exposure_us by about {:.1}", (128.0 / level).min(10.0)),
        ),
        Check::new(
            Grade::by(evenness >= 45.0, evenness >= 12.0),
            "light",
            format!("the darkest part of the bed gets {evenness:.0} % of the brightest's light"),
            "move the lamp further away or add a second, and clean the window",
        ),
        Check::new(
            Grade::by(grain >= 0.5 && edge_mm <= Some(1.4), grain >= 0.2 && edge_mm <= Some(2.2)),
            "focus",
            format!("{edges}, and a grain of {grain:.1} grey levels"),
            "focus on the middle of the bed, stop down, and turn the camera's noise filter off",
        ),
        Check::new(
            Grade::by(landmarks.are_enough(), true),
            "landmarks",
            format!("{} around the bed", landmarks.places().count()),
            "a moved camera will not be noticed: bring some lit machinery beside the bed into view",
        ),
    ]
    .into_iter()
}

/// How wide the sharper edges are. A sensor's noise passes for grain, but not for an edge.
fn edge_pixels(picture: &Frame, level: f32) -> Option<f32> {
    let (width, height) = (picture.width() as usize, picture.height() as usize);
    let rows = picture.chunks(width).step_by(4).map(<[u8]>::to_vec);
    let columns =
        (0..width).step_by(4).map(|x| (0..height).map(|y| picture.as_raw()[y * width + x]).collect());
    let mut widths = Vec::new();
    for line in rows.chain(columns) {
        for run in line.windows(2 * EDGE_REACH + 1) {
            let rise =
                |centre: usize, reach: usize| f32::from(run[centre + reach].abs_diff(run[centre - reach]));
            let (contrast, slope) = (rise(EDGE_REACH, EDGE_REACH), rise(EDGE_REACH, 1));
            if contrast >= (0.35 * level).max(25.0)
                && (1..2 * EDGE_REACH).all(|centre| rise(centre, 1) <= slope)
            {
                let range = run.iter().max()? - run.iter().min()?;
                widths.push(2.0 * f32::from(range) / slope.max(1.0));
            }
        }
    }
    (widths.len() >= LEAST_EDGES).then(|| quantile(widths, 0.25))
}
