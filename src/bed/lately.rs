//! Holds a frame against what is known of its bed, and against the frames before it.

use std::borrow::Cow;

use image::GrayImage;
use serde::{Deserialize, Serialize};

use super::{Blindness, Exclusion, Look, Mapping, Shading, View, intruders::Intruders, light};
use crate::camera::Frame;

/// From a calibration or a survey.
#[derive(Clone, Copy)]
pub struct Known<'a> {
    pub mapping: Mapping,
    pub references: &'a [Look],
    pub shading: Option<&'a Shading>,
}

impl Known<'_> {
    pub fn check_half_is_seen(&self, frame: &Frame) -> Result<(), Blindness> {
        let layout = self.mapping.layout;
        let mut unseen = Look::of(&self.mapping.rectify(frame), layout).unseen(self.references, None)?;
        let unseen_cells: usize = unseen.iter().map(|&(_, area)| layout.within(area).count()).sum();
        if 2 * unseen_cells < layout.cells().len() { Ok(()) } else { Err(unseen.swap_remove(0).0) }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lately {
    /// The last frame's checksum and look. A live sensor's noise never repeats.
    previous: Option<(u32, Look)>,
    intruders: Intruders,
}

impl Lately {
    /// `grey` is the frame's bed, seen square on.
    pub fn look_at(
        &mut self,
        frame: &Frame,
        grey: GrayImage,
        Known { mapping, references, shading }: Known,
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
        let (view, intruder) = rayon::join(
            || {
                let mut grey = Cow::Borrowed(&grey);
                shading.into_iter().for_each(|shading| shading.remove(grey.to_mut()));
                View::new(light::even(&grey), mapping, excluded.clone(), unseen)
            },
            || {
                is_seen_whole
                    .then(|| self.intruders.check(&grey, mapping.layout, &excluded, first_coats))
                    .transpose()
            },
        );
        Ok((intruder.and(view)?, look))
    }
}
