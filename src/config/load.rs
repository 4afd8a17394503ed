//! From the configuration's file, and the calibration beside it, to the monitor's settings.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};

use super::{
    Config, Limits, Settings, Slicing,
    mistake::{Located, fix_name},
};
use crate::{
    bed::{Exclusion, Ruler},
    calibration::{Calibration, Plate},
    camera::Frame,
    net::Nets,
};

impl Config {
    pub fn parse(text: &str) -> Result<Self> {
        let config: Self = toml::from_str(text).map_err(|error| Located::of_syntax(text, &error))?;
        config.check().map_err(|mistake| Located::of_value(text, mistake))?;
        Ok(Self { text: text.into(), ..config })
    }

    pub fn read(path: &Path) -> Result<Self> {
        let text = fs::read_to_string(path)
            .with_context(|| format!("cannot read {} as UTF-8 text", path.display()))?;
        Self::parse(&text).with_context(|| path.display().to_string())
    }

    pub fn calibration_path(path: &Path) -> PathBuf {
        path.with_file_name("calibration.json")
    }

    /// Takes up the calibration that lies beside the file at `path`, if there is one.
    pub fn calibrated(self, path: &Path) -> Result<Self> {
        let path = Self::calibration_path(path);
        let Some(calibration) = path.try_exists()?.then(|| Calibration::read(&path)).transpose()? else {
            return Ok(self);
        };
        self.check_fits(&calibration).with_context(|| path.display().to_string())?;
        Ok(Self { calibration: Some(calibration), ..self })
    }

    pub fn check_fits(&self, calibration: &Calibration) -> Result<()> {
        let sizes: Vec<_> =
            self.cameras.iter().map(|camera| (camera.crop().width, camera.crop().height)).collect();
        let setups = [
            (calibration.plate, calibration.join, &calibration.sizes),
            (self.plate(), self.bed.join, &sizes),
        ];
        let [made_for, given] = setups.map(|(Plate { width_mm, depth_mm, front }, join, sizes)| {
            let sizes: Vec<_> = sizes.iter().map(|(width, height)| format!("{width}x{height}")).collect();
            let sizes = sizes.join(&format!(" and ({join:?}) "));
            format!("a bed of {width_mm} x {depth_mm} mm, its front at the {front:?} of {sizes} pixels")
                .to_lowercase()
        });
        ensure!(
            made_for == given,
            "the calibration is for {made_for}, but the configuration has {given}: mend that, or calibrate again"
        );
        Ok(())
    }

    pub fn settings(&self, nets: &Nets) -> Result<Settings> {
        let slicing = Slicing {
            layer_um: self.bed.layer_um.unwrap_or(Slicing::DEFAULT.layer_um),
            overhang_degrees: self.bed.overhang_degrees.unwrap_or(Slicing::DEFAULT.overhang_degrees),
        };
        let mut settings = Settings {
            ruler: Ruler::BedWidthMm(self.bed.width_mm),
            excluded: self.zones.iter().cloned().map(Exclusion::OnPlate).collect(),
            slicing,
            limits: self.limits.clone(),
            ..Settings::default()
        };
        self.calibration.iter().try_for_each(|calibration| calibration.apply_to(&mut settings, nets))?;
        Ok(settings)
    }

    /// Two cameras' pictures as one frame. A calibration joins and turns the bed itself.
    pub fn joined(&self, first: Frame, second: Frame) -> Frame {
        if self.calibration.is_some() {
            self.bed.join.abut(&first, &second)
        } else {
            self.bed.join.join(&first, second)
        }
    }

    pub fn upright(&self, frame: Frame) -> Frame {
        if self.calibration.is_some() { frame } else { self.bed.front.turn_down(frame) }
    }
}

impl Limits {
    /// Each change is `KEY=VALUE`.
    pub fn changed(&self, changes: &[String]) -> Result<Self> {
        let mut limits = serde_json::to_value(self)?;
        for change in changes {
            let (key, value) =
                change.split_once('=').with_context(|| format!("expected KEY=VALUE, not {change}"))?;
            limits[key.trim().trim_start_matches("limits.")] =
                value.parse().unwrap_or_else(|_| value.trim().into());
        }
        let limits: Self =
            serde_json::from_value(limits).map_err(|error| match fix_name(&error.to_string(), "") {
                Some(fix) => anyhow!("{error}; likely fix: {fix}"),
                None => error.into(),
            })?;
        Ok(limits.check().map(|()| limits)?)
    }
}
