//! What is measured once, when a machine is set up: where the plate lies in each picture, and how a clean coat looks.

mod corners;
mod dots;
mod fit;
mod fixed;
mod measure;
mod picture;
mod quality;
pub mod sheet;

use std::{fs, path::Path, sync::Arc};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

pub use self::{
    corners::Corners,
    measure::{CameraPictures, MOST_CLEAN_PICTURES, Plate},
};
use crate::{
    bed::{CELL_PIXELS, Calibrated, Exclusion},
    camera::Join,
    checkup::Check,
    config::Settings,
    geometry::Zone,
    net::Nets,
    stored::{self, Versioned},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    pub plate: Plate,
    pub join: Join,
    /// Of each camera's picture, in the configuration's order.
    pub sizes: Vec<(u32, u32)>,
    pub bed: Calibrated,
    /// What looked like a defect on a clean coat.
    pub fixed: Vec<Zone>,
    pub checks: Vec<Check>,
}

impl Calibration {
    pub fn read(path: &Path) -> Result<Self> {
        let parsed = fs::read(path).map_err(Into::into).and_then(|json| Versioned::parse(&json));
        parsed.with_context(|| format!("cannot use the calibration {}", path.display()))
    }

    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(&Versioned::of(self)).expect("a calibration is plain data")
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        stored::replace(path, &self.to_json()).with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn apply_to(&self, settings: &mut Settings, nets: &Nets) -> Result<()> {
        ensure!(
            self.bed.mapping.layout.cell_mm == nets.pixel_mm * CELL_PIXELS as f32,
            "the calibration was made for models of another scale: run `layerguard calibrate` again"
        );
        settings.calibrated = Some(Arc::new(self.bed.clone()));
        settings.excluded.extend(self.fixed.iter().cloned().map(Exclusion::OnPlate));
        Ok(())
    }
}
