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
pub mod light;
mod outline;
mod resample;
mod shading;
mod sight;
mod view;
mod warp;

use serde::{Deserialize, Serialize};

use self::intruders::Intruders;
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
    /// The last frame's checksum and look. A live sensor's noise never repeats.
    previous: Option<(u32, Look)>,
    intruders: Intruders,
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
        let reference = standing.map(|survey| survey.reference.clone());
        let grey = rectified
            .filter(|(known, _)| *known == mapping)
            .map_or_else(|| mapping.rectify(frame), |(_, grey)| grey);
        let (view, look) =
            self.look_at((frame, grey), mapping, (reference.as_slice(), None), excluded, first_coats)?;

        if !surveying {
            self.check_position(&found)?;
        } else if view.unseen.is_none() {
            self.survey =
                Some(Survey { outline, mapping, reference: look.into_reference(reference.as_ref()) });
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

    fn look_at(
        &mut self,
        (frame, grey): (&Frame, Frame),
        mapping: Mapping,
        (references, shading): (&[Look], Option<&Shading>),
        excluded: &[Exclusion],
        first_coats: bool,
    ) -> Result<(View, Look), Blindness> {
        let (checksum, look) = rayon::join(|| crc32fast::hash(frame), || Look::of(&grey, mapping.layout));
        let previous = self.previous.replace((checksum, look.clone()));
        let unseen = look.unseen(references, previous.as_ref().map(|(_, look)| look))?;
        if previous.is_some_and(|(previous, _)| previous == checksum) {
            return Err(unseen.into_iter().next().map_or(Blindness::Frozen, |(cause, _)| cause));
        }
        let excluded: Vec<_> = excluded.iter().map(|each| each.on(&mapping)).collect();
        // A corner that is always black must not turn this check off.
        let is_seen_whole =
            unseen.iter().all(|(_, area)| excluded.iter().any(|zone| zone.contains(area.centre())));
        let (intruder, view) = rayon::join(
            || {
                is_seen_whole
                    .then(|| self.intruders.check(&grey, mapping.layout, &excluded, first_coats))
                    .transpose()
            },
            || {
                let mut grey = grey.clone();
                shading.into_iter().for_each(|shading| shading.remove(&mut grey));
                View::new(&grey, mapping, excluded.clone(), unseen)
            },
        );
        Ok((intruder.and(view)?, look))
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
        let reference = survey.as_ref().map(|survey| survey.reference.clone());
        check_half_is_seen(frame, mapping, reference.as_slice())?;
        survey.map_or(Ok(()), |_| bed.check_position(&found))
    }

    /// A post-exposure frame, which teaches nothing about the bed. One from another camera is surveyed alone.
    pub fn view_exposure(
        (known, shading): (Option<Mapping>, Option<&Shading>),
        frame: &Frame,
        scale: Scale,
        excluded: &[Exclusion],
    ) -> Result<View, Blindness> {
        let mapping = match known.filter(|mapping| mapping.frame_size == frame.dimensions()) {
            Some(mapping) => mapping,
            None => {
                Self::default().check_size(frame)?;
                Mapping::new(&Outline::find(frame), frame.dimensions(), scale)?
            }
        };
        let mut grey = mapping.rectify(frame);
        shading.filter(|_| known == Some(mapping)).into_iter().for_each(|shading| shading.remove(&mut grey));
        let mut unseen = Look::of(&grey, mapping.layout).unseen(&[], None)?;
        // A large melted part may well be white all over.
        unseen.retain(|(cause, _)| *cause != Blindness::Glare);
        View::new(&grey, mapping, excluded.iter().map(|each| each.on(&mapping)).collect(), unseen)
    }

    fn check_size(&mut self, frame: &Frame) -> Result<(), Blindness> {
        let now = frame.dimensions();
        if now.0.min(now.1) < LEAST_FRAME_PIXELS {
            return Err(Blindness::TooSmall(now.0, now.1));
        }
        match self.mapping().map(|mapping| mapping.frame_size).filter(|&before| before != now) {
            // One picture alone, perhaps a stray preview, does not fix the size.
            Some(_) if self.outlines.len() == 1 => *self = Self::default(),
            Some(before) => return Err(Blindness::Resized { now, before }),
            None => {}
        }
        Ok(())
    }

    fn check_position(&mut self, found: &Outline) -> Result<(), Blindness> {
        let in_place = self.outlines.iter().any(|known| found.matches(known));
        self.moved = !in_place && (self.moved || found.is_shifted_from(&self.outlines));
        if self.moved { Err(Blindness::Moved) } else { Ok(()) }
    }
}

fn check_half_is_seen(frame: &Frame, mapping: Mapping, references: &[Look]) -> Result<(), Blindness> {
    let mut unseen = Look::of(&mapping.rectify(frame), mapping.layout).unseen(references, None)?;
    let unseen_cells: usize = unseen.iter().map(|&(_, area)| mapping.layout.within(area).count()).sum();
    if 2 * unseen_cells < mapping.layout.cells().len() { Ok(()) } else { Err(unseen.swap_remove(0).0) }
}
