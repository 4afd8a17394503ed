//! From each camera's pictures to a calibration.

use anyhow::{Context, Result, ensure};
use image::RgbImage;
use imageproc::geometric_transformations::Projection;
use serde::{Deserialize, Serialize};

use super::{
    Calibration, Corners, dots,
    fit::{Fit, fit},
    fixed, picture, quality,
};
use crate::{
    bed::{CELL_PIXELS, Calibrated, Eye, Landmarks, Lens, Look, Mapping, Shading, Sightline},
    camera::{Frame, Front, Join},
    checkup::Check,
    geometry::{BedBox, FrameBox, Zone, corners},
    grid::Layout,
    net::Nets,
};

/// More would be a build, whose parts must not be learnt as things to ignore.
pub const MOST_CLEAN_PICTURES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plate {
    pub width_mm: f32,
    pub depth_mm: f32,
    pub front: Front,
}

impl Plate {
    fn extent(&self) -> BedBox {
        BedBox { left: 0.0, top: 0.0, right: self.width_mm, bottom: self.depth_mm }
    }
}

pub struct CameraPictures {
    pub clean: Vec<Frame>,
    pub grid: Option<Frame>,
    pub corners: Option<Corners>,
}

impl Calibration {
    /// Also gives a picture to check it by. `zones` are those that the site excludes itself.
    pub fn measure(
        cameras: &[CameraPictures],
        plate: Plate,
        join: Join,
        zones: &[Zone],
        nets: &Nets,
    ) -> Result<(Self, RgbImage)> {
        let sizes = check_pictures(cameras)?;
        let frames: Vec<Frame> = (0..cameras[0].clean.len())
            .filter_map(|index| {
                cameras.iter().map(|camera| camera.clean[index].clone()).reduce(|a, b| join.abut(&a, &b))
            })
            .collect();
        let (shares, mut checks) = (join.shares(sizes.clone()), Vec::new());
        let lines = match cameras.iter().map(|camera| camera.grid.as_ref()).collect::<Option<Vec<_>>>() {
            Some(grids) => by_grid(&grids, &shares, plate, &mut checks)?,
            None => by_corners(cameras, &shares, plate, join, &mut checks)?,
        };
        let (lines, layout) = divide(lines, plate, nets.pixel_mm * CELL_PIXELS as f32)?;
        let numbered =
            |line: &Sightline| shares.iter().position(|share| *share == line.eye.share).unwrap_or_default();
        for line in &lines {
            quality::check_view(line).with_context(|| format!("camera {}", numbered(line) + 1))?;
        }

        let mapping = Mapping::of_eyes(&lines, frames[0].dimensions(), layout);
        let coats: Vec<Frame> = frames.iter().map(|frame| mapping.rectify(frame)).collect();
        let looks: Vec<Look> = coats.iter().map(|coat| Look::of(coat, layout)).collect();
        let landmarks: Vec<_> =
            lines.iter().map(|line| Landmarks::find(&frames, line, layout.extent())).collect();
        for (line, landmarks) in lines.iter().zip(&landmarks) {
            let camera = &cameras[numbered(line)];
            let sharpest = camera.grid.as_ref().unwrap_or(&camera.clean[0]);
            checks.extend(
                quality::checks(line, &looks, sharpest, landmarks)
                    .map(|check| of_camera(check, numbered(line), cameras.len())),
            );
        }
        checks.push(quality::directions(frames.len()));
        let references = looks.iter().map(|look| look.clone().into_reference(None)).collect();
        let bed = Calibrated { mapping, references, shading: Shading::find(&coats), landmarks };
        let (fixed, check) = fixed::find(&bed, &frames, &looks, zones, nets);
        checks.push(check);
        let calibration = Self { plate, join, sizes, bed, fixed, checks };
        let picture = picture::draw(&calibration, &frames[0], zones);
        Ok((calibration, picture))
    }
}

fn of_camera(check: Check, index: usize, cameras: usize) -> Check {
    if cameras == 1 {
        check
    } else {
        Check { subject: format!("camera {} {}", index + 1, check.subject), ..check }
    }
}

/// Gives each camera's size.
fn check_pictures(cameras: &[CameraPictures]) -> Result<Vec<(u32, u32)>> {
    let size = |camera: &CameraPictures| {
        let size = camera.clean.first().context("no picture of a clean coat was given")?.dimensions();
        ensure!(
            camera.clean.len() == cameras[0].clean.len(),
            "both cameras need a picture of each clean coat"
        );
        ensure!(
            camera.grid.is_some() == cameras[0].grid.is_some(),
            "both cameras need a picture of the grid"
        );
        ensure!(size.0.min(size.1) >= 64, "a picture of {}x{} is too small to show a bed", size.0, size.1);
        ensure!(
            camera.clean.iter().chain(&camera.grid).all(|picture| picture.dimensions() == size),
            "one camera's pictures must all have one size, and the first is {}x{}",
            size.0,
            size.1
        );
        Ok(size)
    };
    cameras.iter().map(size).collect()
}

