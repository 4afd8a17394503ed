//! Label files for real pictures. `docs/labels.md` describes the format.

mod areas;
mod masks;
mod parts;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

pub use self::{
    areas::LabelledBed,
    masks::LabelledExposure,
    parts::{LabelledLayer, LabelledPart},
};
use crate::{
    bed::{Bed, Scale, View},
    camera::{Frame, file::read_frame},
};

/// The scale that the nets are trained at: three pixels across the narrowest raised edge.
pub const PIXEL_MM: f32 = 1.0 / 3.0;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LabelFile {
    #[serde(rename = "about")]
    _about: String,
    origin: String,
    split: String,
    folder: PathBuf,
    pixel_mm: Option<f32>,
    #[serde(default)]
    groups: Vec<areas::Group>,
    exposures: Option<masks::Exposures>,
    #[serde(default)]
    parts: Vec<parts::Part>,
    table: Option<PathBuf>,
}

/// A real picture, and where it and its labels come from.
#[derive(Clone, Debug)]
pub struct Photo {
    pub path: PathBuf,
    /// Who made the labels. Scores on labels of different origins are never pooled.
    pub origin: String,
    /// The machine, build or job: what is left out of training as a whole.
    pub split: String,
    pub pixel_mm: Option<f32>,
}

impl Photo {
    pub fn frame(&self) -> Result<Frame> {
        read_frame(&self.path).with_context(|| self.path.display().to_string())
    }

    pub fn scale(&self, bed_pixel_mm: f32) -> Scale {
        Scale { ruler: self.pixel_mm.into(), bed_pixel_mm }
    }

    /// As `inspect` sees a post-recoat picture.
    pub fn view(&self, frame: &Frame) -> Result<View> {
        let view = Bed::view_known(frame, self.scale(PIXEL_MM));
        view.with_context(|| self.path.display().to_string())
    }

    pub fn name(&self) -> String {
        self.path.file_stem().unwrap_or_default().display().to_string()
    }

    fn at(&self, path: PathBuf) -> Self {
        Self { path, ..self.clone() }
    }

    /// The pictures in this folder that `pattern` names; `*` stands for any text.
    fn matching(&self, pattern: &str) -> Result<Vec<Self>> {
        let whole = self.path.join(pattern);
        let pieces: Vec<String> = whole.to_string_lossy().split('*').map(glob::Pattern::escape).collect();
        let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        let paths = glob::glob_with(&pieces.join("*"), options)?.collect::<Result<Vec<_>, _>>()?;
        ensure!(!paths.is_empty(), "no picture at {}", whole.display());
        Ok(paths.into_iter().map(|path| self.at(path)).collect())
    }

    /// A file in this folder that belongs to `picture`, whose name without its extension replaces `{}`.
    fn companion(&self, pattern: &str, picture: &Self) -> PathBuf {
        self.path.join(pattern.replace("{}", &picture.name()))
    }
}

#[derive(Default)]
pub struct Labels {
    /// Post-recoat pictures with their defects, for SmallNet.
    pub beds: Vec<LabelledBed>,
    /// Post-exposure pictures with their parts, for the segmenter.
    pub exposures: Vec<LabelledExposure>,
    /// Post-recoat pictures with healthy and deformed parts, for the deformation net.
    pub layers: Vec<LabelledLayer>,
}

impl Labels {
    /// The folders in the `files` start from `data`.
    pub fn read(files: &[PathBuf], data: &Path) -> Result<Self> {
        let mut labels = Self::default();
        for file in files {
            labels.add(file, data).with_context(|| file.display().to_string())?;
        }
        Ok(labels)
    }

    fn add(&mut self, file: &Path, data: &Path) -> Result<()> {
        let text = fs::read_to_string(file)?;
        let LabelFile { origin, split, folder, pixel_mm, groups, exposures, parts, table, .. } =
            serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        ensure!(
            !groups.is_empty() || exposures.is_some() || !parts.is_empty(),
            "it labels nothing: expected groups, exposures or parts"
        );
        ensure!(
            !split.is_empty() && split.chars().all(|each| each.is_alphanumeric() || "-_".contains(each)),
            "the split names a folder, so it may hold only letters, digits, - and _"
        );
        let folder = Photo { path: data.join(folder), origin, split, pixel_mm };
        for group in groups {
            self.beds.extend(group.in_folder(&folder)?);
        }
        if let Some(exposures) = exposures {
            self.exposures.extend(exposures.in_folder(&folder)?);
        }
        if !parts.is_empty() {
            self.layers.extend(parts::in_folder(&parts, table.as_deref(), &folder)?);
        }
        Ok(())
    }
}
