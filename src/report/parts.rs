//! Each part's record, and whether it is clean.

use std::collections::BTreeMap;

use serde::Serialize;

use super::story::Story;
use crate::{geometry::BedBox, inspect::Kind, journal::PartNote};

/// A part is affected from the first of this many layers with one kind of defect, within this span.
const RECURRENCES: usize = 4;
const SPAN_LAYERS: u32 = 10;

pub struct PartStory {
    first: u32,
    last: u32,
    /// Where it was largest.
    pub place: BedBox,
    /// Each layer in which all of it was seen, with its raised area.
    pub curve: Vec<(u32, f32)>,
    most_deformation: Option<f32>,
    findings: BTreeMap<Kind, Vec<u32>>,
}

impl PartStory {
    pub fn new(layer: u32, place: BedBox) -> Self {
        Self {
            first: layer,
            last: layer,
            place,
            curve: Vec::new(),
            most_deformation: None,
            findings: BTreeMap::new(),
        }
    }

    /// In warm-up the plate shows through, and passes for defects.
    pub fn add(&mut self, layer: u32, note: PartNote, is_warmup: bool) {
        (self.first, self.last) = (self.first.min(layer), self.last.max(layer));
        let size = |place: BedBox| place.width() * place.height();
        if size(note.place) > size(self.place) && !note.kinds.iter().any(|kind| kind.is_wreckage()) {
            self.place = note.place;
        }
        self.curve
            .extend(note.raised_mm2.map(|raised_mm2| (layer, if is_warmup { 0.0 } else { raised_mm2 })));
        if !is_warmup {
            self.most_deformation =
                self.most_deformation.into_iter().chain(note.deformation).reduce(f32::max);
            note.kinds.into_iter().for_each(|kind| self.findings.entry(kind).or_default().push(layer));
        }
    }

    /// A part that a short feed has left bare can pass for torn, but only for a few layers.
    pub fn stayed_torn(&self) -> bool {
        self.findings.get(&Kind::PartDamage).is_some_and(|layers| layers.len() >= SPAN_LAYERS as usize)
    }

    fn recurs_from(&self) -> Option<u32> {
        let start = |layers: &Vec<u32>| {
            Some(
                layers
                    .windows(RECURRENCES)
                    .find(|run| run[0].abs_diff(run[RECURRENCES - 1]) < SPAN_LAYERS)?[0],
            )
        };
        self.findings.values().filter_map(start).min()
    }
}

/// The gravest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Standing {
    #[serde(rename = "failed")]
    Failed,
    #[serde(rename = "affected")]
    Affected,
    #[serde(rename = "single findings")]
    SingleFindings,
    #[serde(rename = "clean where seen")]
    CleanWhereSeen,
    #[serde(rename = "clean")]
    Clean,
}

/// A row of the table of parts.
#[derive(Serialize)]
pub struct PartRow {
    pub part: u32,
    pub standing: Standing,
    pub from_layer: Option<u32>,
    pub from_height_mm: Option<f32>,
    pub findings: String,
    pub x_mm: u16,
    pub y_mm: u16,
    pub first_layer: u32,
    pub last_layer: u32,
    pub layers_not_seen: u32,
    pub most_raised_mm2: f32,
    pub most_deformation: Option<f32>,
}

pub fn rows(story: &Story) -> Vec<PartRow> {
    let mut failed_since = BTreeMap::new();
    for stop in &story.stops {
        stop.reason
            .part
            .into_iter()
            .for_each(|part| _ = failed_since.entry(part).or_insert(stop.reason.since.unwrap_or(stop.layer)));
    }
    story.tears.iter().for_each(|(&part, tear)| _ = failed_since.entry(part).or_insert(tear.layer));
    let runs = || {
        story
            .unseen
            .chunk_by(|a, b| a.last.saturating_add(1) == b.first)
            .map(|run| (run[0].first, run[run.len() - 1].last))
    };
    let blind_from: BTreeMap<u32, u32> =
        runs().map(|(first, last)| (last.saturating_add(1), first)).collect();
    let blind_to: BTreeMap<u32, u32> = runs().map(|(first, last)| (first.saturating_sub(1), last)).collect();
    let has_exposures = story.has_exposures();
    let row = |(&id, part): (&u32, &PartStory)| {
        // A blind layer lists no parts, so this one may have stood in those before its first and after its last.
        let (first, last) = (
            blind_from.get(&part.first).unwrap_or(&part.first),
            blind_to.get(&part.last).unwrap_or(&part.last),
        );
        let layers_not_seen = (last - first).saturating_add(1).saturating_sub(part.curve.len() as u32);
        let (standing, from_layer) =
            match (failed_since.get(&id), part.recurs_from(), part.findings.values().flatten().min()) {
                (Some(&since), recurs, _) => {
                    (Standing::Failed, Some(recurs.map_or(since, |from| from.min(since))))
                }
                (None, Some(from), _) => (Standing::Affected, Some(from)),
                (None, None, Some(&first)) => (Standing::SingleFindings, Some(first)),
                (None, None, None) => {
                    // With no exposures, a part that has stopped showing may have gone on under the powder.
                    let may_be_unseen =
                        !has_exposures && story.unseen.last().is_some_and(|last| last.first > part.last);
                    (
                        if layers_not_seen > 0 || may_be_unseen {
                            Standing::CleanWhereSeen
                        } else {
                            Standing::Clean
                        },
                        None,
                    )
                }
            };
        let finding = |(kind, layers): (&Kind, &Vec<u32>)| match layers.len() {
            1 => format!("{kind} in layer {}", layers[0]),
            count => format!("{kind} in {count} layers from {}", layers[0]),
        };
        let (x_mm, y_mm) = part.place.centre_on(story.plate.unwrap_or_default());
        PartRow {
            part: id,
            standing,
            from_layer,
            from_height_mm: from_layer.and_then(|layer| story.height_mm(layer)),
            findings: part.findings.iter().map(finding).collect::<Vec<_>>().join("; "),
            x_mm,
            y_mm,
            first_layer: part.first,
            last_layer: part.last,
            layers_not_seen,
            most_raised_mm2: part.curve.iter().map(|point| point.1).fold(0.0, f32::max),
            most_deformation: part.most_deformation,
        }
    };
    let mut rows: Vec<PartRow> = story.parts.iter().map(row).collect();
    rows.sort_by_key(|row| (row.standing, row.from_layer, row.part));
    rows
}
