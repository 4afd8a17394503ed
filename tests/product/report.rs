//! The report, in a real browser, and its tables and export.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
    time::Instant,
};

use layerguard::{
    bed::{Blindness, Exclusion},
    config::Settings,
    geometry::Zone,
    guard::Mode,
    journal::{
        Acknowledgement, BuildFolder, Circumstances, Entry, Journal, Layer, PartNote, Setup, Tally, Witness,
        used_bytes,
    },
    monitor::Monitor,
    policy::{Action, State},
    sim::{Mount, Story},
};
use serde_json::Value;
use tempfile::tempdir;

use crate::{
    journal::setup,
    support::{NETS, build, layerguard, step},
};

const HOSTILE: &str =
    "=1+1 ../x </script><script>document.title='run'</script> \"a\",\nb <img src=x onerror=alert(1)>";

/// Kept, so that the screenshots can be looked at.
fn scratch(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("report").join(name);
    _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// A part curls up, the build is stopped, and somebody acknowledges that. Gives the layer of the stop too.
fn write_curling_build(root: &Path, job: &str, note: &str) -> (BuildFolder, u32) {
    let zone = Zone { name: note.into(), x_mm: [5.0, 30.0], y_mm: [5.0, 30.0] };
    let settings = Settings { excluded: vec![Exclusion::OnPlate(zone)], ..Settings::default() };
    let setup = Setup {
        mode: Some(Mode::Armed),
        has_dead_man: true,
        ..Setup::of_replay("Simulated printer".into(), &settings, None, &NETS)
    };
    let mut journal = Journal::open(root, setup, None, Tally::default()).unwrap();
    let (build, mut monitor) = (build(Story::Curling, Mount::AtAnAngle), Monitor::new(&NETS, settings));
    journal.write(&Entry::Job(job.into()).into()).unwrap();
    for layer in 1.. {
        let mut verdict = match layer {
            40 => monitor.step(layer, [Err(Blindness::NoFrame)], Default::default()),
            _ => step(&mut monitor, layer, build.recoat(layer)),
        };
        if monitor.wants_exposure(layer) && layer > 12 {
            monitor.adopt(monitor.segment(layer, &build.exposure(layer)).unwrap().mask);
        }
        journal
            .write_layer(
                Entry::Layer(Layer::of(&verdict, Circumstances::default()).into()).into(),
                &mut verdict,
            )
            .unwrap();
        if verdict.decision.actions.contains(&Action::Stop) {
            let witness = Witness { who: note.into(), account: Some("quality".into()), why: note.into() };
            journal
                .write(&Entry::Stopped { stop: 1, layer, reason: verdict.decision.reason }.into())
                .unwrap();
            journal
                .write(&Entry::Acknowledged(Acknowledgement { stop: Some(1), layer, witness }).into())
                .unwrap();
            return (journal.build().clone(), layer);
        }
    }
    unreachable!()
}

static HOSTILE_BUILD: LazyLock<(BuildFolder, u32)> =
    LazyLock::new(|| write_curling_build(&scratch("journal"), HOSTILE, HOSTILE));

fn chromium(page: &Path, options: &[&str]) -> String {
    let profile = tempdir().unwrap();
    let output = Command::new("chromium")
        .args(["--headless", "--no-sandbox", "--disable-gpu", "--hide-scrollbars", "--window-size=1280,800"])
        .arg(format!("--user-data-dir={}", profile.path().display()))
        .args(options)
        .arg(format!("file://{}", page.display()))
        .current_dir(page.parent().unwrap())
        .output()
        .expect("`make test` installs chromium");
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Runs the body of a function once the page has loaded, and gives what it returns.
pub fn ask_browser(page: &Path, body: &str) -> Value {
    let probe = format!(
        "<script>onload = () => {{ const $ = (query) => document.querySelector(query); \
         const answer = (() => {{ {body} }})(); document.documentElement.textContent = encodeURIComponent(JSON.stringify(answer)); }}</script>"
    );
    let probed = page.with_extension("probed.html");
    fs::write(&probed, fs::read_to_string(page).unwrap() + &probe).unwrap();
    let dom = chromium(&probed, &["--dump-dom"]);
    let answer =
        dom.split(['<', '>']).map(str::trim).find(|text| text.starts_with('%')).expect("the probe failed");
    serde_json::from_str(&percent_encoding::percent_decode_str(answer).decode_utf8().unwrap()).unwrap()
}

/// The words and the pictures that lie whole on a laptop's first screen.
pub const FIRST_SCREEN: &str = "const shown = (query) => [...document.querySelectorAll(query)].filter((each) => each.getBoundingClientRect().bottom < 680);
    return { words: shown('h1, p, text').map((each) => each.textContent).join('|'), pictures: shown('img').filter((each) => each.naturalWidth > 200).length };";

#[test]
fn the_first_screen_names_the_part_and_the_layer_and_the_slider_shows_each_layer() {
    let folder = scratch("page");
    let (build, stop) = write_curling_build(&folder.join("journal"), "Bracket, revision 2", "left bolt");
    let page = folder.join("report.html");
    assert_eq!(layerguard(&[&"report", &build.0, &"-o", &page]).status, 0);

    let first = ask_browser(&page, FIRST_SCREEN);
    let words = first["words"].as_str().unwrap();
    assert!(
        words.contains(&format!("Stopped at layer {stop}"))
            && words.contains(" failed, from layer ")
            && first["pictures"] == 3,
        "{first}"
    );

    let slid = ask_browser(
        &page,
        "const look = () => [$('#heading').textContent, $('#source').textContent, $('#marks').querySelectorAll('.defect').length, $('#picture').src.length];
         const seen = [look()];
         $('#slider').value = 29; $('#slider').dispatchEvent(new Event('input')); seen.push(look());
         $('#onward').click(); seen.push(look());
         $('#number').value = 40; $('#number').dispatchEvent(new Event('change')); seen.push(look());
         return [seen, $('#unseen').textContent, document.querySelectorAll('#map .zone, #map path, .curve').length, performance.getEntriesByType('resource').length];",
    );
    let seen = &slid[0];
    assert!(seen[0][0] == format!("Layer {stop}: stop") && seen[0][2].as_u64() > Some(0), "{seen}");
    assert!(
        seen[1][0].as_str().unwrap().starts_with("Layer 30")
            && seen[2][0].as_str().unwrap().starts_with("Layer 31")
            && seen[1][3] != seen[0][3],
        "{seen}"
    );
    assert!(
        seen[3][0] == "Layer 40: blind" && seen[3][1].as_str().unwrap().contains("picture is of layer 41"),
        "{seen}"
    );
    let unseen = slid[1].as_str().unwrap();
    assert!(
        unseen.contains("40no frame came") && unseen.contains("Never judged: left bolt, 5 to 30 mm"),
        "{unseen}"
    );
    assert!(slid[2].as_u64() > Some(5) && slid[3] == 0, "{slid}");

    chromium(&page, &["--screenshot=first-screen.png"]);
    chromium(&page, &["--print-to-pdf=report.pdf"]);
    let sheets = String::from_utf8_lossy(&fs::read(folder.join("report.pdf")).unwrap())
        .matches("/Type /Page\n")
        .count();
    assert!((2..=5).contains(&sheets), "{sheets}");
}

#[test]
fn a_users_text_stays_text_in_the_page_the_tables_the_file_names_and_the_terminal() {
    let (folder, (build, _)) = (scratch("hostile"), &*HOSTILE_BUILD);
    let report = |options: &[&str]| {
        Command::new(env!("CARGO_BIN_EXE_layerguard"))
            .arg("report")
            .arg(&build.0)
            .args(options)
            .current_dir(&folder)
            .output()
            .unwrap()
    };
    assert_eq!(report(&[]).stdout.iter().filter(|&&byte| byte == b'\n').count(), 2);
    let page = folder.join("build-1-1-1-x-script-script-document-tit.html");
    let seen = ask_browser(
        &page,
        "return [$('#job').textContent, document.title, document.scripts.length, $('#events').textContent, $('img[onerror]')];",
    );
    assert!(seen[0] == HOSTILE && seen[1] != "run" && seen[2] == 3 && seen[4].is_null(), "{seen}");
    assert_eq!(seen[3].as_str().unwrap().matches(HOSTILE).count(), 3);

    assert!(report(&["--csv", "."]).status.success());
    let column = |file: &str, name: &str| {
        let rows = csv::Reader::from_path(folder.join(file))
            .unwrap()
            .into_deserialize::<std::collections::HashMap<String, String>>();
        rows.map(|row| row.unwrap()[name].clone()).collect::<Vec<_>>()
    };
    assert_eq!(column("layers.csv", "job"), vec![format!("'{HOSTILE}"); HOSTILE_BUILD.1 as usize]);
    assert_eq!(column("events.csv", "who").pop().unwrap(), format!("'{HOSTILE} (account quality)"));
    assert_eq!(column("parts.csv", "standing").iter().filter(|standing| *standing == "failed").count(), 1);
}

#[test]
fn an_export_checks_out_shows_any_change_and_reports_by_itself() {
    let folder = scratch("export").join("out");
    assert_eq!(layerguard(&[&"report", &HOSTILE_BUILD.0.0, &"--export", &folder]).status, 0);
    let checks_out = || {
        Command::new("sha256sum")
            .args(["--check", "--quiet", "SHA256SUMS"])
            .current_dir(&folder)
            .output()
            .unwrap()
            .status
            .success()
    };
    let sums = fs::read_to_string(folder.join("SHA256SUMS")).unwrap();
    assert!(
        checks_out()
            && ["000001/records", "000001/frames/layer-", "report.html", "parts.csv"]
                .iter()
                .all(|name| sums.contains(name))
    );

    assert!(layerguard(&[&"report", &HOSTILE_BUILD.0.0, &"--export", &folder]).stderr.contains("not empty"));
    let again = folder.with_file_name("again.html");
    assert_eq!(layerguard(&[&"report", &folder, &"-o", &again]).status, 0);
    assert_eq!(fs::read(again).unwrap(), fs::read(folder.join("report.html")).unwrap());
    fs::write(folder.join("parts.csv"), "all clean").unwrap();
    assert!(!checks_out());
}

/// A short build's layers, over and over, each with this many parts and with its own thumbnail.
fn long_build(root: &Path, layers: u32, parts: u32) -> BuildFolder {
    let short = &HOSTILE_BUILD.0;
    let models: Vec<Layer> = short
        .lines()
        .unwrap()
        .filter_map(|line| if let Entry::Layer(layer) = line.unwrap().entry { Some(*layer) } else { None })
        .collect();
    let part = models.last().unwrap().parts[0].clone();
    let mut journal = Journal::open(root, setup(), None, Tally::default()).unwrap();
    fs::copy(short.thumbnails(), journal.build().thumbnails()).unwrap();
    for (number, model) in (1..=layers).zip(models.iter().cycle()) {
        let parts = (1..=parts)
            .map(|id| PartNote { id, raised_mm2: Some(((number * id) % 40) as f32), ..part.clone() })
            .collect();
        let state = if model.state == State::Stop { State::Warn } else { model.state };
        journal
            .write(
                &Entry::Layer(Layer { number, parts, state, actions: Vec::new(), ..model.clone() }.into())
                    .into(),
            )
            .unwrap();
    }
    journal.build().clone()
}

#[test]
fn five_thousand_layers_of_three_hundred_parts_fit_in_ten_megabytes() {
    let folder = tempdir().unwrap();
    let page = folder.path().join("report.html");
    assert_eq!(layerguard(&[&"report", &long_build(folder.path(), 5000, 300).0, &"-o", &page]).status, 0);
    assert!(page.metadata().unwrap().len() < 10_000_000);
    let seen = ask_browser(
        &page,
        "$('#slider').value = 4999; $('#slider').dispatchEvent(new Event('input')); return [$('#heading').textContent, $('h1').textContent];",
    );
    assert!(
        seen[0].as_str().unwrap().starts_with("Layer 5000") && seen[1] == "Not stopped, with warnings",
        "{seen}"
    );
}

#[test]
#[ignore = "a benchmark: `make bench`"]
fn timing_of_long_builds() {
    for (layers, parts) in [(5000, 20), (50_000, 20), (5000, 300), (50_000, 300)] {
        let folder = tempdir().unwrap();
        let (build, page) = (long_build(folder.path(), layers, parts), folder.path().join("report.html"));
        let start = Instant::now();
        assert_eq!(layerguard(&[&"report", &build.0, &"-o", &page, &"--csv", &folder.path()]).status, 0);
        println!(
            "report of {layers} layers, {parts} parts: {:.2?}, {} kB",
            start.elapsed(),
            page.metadata().unwrap().len() / 1000
        );
        let start = Instant::now();
        assert_eq!(layerguard(&[&"commission", &build.0]).status, 0);
        println!(
            "  commission: {:.2?}; the journal's records take {} MB",
            start.elapsed(),
            used_bytes(&build.0) / 1_000_000
        );
    }
}
