//! Wreckage that a technician has seen and accepted (rule 14).

use serde::{Deserialize, Serialize};

use crate::{
    geometry::BedBox,
    inspect::{Defect, Findings},
};

/// Of the evidence that was accepted: this much stops the build again.
pub const AGAIN: f32 = 1.5;
/// How far accepted wreckage may seem to shift from layer to layer.
const SLACK_MM: f32 = 8.0;
/// Once a place has been seen clear for this long, what lands there is new.
const CLEAR_LAYERS: u8 = 3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Wreck {
    place: BedBox,
    area_mm2: f32,
    clear_for: u8,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Wrecks(Vec<Wreck>);

impl Wrecks {
    pub fn accept(&mut self, place: BedBox, area_mm2: f32) {
        self.0.push(Wreck { place: place.grown(SLACK_MM), area_mm2, clear_for: 0 });
    }

    pub fn add(&mut self, findings: &Findings) {
        let layout = findings.judged.layout();
        for wreck in &mut self.0 {
            if findings
                .defects
                .iter()
                .any(|defect| defect.kind.is_wreckage() && defect.place.overlaps(&wreck.place))
            {
                wreck.clear_for = 0;
            } else if layout.cell_at(wreck.place.centre()).is_some_and(|cell| findings.judged[cell]) {
                wreck.clear_for += 1;
            }
        }
        self.0.retain(|wreck| wreck.clear_for < CLEAR_LAYERS);
    }

    pub fn excuse(&self, defect: &Defect) -> bool {
        self.0.iter().any(|wreck| {
            wreck.place.contains(defect.place.centre()) && defect.area_mm2 < AGAIN * wreck.area_mm2
        })
    }
}
