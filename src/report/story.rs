//! All that a report needs of a build, gathered in one pass over its records.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;

use super::{
    charts::Heat,
    events::Event,
    parts::PartStory,
    unseen::{self, Stretch},
};
use crate::{
    bed::Mapping,
    geometry::BedBox,
    guard::Mode,
    inspect::Kind,
    journal::{BuildFolder, DefectNote, Entry, Layer, Line, Loss, Setup},
    policy::{Action, Reason},
};

pub struct Row {
    pub utc: Option<Timestamp>,
    pub mode: Option<Mode>,
    /// Without its cells and its parts.
    pub layer: Layer,
    pub parts: Vec<(u32, BedBox)>,
    /// The next record is another recoat of the same layer.
    pub is_replaced: bool,
}

pub struct StopNote {
    /// Of the last layer before it, if there was one.
    pub row: Option<usize>,
    pub layer: u32,
    pub reason: Reason,
    pub is_unarmed: bool,
}

#[derive(Clone, Copy)]
pub struct Tear {
    pub row: usize,
    pub layer: u32,
    pub place: BedBox,
}

pub struct Story {
    pub build: BuildFolder,
    pub job: Option<String>,
    /// Each that differs from the one before.
    pub setups: Vec<Setup>,
    pub rows: Vec<Row>,
    pub stops: Vec<StopNote>,
    pub events: Vec<Event>,
    pub parts: BTreeMap<u32, PartStory>,
    /// By part, the first severe damage of each that stayed torn.
    pub tears: BTreeMap<u32, Tear>,
    pub heat: Heat,
    /// By their rows: the file, and where the bed lies in it.
    pub frames: BTreeMap<usize, (String, Option<Mapping>)>,
    pub losses: BTreeMap<Loss, u64>,
    pub damaged_records: u64,
    pub missed_layers: u32,
    pub unseen: Vec<Stretch>,
    pub plate: Option<BedBox>,
    /// How many rows there were at each start.
    starts: Vec<usize>,
    mode: Option<Mode>,
}

impl Story {
    pub fn read(build: &BuildFolder) -> Result<Self> {
        let mut story = Self {
            build: build.clone(),
            job: None,
            setups: Vec::new(),
            rows: Vec::new(),
            stops: Vec::new(),
            events: Vec::new(),
            parts: BTreeMap::new(),
            tears: BTreeMap::new(),
            heat: Heat::default(),
            frames: BTreeMap::new(),
            losses: BTreeMap::new(),
            damaged_records: 0,
            missed_layers: 0,
            unseen: Vec::new(),
            plate: None,
            starts: Vec::new(),
            mode: None,
        };
        let mut lines = build.lines()?;
        lines.by_ref().try_for_each(|line| line.map(|line| story.add(line)))?;
        story.damaged_records = lines.damaged;
        story.settle_last_row();
        story.tears.retain(|part, _| story.parts.get(part).is_some_and(PartStory::stayed_torn));
        story.unseen = unseen::stretches(&story);
        Ok(story)
    }

    fn add(&mut self, line: Line) {
        self.events.extend(Event::of(&line, self));
        match line.entry {
            Entry::Setup(setup) => {
                self.mode = setup.mode;
                self.starts.push(self.rows.len());
                if self.setups.last() != Some(&*setup) {
                    self.setups.push(*setup);
                }
            }
            Entry::Job(name) => self.job = Some(name),
            Entry::Mode(mode) => self.mode = Some(mode),
            Entry::Layer(layer) => self.add_layer(line.utc, *layer),
            Entry::Frame { layer, file, mapping } => {
                let mut recent = (0..self.rows.len()).rev().take(20);
                if let Some(row) =
                    recent.find(|row| self.rows[*row].layer.number == layer && !self.frames.contains_key(row))
                {
                    self.frames.insert(row, (file, mapping.map(|mapping| *mapping)));
                }
            }
            Entry::Stopped { layer, reason, .. } => self.add_stop(layer, reason, false),
            Entry::Missed(_) => self.missed_layers += 1,
            Entry::Lost { what, count } => *self.losses.entry(what).or_default() += count,
            _ => {}
        }
    }

