//! Real builds, which are not part of the repository: `make test` includes these tests if `DATA` holds them.

use std::{fs, ops::RangeInclusive, path::PathBuf};

use image::{Luma, imageops};
use imageproc::map::map_pixels;
use layerguard::{
    calibration::Calibration,
    camera::{Frame, file::read_frame, folder::Recording},
    monitor::{Monitor, Record},
    policy::State,
};
use serde_json::Value;
use tempfile::{TempDir, tempdir};

use crate::{
    report::{FIRST_SCREEN, ask_browser},
    support::{centre, layerguard, monitor, step},
};

/// The centres of parts 0, 3 and 6, which fail.
const FAILING: [(f64, f64); 3] = [(999.0, 269.0), (906.0, 603.0), (830.0, 876.0)];

/// Its name, the change to a frame, and the way back for a place in the SLM 280's.
type Change = (&'static str, fn(&Frame) -> Frame, fn((f64, f64)) -> (f64, f64));

fn scaled(frame: &Frame, by: f32) -> Frame {
    layerguard::bed::resize(
        frame,
        None,
        ((frame.width() as f32 * by) as u32, (frame.height() as f32 * by) as u32),
    )
}

fn with_gamma(frame: &Frame, gamma: f32) -> Frame {
    let curve: [u8; 256] =
        std::array::from_fn(|grey| (255.0 * (grey as f32 / 255.0).powf(gamma)).round() as u8);
    map_pixels(frame, |Luma([grey])| Luma([curve[usize::from(grey)]]))
}

fn transposed(frame: &Frame) -> Frame {
    imageops::flip_horizontal(&imageops::rotate90(frame))
}

const CHANGES: [Change; 9] = [
    ("as it is", Frame::clone, |place| place),
    ("mirrored", imageops::flip_horizontal, |(x, y)| (1624.0 - x, y)),
    ("upside down", imageops::flip_vertical, |(x, y)| (x, 1236.0 - y)),
    ("transposed", transposed, |(x, y)| (y, x)),
    ("scaled by 0.7", |frame| scaled(frame, 0.7), |(x, y)| (x / 0.7, y / 0.7)),
    ("scaled by 1.3", |frame| scaled(frame, 1.3), |(x, y)| (x / 1.3, y / 1.3)),
    ("gamma 0.6", |frame| with_gamma(frame, 0.6), |place| place),
    ("gamma 1.5", |frame| with_gamma(frame, 1.5), |place| place),
    (
        "transposed, 0.7, gamma 0.7",
        |frame| with_gamma(&scaled(&transposed(frame), 0.7), 0.7),
        |(x, y)| (y / 0.7, x / 0.7),
    ),
];

fn data(path: &str) -> PathBuf {
    PathBuf::from(
        std::env::var_os("LAYERGUARD_DATA").expect("LAYERGUARD_DATA names the folder of real pictures"),
    )
    .join(path)
}

fn slm280_layers(layers: RangeInclusive<u32>) -> TempDir {
    let folder = tempdir().unwrap();
    for path in fs::read_dir(data("slm280-overhang/recoating")).unwrap().map(|entry| entry.unwrap().path()) {
        if layers.contains(&layerguard::camera::layer_number(&path).unwrap()) {
            std::os::unix::fs::symlink(
                path.canonicalize().unwrap(),
                folder.path().join(path.file_name().unwrap()),
            )
            .unwrap();
        }
    }
    folder
}

fn layer(record: &Value) -> u64 {
    record["layer"].as_u64().unwrap()
}

fn first<'a>(records: &'a [Value], state: &str) -> Option<&'a Value> {
    records.iter().find(|record| record["state"] == state)
}

fn at_failing_part((x, y): (f64, f64)) -> Option<usize> {
    FAILING.iter().position(|part| (part.0 - x).hypot(part.1 - y) < 40.0).map(|index| 3 * index)
}

fn inspect(path: &str) -> Vec<Value> {
    let record = layerguard(&[&"inspect", &"--recoat", &data(path), &"--json"]).records().remove(0);
    assert_ne!(record["state"], "blind", "{path}");
    record["defects"].as_array().unwrap().clone()
}

#[test]
#[ignore = "needs real pictures"]
fn slm280_warns_then_stops_at_a_failing_part() {
    let run = layerguard(&[&"replay", &data("slm280-overhang"), &"--json"]);
    let records = run.records();
    assert_eq!((run.status, records.len()), (3, 304));
    let (stop, rest) = (first(&records, "stop").unwrap(), |range: RangeInclusive<u64>| {
        records.iter().filter(move |record| range.contains(&layer(record)))
    });
    let steady_warning = rest(0..=layer(stop) - 1)
        .rev()
        .take_while(|record| record["state"] == "warn")
        .last()
        .map(layer)
        .unwrap();
    println!(
        "slm280: warns without a break from {steady_warning}, stops at {}: {}",
        layer(stop),
        stop["reason"]
    );
    println!(
        "slm280: earlier warnings {:?}",
        rest(0..=steady_warning - 1)
            .filter(|record| record["state"] == "warn")
            .map(layer)
            .collect::<Vec<_>>()
    );
    assert!(steady_warning <= 587 && (587..=675).contains(&layer(stop)));
    assert!(at_failing_part(centre(&stop["place"])).is_some());
    assert!(rest(100..=311).all(|record| record["state"] == "ok"));
}

