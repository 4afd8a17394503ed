//! A build as three CSV files: its layers, its parts and its events.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use serde::Serialize;

use super::{
    events::Event,
    parts,
    story::{Row, Story},
};
use crate::{guard::Mode, policy::State, text::cell};

#[derive(Serialize)]
struct LayerRow {
    job: String,
    layer: u32,
    height_mm: Option<f32>,
    utc: Option<String>,
    mode: Option<Mode>,
    state: State,
    reason: String,
    part: Option<u32>,
    x_mm: Option<u16>,
    y_mm: Option<u16>,
    seen_whole: bool,
    recoated_again: bool,
    edge_percent: Option<u32>,
    parts: usize,
    defects: usize,
    gravest_defect: Option<String>,
    defects_mm2: u32,
    waited_ms: u32,
    judged_ms: u32,
}

pub fn write_tables(story: &Story, folder: &Path) -> Result<()> {
    let layer_row = |Row { utc, mode, layer, parts, is_replaced }: &Row| {
        let (x_mm, y_mm) =
            layer.reason.place.zip(layer.plate).map(|(place, plate)| place.centre_on(plate)).unzip();
        LayerRow {
            job: cell(&story.name()),
            layer: layer.number,
            height_mm: story.height_mm(layer.number),
            utc: utc.map(|utc| utc.strftime("%F %T").to_string()),
            mode: *mode,
            state: layer.state,
            reason: cell(&layer.reason.on(layer.plate).to_string()),
            part: layer.reason.part,
            x_mm,
            y_mm,
            seen_whole: layer.unseen.is_none(),
            recoated_again: *is_replaced,
            edge_percent: layer.was_judged().then_some((100.0 * layer.severity).round() as u32),
            parts: parts.len(),
            defects: layer.defects.len(),
            gravest_defect: layer.defects.first().map(|defect| defect.kind.to_string()),
            defects_mm2: layer.defects.iter().map(|defect| defect.area_mm2).sum::<f32>().round() as u32,
            waited_ms: layer.circumstances.waited_ms,
            judged_ms: layer.circumstances.judged_ms,
        }
    };
    let event_row = |event: &Event| Event {
        time: event.time.clone(),
        who: cell(&event.who),
        detail: cell(&event.detail),
        ..*event
    };
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    write(&folder.join("layers.csv"), story.rows.iter().map(layer_row))?;
    write(&folder.join("parts.csv"), parts::rows(story))?;
    write(&folder.join("events.csv"), story.events.iter().map(event_row))
}

fn write(path: &Path, rows: impl IntoIterator<Item = impl Serialize>) -> Result<()> {
    // Without the byte-order mark, Excel misreads every letter beyond ASCII.
    let mut table = csv::Writer::from_writer(Vec::from("\u{feff}"));
    rows.into_iter().try_for_each(|row| table.serialize(row))?;
    fs::write(path, table.into_inner()?).with_context(|| format!("cannot write {}", path.display()))
}