/// Each camera answers for the half of the plate that it looks at.
fn by_grid(
    grids: &[&Frame],
    shares: &[FrameBox],
    plate: Plate,
    checks: &mut Vec<Check>,
) -> Result<Vec<Sightline>> {
    let extent = plate.extent();
    let fit = |index: usize| {
        dots::find(grids[index], plate.front)
            .and_then(|dots| fit(&dots, shares[index], extent))
            .with_context(|| format!("camera {}", index + 1))
    };
    let fits = (0..grids.len()).map(fit).collect::<Result<Vec<_>>>()?;
    let looks_at: Vec<_> =
        fits.iter().map(|fit| fit.line.to_bed(fit.line.eye.share.area().centre())).collect();
    let half = |(index, fit): (usize, &Fit)| {
        let (own, other, (x, y)) = (looks_at[index], looks_at[looks_at.len() - 1 - index], extent.centre());
        let area = match (own.0 - other.0, own.1 - other.1) {
            (0.0, 0.0) => extent,
            (across, along) if across.abs() > along.abs() && across < 0.0 => BedBox { right: x, ..extent },
            (across, along) if across.abs() > along.abs() => BedBox { left: x, ..extent },
            (_, ..0.0) => BedBox { bottom: y, ..extent },
            _ => BedBox { top: y, ..extent },
        };
        checks.push(of_camera(quality::grid(fit, area), index, grids.len()));
        fit.line.over(area, 0.0).solve().context("the grid's dots fit no camera")
    };
    fits.iter().enumerate().map(half).collect()
}

/// Each camera's corners enclose its share of the plate, and the shares meet.
fn by_corners(
    cameras: &[CameraPictures],
    shares: &[FrameBox],
    plate: Plate,
    join: Join,
    checks: &mut Vec<Check>,
) -> Result<Vec<Sightline>> {
    let mut found = Vec::new();
    for (index, camera) in cameras.iter().enumerate() {
        let (corners, mut open) =
            camera.corners.map_or_else(|| Corners::find(&camera.clean), |given| (given, [false; 4]));
        // The side at the seam is meant to be open.
        open[usize::from(join == Join::Below) + 2 * usize::from(index == 0)] &= cameras.len() == 1;
        checks.push(of_camera(
            quality::corners(corners, camera.corners.is_some(), open),
            index,
            cameras.len(),
        ));
        found.push(corners.0);
    }
    let breadth = |corners: &[(f32, f32); 4]| {
        let held = BedBox::holding(*corners);
        if join == Join::Right { held.width() / held.height() } else { held.height() / held.width() }
    };
    let seam = breadth(&found[0]) / found.iter().map(breadth).sum::<f32>();
    let turned = |mut corners: [(f32, f32); 4]| {
        corners.rotate_left(plate.front.quarter_turns());
        corners
    };
    let to_plate =
        Projection::from_control_points(turned(corners(0.0, 0.0, 1.0, 1.0)), plate.extent().corners())
            .context("the plate has no size")?;
    let line = |index: usize| {
        let (share, (from, to)) = (shares[index], [(0.0, seam), (seam, 1.0)][index]);
        let span =
            if join == Join::Right { corners(from, 0.0, to, 1.0) } else { corners(0.0, from, 1.0, to) };
        let area = BedBox::holding(span.map(|corner| to_plate * corner));
        let corners = turned(found[index]).map(|(x, y)| (x + share.x as f32, y + share.y as f32));
        Eye { share, area, corners, lens: Lens::default() }.solve().context("the bed's corners lie in a line")
    };
    (0..found.len()).map(line).collect()
}

/// The bed is the whole cells that fit on the plate from its front left corner, so that places are true millimetres.
fn divide(mut lines: Vec<Sightline>, plate: Plate, cell_mm: f32) -> Result<(Vec<Sightline>, Layout)> {
    let cells = |mm: f32| (mm / cell_mm + 0.01) as usize;
    let layout = Layout { columns: cells(plate.width_mm), rows: cells(plate.depth_mm), cell_mm };
    let lower_by = plate.depth_mm - layout.extent().bottom;
    let snapped = |(x, y): (f32, f32)| {
        let snap = |mm: f32, most: f32| ((mm / cell_mm).round() * cell_mm).clamp(0.0, most);
        (snap(x, layout.extent().right), snap(y - lower_by, layout.extent().bottom))
    };
    for line in &mut lines {
        let area = BedBox::holding(line.eye.area.corners().map(snapped));
        ensure!(
            area.width().min(area.height()) >= 4.0 * cell_mm,
            "a camera would watch under 11 mm of the bed"
        );
        *line = line.over(area, lower_by).solve().context("the bed's corners lie in a line")?;
    }
    lines.sort_by_key(|line| line.eye.area.left > 0.0 || line.eye.area.top > 0.0);
    Ok((lines, layout))
}