    fn add_layer(&mut self, utc: Option<Timestamp>, mut layer: Layer) {
        if let Some(last) = self.rows.last_mut() {
            last.is_replaced = last.layer.number == layer.number;
        }
        self.settle_last_row();
        (layer.packed, self.plate) = (None, layer.plate.or(self.plate));
        let stop = layer
            .actions
            .contains(&Action::Stop)
            .then(|| (layer.number, layer.reason.clone(), layer.circumstances.is_unarmed));
        self.rows.push(Row { utc, mode: self.mode, layer, parts: Vec::new(), is_replaced: false });
        stop.into_iter().for_each(|(layer, reason, is_unarmed)| self.add_stop(layer, reason, is_unarmed));
    }

    /// The guard's record of a stop and the layer's own may come in either order. One that is only observed comes
    /// again with every layer.
    fn add_stop(&mut self, layer: u32, reason: Reason, is_unarmed: bool) {
        let row = self.rows.len().checked_sub(1);
        match self.stops.last_mut() {
            Some(last) if last.layer == layer && last.reason == reason => {
                last.is_unarmed &= is_unarmed;
                last.row = row.filter(|&row| self.rows[row].layer.number == layer).or(last.row);
            }
            Some(last)
                if is_unarmed
                    && last.is_unarmed
                    && (last.reason.part, last.reason.since) == (reason.part, reason.since) => {}
            _ => self.stops.push(StopNote { row, layer, reason, is_unarmed }),
        }
    }

    /// Only a layer's last recoat is melted, so only that one tells on the parts.
    fn settle_last_row(&mut self) {
        let limits = self.setups.last().map(|setup| setup.limits.clone()).unwrap_or_default();
        let row = self.rows.len().saturating_sub(1);
        let Some(Row { layer, parts, is_replaced, .. }) = self.rows.last_mut() else { return };
        let notes = std::mem::take(&mut layer.parts);
        *parts = notes.iter().map(|part| (part.id, part.place)).collect();
        if *is_replaced {
            return;
        }
        let is_warmup = limits.is_warmup(layer.number);
        // With no exposure to say otherwise, metal that shows in warm-up is the plate.
        for note in notes.into_iter().filter(|_| !is_warmup || layer.mask_layer.is_some()) {
            self.parts.entry(note.id).or_insert_with(|| PartStory::new(layer.number, note.place)).add(
                layer.number,
                note,
                is_warmup,
            );
        }
        let is_tear = |defect: &&DefectNote| {
            defect.kind == Kind::PartDamage && defect.area_mm2 * defect.score >= limits.severe_mm2
        };
        for defect in layer.defects.iter().filter(is_tear) {
            let tear = Tear { row, layer: layer.number, place: defect.place };
            defect.part.into_iter().for_each(|part| _ = self.tears.entry(part).or_insert(tear));
        }
        if let Some(plate) = layer.plate.filter(|_| !is_warmup) {
            self.heat.add(plate, layer.defects.iter().map(|defect| defect.place));
        }
    }

    /// Each layer once, by its last recoat.
    pub fn layers(&self) -> impl Iterator<Item = &Layer> {
        self.rows.iter().filter(|row| !row.is_replaced).map(|row| &row.layer)
    }

    /// The lowest layer number and the highest.
    pub fn span(&self) -> (u32, u32) {
        let numbers = || self.layers().map(|layer| layer.number);
        (numbers().min().unwrap_or(0), numbers().max().unwrap_or(0))
    }

    pub fn height_mm(&self, layer: u32) -> Option<f32> {
        Some((layer as f32 * self.setups.last()?.layer_um / 10.0).round() / 100.0)
    }

    /// The first part that was torn after this row, in a build that went on.
    pub fn tear_after(&self, row: Option<usize>) -> Option<(u32, Tear)> {
        self.tears
            .iter()
            .map(|(&part, &tear)| (part, tear))
            .filter(|(_, tear)| Some(tear.row) > row)
            .min_by_key(|(_, tear)| tear.row)
    }

    pub fn has_exposures(&self) -> bool {
        self.layers().any(|layer| layer.mask_layer.is_some())
    }

    pub fn outages(&self) -> u32 {
        self.starts.iter().filter(|rows| (1..self.rows.len()).contains(rows)).count() as u32
    }

    pub fn began(&self) -> &str {
        self.events.first().map_or("", |event| &event.time)
    }

    pub fn name(&self) -> String {
        self.job
            .clone()
            .or(self.build.number().map(|number| format!("Build {number}")))
            .unwrap_or("Unnamed build".into())
    }
}

pub fn time(utc: Option<Timestamp>) -> String {
    utc.map_or("clock not set".into(), |utc| utc.strftime("%F %T UTC").to_string())
}
