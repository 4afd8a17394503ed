//! Frames to one metric, evenly lit picture of the bed, and whether it can be judged.
//!
//! Unless it is calibrated, the bed is surveyed in the first few frames that can be judged, and for as long as the plate may show through.
//! Then it stays fixed, unless frames keep showing powder beyond it: a baseline that adapted would absorb a slowly
//! sooting window.

mod blindness;
mod calibrated;
mod eye;
mod intruders;
mod landmarks;
mod lately;
pub mod light;
mod outline;
mod resample;
mod shading;
mod sight;
mod view;
mod warp;

use std::slice;

use serde::{Deserialize, Serialize};

use self::lately::{Known, Lately};
pub use self::{
    blindness::Blindness,
    calibrated::Calibrated,
    eye::{Eye, Lens, Sightline, Sightlines},
    landmarks::Landmarks,
    outline::Outline,
    resample::{Mapping, SIDE_LIMITS_MM, resize},
    shading::Shading,
    sight::Look,
    view::{Exclusion, View, blank},
    warp::warp,
};
use crate::camera::Frame;

/// The side of the square of bed pixels for which SmallNet gives one answer.
pub const CELL_PIXELS: usize = 8;
/// Two of each recoat direction.
const SURVEY_FRAMES: usize = 4;
const LEAST_FRAME_PIXELS: u32 = 64;

/// What gives the bed its size.
#[derive(Clone, Copy, Debug)]
pub enum Ruler {
    /// Of the camera's frame.
    PixelMm(f32),
    BedWidthMm(f32),
}

impl From<Option<f32>> for Ruler {
    /// A bed whose pixel size is not given is taken to have the commonest width.
    fn from(pixel_mm: Option<f32>) -> Self {
        pixel_mm.map_or(Self::BedWidthMm(250.0), Self::PixelMm)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Scale {
    pub ruler: Ruler,
    /// Millimetres a pixel that the model was trained at.
    pub bed_pixel_mm: f32,
}

/// What is known of the bed so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bed {
    /// From the survey's last frames.
    outlines: Vec<Outline>,
    survey: Option<Survey>,
    /// How many frames in a row have shown more powder than the survey did.
    outgrown_for: usize,
    /// Holds until the bed is seen where it was.
    moved: bool,
    #[serde(flatten)]
    lately: Lately,
    /// For a calibrated bed: whether the first coats are over.
    #[serde(default)]
    is_coated: bool,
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
        excluded: &[Exclusion],
        first_coats: bool,
    ) -> Result<View, Blindness> {
        self.check_size(frame)?;
        // The bed is nearly always where it was, so that need not wait for the search.
        let (found, rectified) = rayon::join(
            || Outline::find(frame),
            || self.mapping().map(|mapping| (mapping, mapping.rectify(frame))),
        );
        let surveying = first_coats || self.outlines.len() < SURVEY_FRAMES;
        let outlines =
            [&self.outlines[self.outlines.len().saturating_sub(SURVEY_FRAMES - 1)..], &[found]].concat();
        let outline = Outline::common(&outlines);
        let standing = self.survey.as_ref().filter(|survey| !surveying || survey.outline.matches(&outline));
        let (outline, mapping) = match standing {
            Some(survey) => (survey.outline, survey.mapping),
            None => (outline, Mapping::new(&outline, frame.dimensions(), scale)?),
        };
        let reference = standing.map(|survey| &survey.reference);
        let grey = rectified
            .filter(|(known, _)| *known == mapping)
            .map_or_else(|| mapping.rectify(frame), |(_, grey)| grey);
        let known = Known { mapping, references: reference.map_or(&[], slice::from_ref), shading: None };
        let (view, look) = self.lately.look_at(frame, grey, known, excluded, first_coats)?;

        if !surveying {
            self.check_position(&found)?;
        } else if view.unseen.is_none() {
            self.survey = Some(Survey { outline, mapping, reference: look.into_reference(reference) });
            self.outlines = outlines;
        }
        let outgrown = !surveying
            && view.unseen.is_none()
            && self.outlines.iter().all(|known| found.reaches_past(known));
        self.outgrown_for = if outgrown { self.outgrown_for + 1 } else { 0 };
        if self.outgrown_for == SURVEY_FRAMES {
            // Something lay across the bed while it was surveyed, and parts beyond it would go unwatched.
            *self = Self::default();
            return self.view(frame, scale, excluded, first_coats);
        }
        Ok(view)
    }