#[test]
#[ignore = "needs real pictures"]
fn slm280_survivors_never_stop() {
    let [a, b, c] = FAILING.map(|(x, y)| format!("--exclude={},{},90,90", x - 45.0, y - 45.0));
    for run in [
        layerguard(&[&"replay", &slm280_layers(0..=694).path(), &a, &b, &c]),
        layerguard(&[&"replay", &slm280_layers(900..=1003).path()]),
    ] {
        println!("slm280 survivors: {}", run.stdout.lines().last().unwrap());
        assert_eq!(run.status, 0);
    }
}

#[test]
#[ignore = "needs real pictures"]
fn slm280_stops_in_the_same_window_however_it_is_photographed() {
    let recording = Recording::open(&data("slm280-overhang")).unwrap();
    let in_window = CHANGES.map(|(name, change, undo)| {
        // Renumbered past the warm-up, so the bare plate of the first layers is judged by every rule.
        let mut monitor = monitor();
        let mut verdicts = recording
            .frames()
            .map(|(layer, frame)| step(&mut monitor, layer + 1000, change(&frame.unwrap())));
        let stop =
            verdicts.find(|verdict| verdict.decision.state == layerguard::policy::State::Stop).unwrap();
        let part = at_failing_part(undo(centre(&serde_json::json!(
            Record::new(&stop).place.unwrap_or([0; 4].into())
        ))));
        println!("slm280 {name}: stops at {}, part {part:?}: {}", stop.layer - 1000, stop.decision.reason);
        (1587..=1675).contains(&stop.layer) && part.is_some()
    });
    assert_eq!(in_window, [true; CHANGES.len()]);
}

#[test]
#[ignore = "needs real pictures"]
fn pblm_slump_never_stops() {
    let slump = layerguard(&[&"replay", &data("pblm/edge-collapse")]);
    println!("pblm edge-collapse: {}", slump.stdout.lines().last().unwrap());
    assert_eq!(slump.status, 0);
    assert!(slump.stdout.ends_with("not seen: 0\n"), "its lamp's shadow is no recoater");
}

#[test]
#[ignore = "needs real pictures"]
fn pblm_bars_warn_within_5_layers_and_stop_within_35_unless_their_contrast_is_flattened() {
    let recording = Recording::open(&data("pblm/raised-edges")).unwrap();
    let in_time = CHANGES.map(|(name, change, _)| {
        let mut monitor = monitor();
        let state = |(layer, frame): (u32, Result<Frame, _>)| {
            step(&mut monitor, layer, change(&frame.unwrap())).decision.state
        };
        let states: Vec<State> = recording.frames().take(60).map(state).collect();
        let [warning, stop] =
            [State::Warn, State::Stop].map(|state| states.iter().position(|&each| each == state));
        println!("pblm raised-edges {name}: warns at {warning:?}, stops at {stop:?}");
        name.contains("gamma 0.")
            || warning.is_some_and(|layer| layer <= 5) && stop.is_some_and(|layer| layer <= 35)
    });
    assert_eq!(in_time, [true; CHANGES.len()]);
}

#[test]
#[ignore = "needs real pictures"]
fn clean_beds_show_no_defect() {
    let pblm = (0..=11).map(|frame| format!("pblm/clean/converted_ {frame:04}.jpg"));
    let flagged: Vec<_> = pblm
        .chain([14, 17].map(|layer| format!("concept-m2/recoat/{layer:07}.jpg")))
        .map(|path| (inspect(&path), path))
        .filter(|(defects, _)| !defects.is_empty())
        .collect();
    println!("clean beds with a defect: {} of 14", flagged.len());
    assert!(flagged.is_empty(), "{flagged:?}");
}

#[test]
#[ignore = "needs real pictures"]
fn concept_m2_short_feeds_and_debris_are_found_where_they_are() {
    let cases = [
        (6, "short_feed", (300, 2150)),
        (10, "short_feed", (400, 120)),
        (15, "short_feed", (400, 950)),
        (161, "short_feed", (500, 2080)),
        (13, "debris", (960, 960)),
    ];
    let found = cases.map(|(layer, kind, (x, y))| {
        let holds = |defect: &&Value| {
            let at = |index: usize| defect["box"][index].as_i64().unwrap();
            defect["kind"] == kind
                && (at(0)..at(0) + at(2)).contains(&x)
                && (at(1)..at(1) + at(3)).contains(&y)
        };
        let area = inspect(&format!("concept-m2/recoat/{layer:07}.jpg"))
            .iter()
            .find(holds)
            .map(|defect| defect["area_mm2"].clone());
        println!("concept-m2 {layer}: {kind} of {area:?} mm²");
        area.is_some()
    });
    assert_eq!(found, [true; 5]);
}

