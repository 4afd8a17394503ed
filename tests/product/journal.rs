//! Rule 20, power cuts, and judging a journal's findings again.

use std::{
    env, fs,
    io::{BufRead, BufReader},
    path::Path,
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use layerguard::{
    calibration::Calibration,
    camera::Frame,
    config::Settings,
    guard::Mode,
    journal::{
        Acknowledgement, BuildFolder, Circumstances, Entry, Journal, Layer, Line, Loss, Setup, Tally,
        Witness, used_bytes,
    },
    monitor::Verdict,
    policy::{Cause, Decision, State},
    report::{Headline, Story as Report, page},
    sim::{Dice, Mount, Story},
    stored::gunzip,
};
use tempfile::tempdir;

use crate::support::{NETS, build, layerguard};

pub fn setup() -> Setup {
    Setup {
        mode: Some(Mode::Armed),
        has_dead_man: true,
        ..Setup::of_replay("test".into(), &Settings::default(), None, &NETS)
    }
}

fn open(root: &Path, budget_bytes: u64) -> Journal {
    Journal::open(root, setup(), Some(budget_bytes), Tally::default()).unwrap()
}

/// Its pictures are noise, which no JPEG can shrink.
fn write_layer(journal: &mut Journal, layer: u32, state: State, side: u32) {
    let mut dice = Dice::new(layer.into());
    let frame = Some(Frame::from_fn(side, side, |_, _| [dice.count(0, 255) as u8].into()));
    let decision = Decision { state, reason: Cause::Clear.into(), actions: Default::default() };
    let mut verdict = Verdict { frame, ..Verdict::bare(layer, Duration::ZERO, decision) };
    journal
        .write_layer(Entry::Layer(Layer::of(&verdict, Circumstances::default()).into()).into(), &mut verdict)
        .unwrap();
}

fn entries(build: &BuildFolder) -> Vec<Entry> {
    build.lines().unwrap().map(|line| line.unwrap().entry).collect()
}

fn layers(build: &BuildFolder) -> Vec<Layer> {
    entries(build)
        .into_iter()
        .filter_map(|entry| if let Entry::Layer(layer) = entry { Some(*layer) } else { None })
        .collect()
}

fn frames(build: &BuildFolder) -> Vec<u32> {
    entries(build)
        .into_iter()
        .filter_map(|entry| if let Entry::Frame { layer, .. } = entry { Some(layer) } else { None })
        .collect()
}

/// The test below runs this in a process of its own.
#[test]
#[ignore = "it writes until it is killed"]
fn writer_to_be_killed() {
    let Ok([root, first]) = ["JOURNAL", "FIRST_LAYER"]
        .map(env::var)
        .into_iter()
        .collect::<Result<Vec<_>, _>>()
        .map(|both| [both[0].clone(), both[1].clone()])
    else {
        return;
    };
    let setup = serde_json::from_str(&env::var("SETUP").unwrap()).unwrap();
    println!("\nopening");
    let mut journal = Journal::open(root.as_ref(), setup, Some(u64::MAX / 2), Tally::default()).unwrap();
    for layer in first.parse().unwrap().. {
        if layer % 7 == 3 {
            journal.begin_build().unwrap();
        }
        write_layer(&mut journal, layer, if layer % 5 == 0 { State::Warn } else { State::Ok }, 8);
        println!("confirmed {layer}");
    }
}

#[test]
fn killed_at_200_random_moments_it_opens_and_holds_every_confirmed_record() {
    let (root, mut dice, mut confirmed) = (tempdir().unwrap(), Dice::new(1), Vec::<u32>::new());
    for round in 0..200 {
        let mut writer = Command::new(env::current_exe().unwrap())
            .args(["--exact", "journal::writer_to_be_killed", "--ignored", "--nocapture"])
            .env("JOURNAL", root.path())
            .env("FIRST_LAYER", (1000 * round).to_string())
            .env("SETUP", serde_json::to_string(&setup()).unwrap())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut said = BufReader::new(writer.stdout.take().unwrap()).lines().map(Result::unwrap);
        // A slow disk must not make every kill an early one.
        let cue = if round % 4 == 0 { "opening" } else { "confirmed" };
        let first = said.find(|line| line.starts_with(cue)).expect("the journal did not open");
        thread::sleep(Duration::from_secs_f32(dice.between(0.0, 0.03)));
        writer.kill().unwrap();
        writer.wait().unwrap();
        confirmed.extend(
            [first]
                .into_iter()
                .chain(said)
                .filter_map(|line| line.strip_prefix("confirmed ")?.parse::<u32>().ok()),
        );
    }
    let mut kept = Vec::new();
    for build in BuildFolder::all(root.path()).unwrap() {
        for layer in layers(&build) {
            assert!(build.thumbnail(layer.thumbnail.unwrap()).is_some());
            kept.push(layer.number);
        }
        for entry in entries(&build) {
            if let Entry::Frame { file, .. } = entry {
                image::open(build.frames().join(file)).unwrap();
            }
        }
    }
    println!("{} records were confirmed, and {} are kept", confirmed.len(), kept.len());
    assert!(
        confirmed.len() >= 150
            && kept.is_sorted()
            && confirmed.iter().all(|layer| kept.binary_search(layer).is_ok())
    );
}

#[test]
fn a_power_cut_at_any_byte_costs_only_the_record_that_was_being_written() {
    let root = tempdir().unwrap();
    let mut journal = open(root.path(), 1 << 30);
    let (build, records) = (journal.build().clone(), journal.build().0.join("records"));
    write_layer(&mut journal, 1, State::Ok, 8);
    let safe = fs::read(&records).unwrap().len();
    write_layer(&mut journal, 2, State::Ok, 8);
    let whole = fs::read(&records).unwrap();
    for cut in safe..whole.len() - 1 {
        // The file's length may have reached the disk before its bytes.
        let rest = vec![[0, 0xff, b'\n'][cut % 3]; (whole.len() - cut) * (cut % 2)];
        fs::write(&records, [&whole[..cut], &rest].concat()).unwrap();
        write_layer(&mut open(root.path(), 1 << 30), 3, State::Ok, 8);
        assert_eq!(
            layers(&build).iter().map(|layer| layer.number).collect::<Vec<_>>(),
            [1, 3],
            "cut at {cut}"
        );
    }
}

#[test]
fn full_frames_are_kept_around_each_warning_and_stop() {
    let root = tempdir().unwrap();
    let mut journal = open(root.path(), 1 << 30);
    for layer in 1..=75 {
        let state = match layer {
            10 | 30..=55 => State::Warn,
            70 => State::Stop,
            _ => State::Ok,
        };
        write_layer(&mut journal, layer, state, 8);
    }
    assert_eq!(
        frames(journal.build()),
        (7..=13).chain(27..=33).chain([40, 50]).chain(67..=73).collect::<Vec<_>>()
    );
    assert!(layers(journal.build()).iter().all(|layer| layer.thumbnail.is_some()));
}

#[test]
fn rule_20_pruning_spares_the_current_build_an_unacknowledged_stop_and_an_unknown_version() {
    const BUDGET: u64 = 600_000;
    let root = tempdir().unwrap();
    let foreign = BuildFolder::numbered(root.path(), 1).0;
    fs::create_dir(&foreign).unwrap();
    fs::write(foreign.join("records"), "layerguard journal 9\nunfinished").unwrap();

    let mut journal = open(root.path(), BUDGET);
    let stopped = journal.build().clone();
    write_layer(&mut journal, 1, State::Stop, 100);
    journal.write(&Entry::Stopped { stop: 1, layer: 1, reason: Cause::Crashes.into() }.into()).unwrap();
    let run_builds = |journal: &mut Journal, builds| {
        for _ in 0..builds {
            journal.begin_build().unwrap();
            (1..=5).for_each(|layer| write_layer(journal, layer, State::Warn, 100));
            assert!(used_bytes(root.path()) < BUDGET + 10_000 && !journal.is_full);
        }
    };
    run_builds(&mut journal, 60);
    assert!(stopped.frames().join("layer-00001.jpg").exists() && stopped.thumbnails().exists());
    let oldest = BuildFolder::all(root.path()).unwrap()[2].clone();
    assert!(
        oldest.number() > Some(3)
            && journal.tally.builds_pruned > 0
            && journal.tally.builds_stripped_of_pictures > 0
    );
    assert_eq!(
        (layers(&oldest).len(), entries(&oldest).pop()),
        (5, Some(Entry::Lost { what: Loss::PrunedPictures, count: 9 }))
    );
    assert!(
        page(&Report::read(&oldest).unwrap()).unwrap().contains("Pictures that have since been pruned: 9.")
    );

    let acknowledgement = Acknowledgement { stop: Some(1), layer: 1, witness: Witness::at_the_panel() };
    journal.write(&Entry::Acknowledged(acknowledgement).into()).unwrap();
    run_builds(&mut journal, 15);
    assert!(!stopped.0.exists());

    (6..=80).for_each(|layer| write_layer(&mut journal, layer, State::Ok, 100));
    assert!(journal.is_full && journal.tally.lost_pictures > 0);
    write_layer(&mut journal, 81, State::Stop, 100);
    assert_eq!((layers(journal.build()).len(), frames(journal.build()).pop()), (81, Some(81)));
    assert!(page(&Report::read(journal.build()).unwrap()).unwrap().contains("no room or no time for"));
    assert_eq!(fs::read_to_string(foreign.join("records")).unwrap(), "layerguard journal 9\nunfinished");
    assert!(layerguard(&[&"report", &foreign]).stderr.contains("it has version 9"));
}

#[test]
fn a_stop_and_its_answer_stay_with_their_build_and_a_bypass_carries_over() {
    let root = tempdir().unwrap();
    let stop: Line = Entry::Stopped { stop: 1, layer: 9, reason: Cause::Crashes.into() }.into();
    let answer =
        Entry::Acknowledged(Acknowledgement { stop: Some(1), layer: 9, witness: Witness::at_the_panel() });
    let mut journal = open(root.path(), 1 << 30);
    let stopped = journal.build().clone();
    [&stop, &Entry::Mode(Mode::Bypass).into()].into_iter().for_each(|line| journal.write(line).unwrap());
    journal.begin_build().unwrap();
    let next = journal.build().clone();
    assert!(matches!(&entries(&next)[0], Entry::Setup(setup) if setup.mode == Some(Mode::Bypass)));

    Journal::open(root.path(), Setup { mode: None, ..setup() }, None, Tally::default()).unwrap();
    let mut journal = open(root.path(), 1 << 30);
    [&stop, &answer.clone().into()].into_iter().for_each(|line| journal.write(line).unwrap());
    assert!(
        *journal.build() == next
            && !entries(&next).contains(&stop.entry)
            && entries(&stopped).contains(&answer)
    );
}

#[test]
fn a_report_is_not_green_if_records_were_dropped() {
    let root = tempdir().unwrap();
    let mut journal = open(root.path(), 1 << 30);
    let tone = |journal: &Journal| Headline::of(&Report::read(journal.build()).unwrap()).tone;
    write_layer(&mut journal, 1, State::Ok, 8);
    assert_eq!(tone(&journal), State::Ok);
    journal.count(Loss::Records, 300).unwrap();
    assert_eq!(tone(&journal), State::Blind);
}

#[test]
fn the_order_owes_nothing_to_the_clock() {
    let root = tempdir().unwrap();
    for (name, utc) in
        [("first", Some("2031-05-01T00:00:00Z")), ("second", None), ("third", Some("2027-01-01T00:00:00Z"))]
    {
        let mut journal = open(root.path(), 1 << 30);
        journal.begin_build().unwrap();
        journal
            .write(&Line {
                utc: utc.map(|utc| utc.parse().unwrap()),
                uptime_ms: 5,
                entry: Entry::Job(name.into()),
            })
            .unwrap();
        fs::File::open(&journal.build().0).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    let listed = layerguard(&[&"report", &root.path(), &"--list"]).stdout;
    assert!(["first", "second", "third"].map(|name| listed.find(name).unwrap()).is_sorted(), "{listed}");
}

#[test]
fn a_journal_replays_to_the_same_verdicts_and_commission_says_what_would_have_stopped() {
    let folder = tempdir().unwrap();
    let (journal, pictures) = (folder.path().join("journal"), folder.path().join("pictures"));
    let mut replays = Vec::new();
    for (story, job) in [(Story::Curling, "bad\nbuild"), (Story::Healthy, "good")] {
        let build = build(story, Mount::AtAnAngle);
        fs::create_dir_all(&pictures).unwrap();
        (40..=94)
            .step_by(2)
            .for_each(|layer| build.recoat(layer).save(pictures.join(format!("{layer}.bmp"))).unwrap());
        fs::write(pictures.join("45.jpg"), "cut off").unwrap();
        replays.push(layerguard(&[&"replay", &pictures, &"--json", &"--journal", &journal, &"--job", &job]));
    }
    for (number, replay) in (1..).zip(&replays) {
        let again = layerguard(&[&"replay", &BuildFolder::numbered(&journal, number).0, &"--json"]);
        assert_eq!((again.status, &again.stdout), (replay.status, &replay.stdout));
    }
    let stop =
        replays[0].records().into_iter().find(|record| record["state"] == "stop").unwrap()["layer"].clone();

    let trials = layerguard(&[&"commission", &journal, &"--json"]).records();
    assert_eq!((&trials[0]["stop"]["layer"], trials[1]["stop"].is_null()), (&stop, true));
    let nearest = |way: usize| trials[1]["nearest"][way]["percent"].as_u64().unwrap();
    assert!(nearest(0) < 100 && nearest(3) == 33, "{}", trials[1]);
    let text = layerguard(&[&"commission", &journal]).stdout;
    assert!(
        text.contains("Build 1, bad\\nbuild.")
            && text.contains(&format!("WOULD STOP at layer {stop}"))
            && text.contains("1 of 2"),
        "{text}"
    );

    assert!(text.contains("Observe at least three"), "{text}");

    // The last layers are blind, so no part can be called clean.
    let good = build(Story::Healthy, Mount::AtAnAngle);
    fs::remove_dir_all(&pictures).unwrap();
    fs::create_dir(&pictures).unwrap();
    (97..=99)
        .for_each(|layer| good.recoat(layer).save(pictures.join(format!("{}.bmp", layer - 96))).unwrap());
    fs::write(pictures.join("4.jpg"), "").unwrap();
    layerguard(&[&"replay", &pictures, &"--journal", &journal, &"--limit", &"last_warmup_layer=0"]);
    layerguard(&[&"report", &journal, &"--csv", &folder.path()]);
    let parts = fs::read_to_string(folder.path().join("parts.csv")).unwrap();
    assert!(parts.contains(",clean where seen,") && !parts.contains(",clean,"), "{parts}");

    let lower = layerguard(&[&"commission", &journal, &"--json", &"--limit", &"edge_floor_mm2=15"]).records();
    assert!(lower[0]["stop"]["layer"].as_u64() < stop.as_u64() && !lower[0]["stop"].is_null());
    let misspelt = layerguard(&[&"replay", &journal.join("000001"), &"--limit", &"edge_flor_mm2=15"]);
    assert!(misspelt.status == 1 && misspelt.stderr.contains("write edge_floor_mm2"), "{}", misspelt.stderr);
}

#[test]
fn a_journal_and_a_calibration_of_version_1_open_whole() {
    let folder = tempdir().unwrap();
    let (calibration, page) = (folder.path().join("calibration.json"), folder.path().join("report.html"));
    fs::write(folder.path().join("records"), gunzip(include_bytes!("records-v1.gz")).unwrap()).unwrap();
    fs::write(&calibration, gunzip(include_bytes!("calibration-v1.json.gz")).unwrap()).unwrap();

    let report = Report::read(&BuildFolder(folder.path().into())).unwrap();
    assert_eq!((report.damaged_records, report.rows.len(), report.frames.len()), (0, 3, 3));
    assert!(layerguard(&[&"report", &folder.path(), &"-o", &page]).stdout.contains("at layer 54"));
    assert_eq!(layerguard(&[&"replay", &folder.path()]).status, 3);
    assert_eq!(Calibration::read(&calibration).unwrap().bed.mapping.layout.columns, 93);
}
