//! A bed that was measured once, in place of one that is surveyed anew for each build.

use serde::{Deserialize, Serialize};

use super::{Bed, Blindness, Exclusion, Landmarks, Look, Mapping, Shading, View};
use crate::camera::Frame;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibrated {
    pub mapping: Mapping,
    /// Of clean coats, from each recoat direction.
    pub references: Vec<Look>,
    pub shading: Shading,
    pub landmarks: Vec<Landmarks>,
}

impl Calibrated {
    fn check_size(&self, frame: &Frame) -> Result<(), Blindness> {
        let (now, before) = (frame.dimensions(), self.mapping.frame_size);
        if now == before { Ok(()) } else { Err(Blindness::Resized { now, before }) }
    }

    fn check_position(&self, frame: &Frame) -> Result<(), Blindness> {
        if self.landmarks.iter().any(|marks| marks.have_moved(frame)) {
            Err(Blindness::Moved)
        } else {
            Ok(())
        }
    }

    /// A bare plate may be far darker than powder.
    fn references(&self, bed: &Bed) -> &[Look] {
        if bed.is_coated { &self.references } else { &[] }
    }

    /// As `Bed::view`.
    pub fn view(
        &self,
        bed: &mut Bed,
        frame: &Frame,
        excluded: &[Exclusion],
        first_coats: bool,
    ) -> Result<View, Blindness> {
        self.check_size(frame)?;
        bed.is_coated = !first_coats;
        let (view, _) = bed.look_at(
            (frame, self.mapping.rectify(frame)),
            self.mapping,
            (self.references(bed), Some(&self.shading)),
            excluded,
            first_coats,
        )?;
        // Whatever hides a part of the bed may hide the landmarks too.
        if view.unseen.is_none() {
            self.check_position(frame)?;
        }
        Ok(view)
    }

    /// As `Bed::check_sight`.
    pub fn check_sight(&self, bed: &Bed, frame: &Frame) -> Result<(), Blindness> {
        self.check_size(frame)?;
        super::check_half_is_seen(frame, self.mapping, self.references(bed))?;
        self.check_position(frame)
    }
}