#[test]
#[ignore = "needs real pictures"]
fn eos_torino_frames_with_the_laser_or_the_recoater_are_not_judged() {
    let frame = |folder: &str, number: u32| {
        read_frame(&data(&format!("eos-torino/{folder}/Image{number}.jpg"))).unwrap()
    };
    let refused = |monitor: &Monitor<'static>, folder: &str, numbers: &[u32]| -> Vec<u32> {
        let is_blind = |&number: &u32| {
            step(&mut monitor.clone(), 100, frame(folder, number)).decision.state == State::Blind
        };
        numbers.iter().copied().filter(is_blind).collect()
    };
    let (mut monitor, laser) = (monitor(), [0, 4, 6, 9, 10, 14, 23, 28, 30, 34, 36, 38, 39, 42, 47]);
    assert_eq!(refused(&monitor, "defects", &laser), laser);
    assert!(refused(&monitor, "clean", &[1, 4, 7, 12, 15, 18, 20, 23, 26]).is_empty());
    assert!(
        refused(&monitor, "defects", &[1, 3, 11, 13, 16, 19, 21, 22, 27, 32, 33, 37, 41, 43, 45, 46])
            .is_empty()
    );

    // The recoater shows only against earlier frames, and these have the camera in the same place.
    (96..)
        .zip([19, 22, 27, 33])
        .for_each(|(layer, number)| _ = step(&mut monitor, layer, frame("defects", number)));
    assert_eq!(refused(&monitor, "defects", &[15, 17, 21, 25, 32, 37]), [15, 17, 25]);
}

#[test]
#[ignore = "needs real pictures"]
fn slm280s_report_says_on_its_first_screen_which_part_failed_and_from_when() {
    let folder = tempdir().unwrap();
    let page = folder.path().join("report.html");
    let records = layerguard(&[&"replay", &data("slm280-overhang"), &"--json", &"--report", &page]).records();
    let (stop, seen) = (first(&records, "stop").unwrap(), ask_browser(&page, FIRST_SCREEN));
    let (part, reason) = stop["reason"].as_str().unwrap().split_once(':').unwrap();
    let since = reason.split("since layer ").nth(1).unwrap().split(';').next().unwrap();
    let told = [
        format!("stopped at layer {}", layer(stop)),
        format!("{part} failed, from layer {since}"),
        format!("|{part}|"),
        "was torn in layer 695".into(),
    ];
    let words = seen["words"].as_str().unwrap().to_lowercase() + "|";
    assert!(told.iter().all(|text| words.contains(text)) && seen["pictures"] == 4, "{seen}");
}

#[test]
#[ignore = "needs real pictures"]
fn calibrated_the_slm280_is_seen_in_every_layer_and_stops_at_a_failing_part() {
    let (folder, clean) = (tempdir().unwrap(), slm280_layers(300..=301));
    let calibration = folder.path().join("calibration.json");
    assert_eq!(layerguard(&[&"calibrate", &clean.path(), &"-o", &calibration]).status, 0);
    let records =
        layerguard(&[&"replay", &data("slm280-overhang"), &"--json", &"--calibration", &calibration])
            .records();
    let stop = first(&records, "stop").unwrap();
    println!("stops at {}", layer(stop));
    assert!((587..695).contains(&layer(stop)) && at_failing_part(centre(&stop["place"])).is_some(), "{stop}");
    assert_eq!(first(&records, "blind"), None);
}

#[test]
#[ignore = "needs real pictures"]
fn calibrated_eos_torinos_bed_is_square_and_its_other_mountings_are_noticed() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("calibration.json");
    // The camera was aimed in three ways, and those in `clean/` are not of this one.
    let [a, b, c] = [11, 33, 37].map(|number| data(&format!("eos-torino/defects/Image{number}.jpg")));
    assert_eq!(layerguard(&[&"calibrate", &a, &b, &c, &"-o", &path]).status, 0);
    let bed = Calibration::read(&path).unwrap().bed;
    assert_eq!(bed.mapping.layout.columns, bed.mapping.layout.rows);

    // The dispenser's edge is parallel to the plate's. It shows in frames 16 and 46, and in none of those three.
    let edge = [(1063.0, 250.0), (1120.0, 850.0)];
    let slant_degrees = |[from, to]: [(f32, f32); 2]| (to.0 - from.0).atan2(to.1 - from.1).to_degrees().abs();
    let on_the_bed = slant_degrees(edge.map(|pixel| bed.mapping.sightlines().to_bed(pixel)));
    println!("it slants by {:.1}° in the picture, and by {on_the_bed:.1}° on the bed", slant_degrees(edge));
    assert!(on_the_bed < 1.0);

    let frames = Recording::open(&data("eos-torino/defects")).unwrap();
    let moved = frames.frames().filter(|(_, frame)| bed.landmarks[0].have_moved(frame.as_ref().unwrap()));
    // By phase correlation, these lie 61 pixels higher, and the others within 2.
    assert_eq!(moved.map(|(number, _)| number).collect::<Vec<_>>(), [2, 6, 10, 28, 36]);
}
