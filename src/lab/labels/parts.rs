//! Labels that say, layer by layer, whether a part is deformed.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::Photo;
use crate::{camera::folder::Recording, geometry::FrameBox};

/// The deformation paper's early-onset set ends after this many deformed layers.
const EARLY_LAYERS: u32 = 14;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Part {
    name: String,
    r#box: FrameBox,
    /// First and last layers.
    #[serde(default)]
    healthy: Vec<(u32, u32)>,
    #[serde(default)]
    deformed: Vec<(u32, u32)>,
}

pub struct LabelledLayer {
    pub photo: Photo,
    pub layer: u32,
    pub parts: Vec<LabelledPart>,
}

pub struct LabelledPart {
    /// Parts are left out of training one at a time.
    pub split: String,
    pub r#box: FrameBox,
    pub deformed: bool,
    /// Healthy, or within the first few layers of its deformation.
    pub early: bool,
}

pub(super) fn in_folder(parts: &[Part], table: Option<&Path>, folder: &Photo) -> Result<Vec<LabelledLayer>> {
    let rows = match table.map(|table| folder.path.join(table)) {
        Some(path) => read_table(&path, parts).with_context(|| path.display().to_string())?,
        None => BTreeMap::new(),
    };
    let label = |part: &Part, layer: u32| {
        let holds = |spans: &[(u32, u32)]| spans.iter().any(|&(first, last)| (first..=last).contains(&layer));
        let spanned = (holds(&part.healthy) != holds(&part.deformed)).then(|| holds(&part.deformed));
        let deformed = rows.get(&(layer, part.name.clone())).copied().or(spanned)?;
        let onset = part.deformed.iter().map(|&(first, _)| first).min();
        Some(LabelledPart {
            split: format!("{}-part-{}", folder.split, part.name),
            r#box: part.r#box,
            deformed,
            early: !deformed || onset.is_some_and(|onset| layer.abs_diff(onset) < EARLY_LAYERS),
        })
    };
    let layers: Vec<LabelledLayer> = Recording::open(&folder.path)?
        .recoat_paths()
        .map(|(layer, path)| LabelledLayer {
            photo: folder.at(path.into()),
            layer,
            parts: parts.iter().filter_map(|part| label(part, layer)).collect(),
        })
        .filter(|layer| !layer.parts.is_empty())
        .collect();
    ensure!(!layers.is_empty(), "no labelled layer has a picture in {}", folder.path.display());
    Ok(layers)
}

/// Rows of layer, part and 0 or 1, under a heading.
fn read_table(path: &Path, parts: &[Part]) -> Result<BTreeMap<(u32, String), bool>> {
    let text = fs::read_to_string(path)?;
    // Spreadsheets write semicolons wherever the comma is the decimal mark.
    let delimiter = if text.contains(';') { b';' } else { b',' };
    let mut reader =
        csv::ReaderBuilder::new().delimiter(delimiter).trim(csv::Trim::All).from_reader(text.as_bytes());
    let row = |row: csv::Result<(u32, String, u8)>| {
        let (layer, name, deformed) = row?;
        ensure!(parts.iter().any(|part| part.name == name), "part {name} has no box in the label file");
        ensure!(deformed <= 1, "layer {layer}, part {name}: expected 0 or 1, not {deformed}");
        Ok(((layer, name), deformed == 1))
    };
    reader.deserialize().map(row).collect()
}
