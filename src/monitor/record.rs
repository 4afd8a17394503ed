//! A verdict as other programs read it: in the frame's pixels, one JSON object a layer.

use serde::{Serialize, Serializer};

use super::Verdict;
use crate::{
    geometry::FrameBox,
    inspect::Kind,
    policy::{Action, State},
};

#[derive(Debug, Serialize)]
pub struct Record {
    pub layer: u32,
    pub state: State,
    pub reason: String,
    pub place: Option<FrameBox>,
    pub defects: Vec<DefectRecord>,
    pub parts: Vec<PartRecord>,
    pub actions: Vec<Action>,
    pub mask_layer: Option<u32>,
}

#[derive(Debug, Serialize)]
pub struct DefectRecord {
    pub kind: Kind,
    #[serde(serialize_with = "rounded")]
    pub score: f32,
    #[serde(serialize_with = "rounded")]
    pub area_mm2: f32,
    pub r#box: FrameBox,
    /// The part that it lies on, if any.
    pub part: Option<u32>,
}

#[derive(Debug, Serialize)]
pub struct PartRecord {
    pub id: u32,
    pub r#box: FrameBox,
    /// `None` where the part could not be seen.
    #[serde(serialize_with = "rounded")]
    pub deformation: Option<f32>,
}

fn rounded<S: Serializer>(value: &(impl Into<Option<f32>> + Copy), serializer: S) -> Result<S::Ok, S::Error> {
    (*value).into().map(|value| (f64::from(value) * 1000.0).round() / 1000.0).serialize(serializer)
}

impl Record {
    /// Boxes that were asked about are listed first, numbered on from the parts that were found.
    pub fn new(verdict: &Verdict) -> Self {
        let Verdict { layer, decision, findings, asked, mask_layer, mapping, .. } = verdict;
        let first_free_id = findings.parts.last().map_or(1, |part| part.id + 1);
        let asked = asked.iter().zip(first_free_id..).map(|(&(r#box, deformation), id)| PartRecord {
            id,
            r#box,
            deformation,
        });
        let mut record = Self {
            layer: *layer,
            state: decision.state,
            reason: decision.reason.to_string(),
            place: None,
            defects: Vec::new(),
            parts: asked.collect(),
            actions: decision.actions.to_vec(),
            mask_layer: *mask_layer,
        };
        if let Some(in_frame) = mapping.map(|mapping| mapping.frame_boxes()) {
            record.place = decision.reason.place.map(&in_frame);
            record.defects.extend(findings.defects.iter().map(|defect| DefectRecord {
                kind: defect.kind,
                score: defect.score,
                area_mm2: defect.area_mm2,
                r#box: in_frame(defect.place),
                part: findings.part_at(defect.place),
            }));
            record.parts.extend(findings.parts.iter().map(|part| PartRecord {
                id: part.id,
                r#box: in_frame(part.place),
                deformation: part.deformation,
            }));
        }
        record
    }
}
