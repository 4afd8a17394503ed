//! Label files for real pictures. `docs/training.md` describes the format.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use image::{GrayImage, Luma};
use imageproc::{drawing::draw_polygon_mut, point::Point};
use serde::Deserialize;

use crate::{
    bed::{Mapping, Outline, Scale},
    camera::file::read_frame,
    geometry::BedBox,
    inspect::Kind,
    sim::{Answers, Canvas, Metal, Spot, Truth},
};

/// Coordinates run from 0 to this across the picture, whatever its size.
const SPAN: f32 = 1000.0;
/// Real beds are held a little finer than the model's scale, so that they can be enlarged.
const PIXEL_MM: f32 = 0.25;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LabelFile {
    #[serde(rename = "about")]
    _about: String,
    folder: PathBuf,
    groups: Vec<Group>,
}

/// Pictures that share their labels.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Group {
    pictures: Vec<PathBuf>,
    /// How often the group is drawn, relative to the others.
    weight: f32,
    /// Later areas replace earlier ones; what none covers is clean powder.
    #[serde(default)]
    areas: Vec<Area>,
}

#[derive(Deserialize)]
struct Area {
    #[serde(flatten)]
    outline: AreaOutline,
    answers: Vec<Answer>,
    #[serde(default)]
    metal: Metal,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum AreaOutline {
    Box([f32; 4]),
    Polygon(Vec<(f32, f32)>),
    Line { through: Vec<(f32, f32)>, width: f32 },
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Answer {
    Clean,
    Machine,
    #[serde(untagged)]
    Defect(Kind),
}

/// A real bed, seen square on, with the truth for each pixel.
pub struct RealBed {
    /// Its brightness is in grey levels.
    pub canvas: Canvas,
    pub weight: f32,
}

/// Every picture that `label_file` names under `data`.
pub fn load(label_file: &Path, data: &Path) -> Result<Vec<RealBed>> {
    let labels: LabelFile = serde_json::from_slice(&fs::read(label_file)?)?;
    let mut beds = Vec::new();
    for group in &labels.groups {
        ensure!(group.weight > 0.0, "a group's weight must be above 0");
        ensure!(group.areas.len() < 256, "a group holds at most 255 areas");
        ensure!(group.areas.iter().all(|area| !area.answers.is_empty()), "an area needs at least one answer");
        let areas = draw_areas(&group.areas);
        for picture in &group.pictures {
            let path = data.join(&labels.folder).join(picture);
            let canvas =
                labelled_bed(&path, &areas, &group.areas).with_context(|| path.display().to_string())?;
            beds.push(RealBed { canvas, weight: group.weight / group.pictures.len() as f32 });
        }
    }
    Ok(beds)
}

fn labelled_bed(path: &Path, drawn: &GrayImage, areas: &[Area]) -> Result<Canvas> {
    let frame = read_frame(path)?;
    let scale = Scale { frame_pixel_mm: None, bed_pixel_mm: PIXEL_MM };
    let mapping = Mapping::new(&Outline::find(&frame), frame.dimensions(), scale)?;
    let (grey, to_frame, extent) = (mapping.rectify(&frame), mapping.to_frame(), mapping.layout.extent());
    let truths: Vec<Truth> = [Truth::POWDER].into_iter().chain(areas.iter().map(Area::truth)).collect();
    let mut canvas = Canvas::new(extent, extent, PIXEL_MM);
    canvas.paint_all(|point, spot| {
        let (x, y) = to_frame * point;
        let scaled = |position: f32, size: u32| (position / size as f32 * SPAN).min(SPAN - 1.0) as u32;
        let area = drawn[(scaled(x, frame.width()), scaled(y, frame.height()))][0];
        let brightness = grey[((point.0 / PIXEL_MM) as u32, (point.1 / PIXEL_MM) as u32)][0].into();
        *spot = Spot { brightness, truth: truths[usize::from(area)] };
    });
    Ok(canvas)
}

/// Each pixel holds the number of the last area that covers it, counted from 1.
fn draw_areas(areas: &[Area]) -> GrayImage {
    let mut drawn = GrayImage::new(SPAN as u32, SPAN as u32);
    for (number, area) in (1..=u8::MAX).zip(areas) {
        for polygon in area.outline.polygons() {
            let mut points: Vec<_> =
                polygon.iter().map(|&(x, y)| Point::new(x.round() as i32, y.round() as i32)).collect();
            while points.len() > 1 && points.first() == points.last() {
                points.pop();
            }
            if points.len() > 1 {
                draw_polygon_mut(&mut drawn, &points, Luma([number]));
            }
        }
    }
    drawn
}

impl AreaOutline {
    fn polygons(&self) -> Vec<Vec<(f32, f32)>> {
        match self {
            &Self::Box([left, top, right, bottom]) => {
                vec![BedBox { left, top, right, bottom }.corners().into()]
            }
            Self::Polygon(points) => vec![points.clone()],
            Self::Line { through, width } => through
                .array_windows()
                .map(|&[(x0, y0), (x1, y1)]| {
                    let reach = width / 2.0 / (x1 - x0).hypot(y1 - y0);
                    let (dx, dy) = ((y0 - y1) * reach, (x1 - x0) * reach);
                    vec![(x0 + dx, y0 + dy), (x1 + dx, y1 + dy), (x1 - dx, y1 - dy), (x0 - dx, y0 - dy)]
                })
                .collect(),
        }
    }
}

impl Area {
    fn truth(&self) -> Truth {
        let answers = self.answers.iter().map(|answer| match *answer {
            Answer::Clean => Answers::CLEAN,
            Answer::Machine => Answers::MACHINE,
            Answer::Defect(kind) => Answers::only(kind),
        });
        Truth { answers: answers.fold(Answers(0), |all, answer| all | answer), metal: self.metal }
    }
}
