//! Labels that outline the defects in a post-recoat picture.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use image::{GrayImage, Luma};
use imageproc::{drawing::draw_polygon_mut, point::Point};
use serde::Deserialize;

use super::{Photo, masks::read_mask};
use crate::{
    bed::{Mapping, Outline, resize},
    camera::Frame,
    geometry::BedBox,
    inspect::Kind,
    lab::squares::{self, Label},
    sim::{Answers, Canvas, Metal, Spot, Truth},
};

/// Coordinates run from 0 to this across the picture, whatever its size.
const SPAN: u32 = 1000;
/// Real beds are held a little finer than the model's scale, so that they can be enlarged.
const CANVAS_PIXEL_MM: f32 = 0.25;

/// Pictures that share their labels.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Group {
    pictures: Vec<String>,
    /// The same layer after its exposure.
    exposure: Option<String>,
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
    Mask(String),
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Answer {
    Clean,
    Machine,
    #[serde(untagged)]
    Defect(Kind),
}

impl Group {
    pub(super) fn in_folder(self, folder: &Photo) -> Result<Vec<LabelledBed>> {
        ensure!(self.weight > 0.0, "a group's weight must be above 0");
        ensure!(self.areas.len() < 256, "a group holds at most 255 areas");
        ensure!(self.areas.iter().all(|area| !area.answers.is_empty()), "an area needs at least one answer");
        let photos = self
            .pictures
            .iter()
            .map(|pattern| folder.matching(pattern))
            .collect::<Result<Vec<_>>>()?
            .concat();
        let (weight, areas) = (self.weight / photos.len() as f32, Arc::<[Area]>::from(self.areas));
        let labelled = |photo| LabelledBed {
            exposure: self.exposure.as_ref().map(|pattern| folder.at(folder.companion(pattern, &photo))),
            photo,
            weight,
            folder: folder.clone(),
            areas: areas.clone(),
        };
        Ok(photos.into_iter().map(labelled).collect())
    }
}

pub struct LabelledBed {
    pub photo: Photo,
    pub exposure: Option<Photo>,
    pub weight: f32,
    folder: Photo,
    areas: Arc<[Area]>,
}

impl LabelledBed {
    /// The bed seen square on, with its brightness in grey levels and the truth for each spot.
    pub fn canvas(&self) -> Result<Canvas> {
        let frame = self.photo.frame()?;
        let mapping =
            Mapping::new(&Outline::find(&frame), frame.dimensions(), self.photo.scale(CANVAS_PIXEL_MM))
                .with_context(|| self.photo.path.display().to_string())?;
        let (grey, truth, extent) =
            (mapping.rectify(&frame), self.truth(&frame, &mapping)?, mapping.layout.extent());
        let mut canvas = Canvas::new(extent, extent, CANVAS_PIXEL_MM);
        canvas.paint_all(|point, spot| {
            let pixel = ((point.0 / CANVAS_PIXEL_MM) as u32, (point.1 / CANVAS_PIXEL_MM) as u32);
            *spot = Spot { brightness: grey[pixel][0].into(), truth: truth(point) };
        });
        Ok(canvas)
    }

    /// The SmallNet paper's squares, each with its label.
    pub fn squares(&self, frame: &Frame, mapping: &Mapping) -> Result<Vec<(BedBox, Label)>> {
        let truth = self.truth(frame, mapping)?;
        let labelled = |square| (square, squares::label(square, |point| truth(point).answers));
        Ok(squares::on(mapping.layout.extent()).into_iter().map(labelled).collect())
    }

    /// Gives the truth at a point of the bed.
    fn truth(&self, frame: &Frame, mapping: &Mapping) -> Result<impl Fn((f32, f32)) -> Truth + Sync + use<>> {
        let (drawn, lines, (width, height)) = (self.draw(frame)?, mapping.sightlines(), frame.dimensions());
        let truths: Vec<Truth> =
            [Truth::POWDER].into_iter().chain(self.areas.iter().map(Area::truth)).collect();
        Ok(move |point| {
            let (x, y) = lines.to_frame(point);
            let scaled =
                |position: f32, size: u32| ((position / size as f32 * SPAN as f32) as u32).min(SPAN - 1);
            truths[usize::from(drawn[(scaled(x, width), scaled(y, height))][0])]
        })
    }

    /// Each pixel holds the number of the last area that covers it, counted from 1.
    fn draw(&self, frame: &Frame) -> Result<GrayImage> {
        let mut drawn = GrayImage::new(SPAN, SPAN);
        for (number, area) in (1..=u8::MAX).zip(&*self.areas) {
            if let AreaOutline::Mask(pattern) = &area.outline {
                let mask = resize(
                    &read_mask(&self.folder.companion(pattern, &self.photo), frame)?,
                    None,
                    (SPAN, SPAN),
                );
                drawn
                    .iter_mut()
                    .zip(&*mask)
                    .filter(|(_, white)| **white > 127)
                    .for_each(|(pixel, _)| *pixel = number);
            }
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
        Ok(drawn)
    }
}

impl AreaOutline {
    fn polygons(&self) -> Vec<Vec<(f32, f32)>> {
        match self {
            &Self::Box([left, top, right, bottom]) => {
                vec![BedBox { left, top, right, bottom }.corners().into()]
            }
            Self::Polygon(points) => vec![points.clone()],
            Self::Mask(_) => Vec::new(),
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
