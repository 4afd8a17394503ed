//! Frames to one metric, evenly lit picture of the bed, and whether it can be judged.
//!
//! The bed is surveyed in the first few frames that can be judged, and for as long as the plate may show through.
//! Then it stays fixed: a baseline that kept adapting would absorb a slowly sooting window.

mod blindness;
pub mod light;
mod outline;
mod resample;
mod sight;

use image::GrayImage;
use serde::{Deserialize, Serialize};

use self::sight::Look;
pub use self::{
    blindness::Blindness,
    outline::Outline,
    resample::{Mapping, resize},
};
use crate::{
    camera::Frame,
    geometry::{BedBox, FrameBox},
    grid::Grid,
};

/// The side of the square of bed pixels for which SmallNet gives one answer.
pub const CELL_PIXELS: usize = 8;
/// Two of each recoat direction.
const SURVEY_FRAMES: usize = 4;
const LEAST_FRAME_PIXELS: u32 = 64;
/// Whatever hides a region reaches into its neighbours, where its edge would look like a defect.
const FRINGE_MM: f32 = 30.0;

#[derive(Clone, Copy, Debug)]
pub struct Scale {
    /// Millimetres a pixel of the camera's frame, if known.
    pub frame_pixel_mm: Option<f32>,
    /// Millimetres a pixel that the model was trained at.
    pub bed_pixel_mm: f32,
}

/// One frame, ready for the nets.
pub struct View {
    pub mapping: Mapping,
    pub evened: GrayImage,
    /// False where a cell is excluded or cannot be seen.
    pub judged: Grid<bool>,
    /// Why a part of the bed cannot be seen, and where.
    pub unseen: Option<(Blindness, BedBox)>,
}

/// What is known of the bed so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bed {
    outlines: Vec<Outline>,
    survey: Option<Survey>,
    /// How many frames in a row have shown more powder than the survey did.
    outgrown_for: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Survey {
    outline: Outline,
    mapping: Mapping,
    reference: Look,
}

impl Bed {
    pub fn mapping(&self) -> Option<Mapping> {
        self.survey.as_ref().map(|survey| survey.mapping)
    }

    /// `first_coats` keeps the survey open, because the plate's own edges and glints can pass for the bed's sides.
    pub fn view(
        &mut self,
        frame: &Frame,
        scale: Scale,
        excluded: &[FrameBox],
        first_coats: bool,
    ) -> Result<View, Blindness> {
        let now = frame.dimensions();
        if now.0.min(now.1) < LEAST_FRAME_PIXELS {
            return Err(Blindness::TooSmall(now.0, now.1));
        }
        if let Some(before) = self.mapping().map(|mapping| mapping.frame_size).filter(|&before| before != now)
        {
            return Err(Blindness::Resized { now, before });
        }
        let found = Outline::find(frame);
        let surveyed = self.outlines.len() == SURVEY_FRAMES;
        if surveyed && !first_coats && found.is_shifted_from(&self.outlines) {
            return Err(Blindness::Moved);
        }
        let outgrown = self.outlines.iter().all(|known| found.reaches_past(known));
        self.outgrown_for = if surveyed && outgrown { self.outgrown_for + 1 } else { 0 };
        if self.outgrown_for == SURVEY_FRAMES {
            // Something lay across the bed while it was surveyed, and parts beyond it would go unwatched.
            *self = Self::default();
            return self.view(frame, scale, excluded, first_coats);
        }

        let surveying = first_coats || !surveyed;
        let outlines = [&self.outlines[usize::from(surveyed)..], &[found]].concat();
        let outline = Outline::common(&outlines);
        let standing = self.survey.as_ref().filter(|survey| !surveying || survey.outline.matches(&outline));
        let (outline, mapping) = match standing {
            Some(survey) => (survey.outline, survey.mapping),
            None => (outline, Mapping::new(&outline, now, scale)?),
        };
        let reference = standing.map(|survey| &survey.reference);
        let grey = mapping.rectify(frame);
        let look = Look::of(&grey, mapping.layout);
        let mut unseen = look.unseen(reference)?;

        let excluded: Vec<BedBox> = excluded.iter().map(|&area| mapping.bed_box(area)).collect();
        let mut judged = Grid::filled(mapping.layout, true);
        excluded.iter().for_each(|&area| judged.fill(area, false));
        if mapping.layout.cells().all(|cell| !judged[cell]) {
            return Err(Blindness::AllExcluded);
        }
        // A region that is mostly excluded owes its look to what was excluded.
        unseen.retain(|(_, area)| {
            let (open, all) = mapping
                .layout
                .within(*area)
                .fold((0, 0), |(open, all), cell| (open + usize::from(judged[cell]), all + 1));
            2 * open > all
        });
        if surveying && unseen.is_empty() {
            self.survey = Some(Survey { outline, mapping, reference: look.into_reference(reference) });
            self.outlines = outlines;
        }

        let mut evened = light::even(&grey);
        let hidden = unseen.iter().map(|(_, area)| area.grown(FRINGE_MM));
        for area in hidden.chain(excluded) {
            judged.fill(area, false);
            blank(&mut evened, area, mapping.bed_pixel_mm());
        }
        let unseen = unseen.into_iter().reduce(|(cause, all), (_, area)| (cause, all.union(area)));
        Ok(View { mapping, evened, judged, unseen })
    }
}

/// Paints `area` as clean powder, so that what lies there cannot sway the cells around it.
pub fn blank(evened: &mut GrayImage, area: BedBox, pixel_mm: f32) {
    let (width, height) = (evened.width() as usize, evened.height() as usize);
    let pixel = |mm: f32, size: usize| ((mm / pixel_mm).round() as usize).min(size);
    let columns = pixel(area.left, width)..pixel(area.right, width);
    for row in evened.chunks_mut(width).take(pixel(area.bottom, height)).skip(pixel(area.top, height)) {
        row[columns.clone()].fill(light::POWDER);
    }
}
