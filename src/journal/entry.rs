//! What a build's journal holds. `docs/formats.md` has the format.

use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    bed::{Blindness, Exclusion, Mapping},
    calibration::Calibration,
    checkup::Check,
    clock,
    config::{Arming, Config, Limits, Settings},
    geometry::{BedBox, Zone},
    grid::Grid,
    guard::Mode,
    inspect::{Findings, Kind, Part, raised_around},
    monitor::Verdict,
    net::Nets,
    policy::{Action, Reason, State},
    stored,
};

/// Its place in the file gives its order. Its times only inform.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    /// `None` while the box's clock has not been set.
    pub utc: Option<Timestamp>,
    pub uptime_ms: u64,
    pub entry: Entry,
}

impl From<Entry> for Line {
    fn from(entry: Entry) -> Self {
        Moment::now().of(entry)
    }
}

/// The times of a line that is written later.
#[derive(Clone, Copy)]
pub struct Moment {
    utc: Option<Timestamp>,
    uptime_ms: u64,
}

impl Moment {
    pub fn now() -> Self {
        Self { utc: clock::utc(), uptime_ms: clock::now().as_millis() as u64 }
    }

    pub fn of(self, entry: Entry) -> Line {
        Line { utc: self.utc, uptime_ms: self.uptime_ms, entry }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    /// At a build's beginning, and whenever the journal is opened again.
    Setup(Box<Setup>),
    Job(String),
    Layer(Box<Layer>),
    /// A full picture, of this layer or of one of the last few.
    Frame {
        layer: u32,
        file: String,
        mapping: Option<Box<Mapping>>,
    },
    /// These three change the evidence, so they stand in their exact order among the layers.
    Missed(Blindness),
    Accepted,
    Cancelled(Reason),
    Stopped {
        stop: u32,
        layer: u32,
        reason: Reason,
    },
    Acknowledged(Acknowledgement),
    Mode(Mode),
    Blind(Reason),
    Seeing,
    Fault(String),
    Mended(String),
    Lost {
        what: Loss,
        count: u64,
    },
    Ended,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Loss {
    /// The disk was too slow, or failed.
    Records,
    /// There was no room or no time for them.
    Pictures,
    /// Of this build, to make room for a later one.
    PrunedPictures,
    PrunedBuilds,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Witness {
    pub who: String,
    /// As the kernel says, for one who came by the socket.
    pub account: Option<String>,
    pub why: String,
}

impl Witness {
    pub fn at_the_panel() -> Self {
        Self { who: "the panel's button".into(), account: None, why: String::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Acknowledgement {
    /// `None` for one that only the mode kept from being a stop.
    pub stop: Option<u32>,
    pub layer: u32,
    pub witness: Witness,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub program: String,
    pub machine: String,
    /// `None` for a replay.
    pub mode: Option<Mode>,
    pub has_dead_man: bool,
    pub models_sha256: String,
    pub config_sha256: Option<String>,
    pub calibration_sha256: Option<String>,
    pub calibration_checks: Vec<Check>,
    pub layer_um: f32,
    pub limits: Limits,
    pub zones: Vec<Zone>,
    /// Files for the build's folder, each with its name.
    #[serde(skip)]
    pub copies: Vec<(String, Vec<u8>)>,
}

impl Setup {
    pub fn of_replay(
        machine: String,
        settings: &Settings,
        calibration: Option<&Calibration>,
        nets: &Nets,
    ) -> Self {
        let zone =
            |each: &Exclusion| if let Exclusion::OnPlate(zone) = each { Some(zone.clone()) } else { None };
        let mut setup = Self {
            program: env!("CARGO_PKG_VERSION").into(),
            machine,
            mode: None,
            has_dead_man: false,
            models_sha256: nets.sha256.clone(),
            config_sha256: None,
            calibration_sha256: None,
            calibration_checks: calibration.map(|each| each.checks.clone()).unwrap_or_default(),
            layer_um: settings.slicing.layer_um,
            limits: settings.limits.clone(),
            zones: settings.excluded.iter().filter_map(zone).collect(),
            copies: Vec::new(),
        };
        setup.calibration_sha256 = calibration.map(|each| setup.copy("calibration", "json", each.to_json()));
        setup
    }

    pub fn of_service(config: &Config, settings: &Settings, nets: &Nets) -> Self {
        let host = || nix::unistd::gethostname().unwrap_or_default().display().to_string();
        let mut setup = Self::of_replay(
            config.machine.clone().unwrap_or_else(host),
            settings,
            config.calibration.as_ref(),
            nets,
        );
        let config_sha256 = Some(setup.copy("layerguard", "toml", config.text.clone().into()));
        let mode = Some(if config.mode == Arming::Armed { Mode::Armed } else { Mode::Observe });
        Self { mode, has_dead_man: config.has_dead_man(), config_sha256, ..setup }
    }

    /// Gives its checksum, whose start is in its name.
    fn copy(&mut self, stem: &str, extension: &str, bytes: Vec<u8>) -> String {
        let sha256 = stored::sha256(&bytes);
        self.copies.push((format!("{stem}-{}.{extension}", &sha256[..12]), bytes));
        sha256
    }
}

/// What the monitor does not know of a layer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Circumstances {
    /// From the trigger to the last frame, and from there to the verdict.
    pub waited_ms: u32,
    pub judged_ms: u32,
    /// A verdict of stop did not stop the printer.
    pub is_unarmed: bool,
}

impl Circumstances {
    pub fn new(waited: Duration, judged: Duration, is_unarmed: bool) -> Self {
        Self { waited_ms: waited.as_millis() as u32, judged_ms: judged.as_millis() as u32, is_unarmed }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layer {
    pub number: u32,
    pub state: State,
    pub reason: Reason,
    pub actions: Vec<Action>,
    pub severity: f32,
    pub circumstances: Circumstances,
    pub plate: Option<BedBox>,
    pub excluded: Vec<BedBox>,
    pub unseen: Option<(Blindness, Option<BedBox>)>,
    pub mask_layer: Option<u32>,
    pub defects: Vec<DefectNote>,
    pub parts: Vec<PartNote>,
    pub thumbnail: Option<Thumbnail>,
    /// The findings cell by cell, and where the bed lay: gzipped JSON in Base64. `None` if nothing could be judged.
    pub packed: Option<String>,
}

/// Where its JPEG lies in the file of thumbnails.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Thumbnail {
    pub offset: u64,
    pub bytes: u32,
    pub crc32: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DefectNote {
    pub kind: Kind,
    pub score: f32,
    pub area_mm2: f32,
    pub place: BedBox,
    pub part: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PartNote {
    pub id: u32,
    pub place: BedBox,
    /// In its worst place; `None` unless the whole part was seen.
    pub raised_mm2: Option<f32>,
    pub deformation: Option<f32>,
    /// Of the defects that lie on it.
    pub kinds: Vec<Kind>,
}

fn tidy(value: f32) -> f32 {
    (value * 100.0).round() / 100.0
}

fn tidy_box(place: BedBox) -> BedBox {
    BedBox::holding(place.corners().map(|(x, y)| (tidy(x), tidy(y))))
}

impl Layer {
    pub fn of(verdict: &Verdict, circumstances: Circumstances) -> Self {
        let Verdict { decision, findings, mapping, .. } = verdict;
        let defects = findings.defects.iter().map(|defect| DefectNote {
            kind: defect.kind,
            score: tidy(defect.score),
            part: findings.part_at(defect.place),
            area_mm2: tidy(defect.area_mm2),
            place: tidy_box(defect.place),
        });
        let pack = || {
            stored::packed::pack(&serde_json::to_vec(&(findings, mapping)).expect("findings are plain data"))
        };
        let layer = Self {
            number: verdict.layer,
            state: decision.state,
            reason: decision.reason.clone(),
            actions: decision.actions.to_vec(),
            severity: tidy(verdict.severity),
            circumstances,
            plate: mapping.map(|mapping| mapping.layout.extent()),
            excluded: verdict.excluded.iter().copied().map(tidy_box).collect(),
            unseen: verdict.unseen.clone(),
            mask_layer: verdict.mask_layer,
            defects: defects.collect(),
            parts: part_notes(findings),
            thumbnail: None,
            packed: None,
        };
        Self { packed: layer.was_judged().then(pack), ..layer }
    }

    /// If only in part.
    pub fn was_judged(&self) -> bool {
        !matches!(self.unseen, Some((_, None)))
    }

    pub fn unpack(&self) -> Result<Option<(Findings, Mapping)>> {
        let unpack = |packed| {
            let (findings, mapping): (Findings, Mapping) =
                serde_json::from_slice(&stored::packed::unpack(packed)?)?;
            ensure!(findings.lie_on(mapping.layout) && mapping.is_possible(), "they do not fit their bed");
            Ok((findings, mapping))
        };
        self.packed.as_deref().map(unpack).transpose()
    }
}

fn part_notes(findings: &Findings) -> Vec<PartNote> {
    let layout = findings.judged.layout();
    let raised = raised_around(&Grid::from_fn(layout, |cell| findings.raised_mm2[cell].unwrap_or_default()));
    let mut kinds = Grid::filled(layout, 0_u8);
    for defect in &findings.defects {
        // A curled edge reaches past the cross-section.
        let cells = defect.cells.iter().flat_map(|&cell| layout.around(cell));
        cells.for_each(|cell| kinds[cell] |= 1 << defect.kind as u8);
    }
    let note = |part: &Part| {
        let cells = || part.cells.iter().copied();
        let found = cells().fold(0, |found, cell| found | kinds[cell]);
        PartNote {
            id: part.id,
            place: tidy_box(part.place),
            raised_mm2: cells()
                .all(|cell| findings.judged[cell])
                .then(|| tidy(cells().map(|cell| raised[cell]).fold(0.0, f32::max))),
            deformation: part.deformation.map(tidy),
            kinds: Kind::ALL.into_iter().filter(|&kind| found >> kind as u8 & 1 == 1).collect(),
        }
    };
    findings.parts.iter().map(note).collect()
}