    /// A picture by itself that is known to show a fresh layer, perhaps over a glinting plate.
    pub fn view_known(frame: &Frame, scale: Scale) -> Result<View, Blindness> {
        Self::default().view(frame, scale, &[], true)
    }

    /// Why the bed could not be judged if it were recoated now. Melted metal or bare plate may look like any fault of
    /// sight, and only a recoat would cover it, so half of the bed in view is enough.
    pub fn check_sight(&self, frame: &Frame, scale: Scale) -> Result<(), Blindness> {
        let (mut bed, found) = (self.clone(), Outline::find(frame));
        bed.check_size(frame)?;
        let survey = bed.survey.take().filter(|_| bed.outlines.len() >= SURVEY_FRAMES);
        let mapping = survey
            .as_ref()
            .map_or_else(|| Mapping::new(&found, frame.dimensions(), scale), |survey| Ok(survey.mapping))?;
        let references = survey.as_ref().map_or(&[][..], |survey| slice::from_ref(&survey.reference));
        Known { mapping, references, shading: None }.check_half_is_seen(frame)?;
        survey.map_or(Ok(()), |_| bed.check_position(&found))
    }

    /// A post-exposure frame, which teaches nothing about the bed. One from another camera is surveyed alone.
    pub fn view_exposure(
        &self,
        calibrated: Option<&Calibrated>,
        frame: &Frame,
        scale: Scale,
        excluded: &[Exclusion],
    ) -> Result<View, Blindness> {
        let fits = |mapping: &Mapping| mapping.frame_size == frame.dimensions();
        let mapping = match calibrated.map(|each| each.mapping).or(self.mapping()).filter(fits) {
            Some(mapping) => mapping,
            None => {
                Self::default().check_size(frame)?;
                Mapping::new(&Outline::find(frame), frame.dimensions(), scale)?
            }
        };
        let mut grey = mapping.rectify(frame);
        if let Some(calibrated) = calibrated.filter(|each| fits(&each.mapping)) {
            calibrated.shading.remove(&mut grey);
        }
        let mut unseen = Look::of(&grey, mapping.layout).unseen(&[], None)?;
        // A large melted part may well be white all over.
        unseen.retain(|(cause, _)| *cause != Blindness::Glare);
        View::new(
            light::even_exposed(&grey),
            mapping,
            excluded.iter().map(|each| each.on(&mapping)).collect(),
            unseen,
        )
    }

    fn check_size(&mut self, frame: &Frame) -> Result<(), Blindness> {
        let now = frame.dimensions();
        if now.0.min(now.1) < LEAST_FRAME_PIXELS {
            return Err(Blindness::TooSmall(now.0, now.1));
        }
        let checked = self.mapping().map_or(Ok(()), |mapping| mapping.check_size(frame));
        // One picture alone, perhaps a stray preview, does not fix the size.
        if checked.is_err() && self.outlines.len() == 1 {
            *self = Self::default();
            return Ok(());
        }
        checked
    }

    fn check_position(&mut self, found: &Outline) -> Result<(), Blindness> {
        let in_place = self.outlines.iter().any(|known| found.matches(known));
        self.moved = !in_place && (self.moved || found.is_shifted_from(&self.outlines));
        if self.moved { Err(Blindness::Moved) } else { Ok(()) }
    }
}
