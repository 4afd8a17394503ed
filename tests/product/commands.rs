//! The commands, run as users run them.

use layerguard::sim::{Mount, Story};
use serde_json::Value;
use tempfile::tempdir;

use crate::support::{build, centre, layerguard};

#[test]
fn the_demo_warns_then_stops_and_the_controller_halts() {
    let run = layerguard(&[&"demo"]);
    assert_eq!(run.status, 0, "{}", run.stderr);
    let order = ["  WARN  ", "  STOP  ", ",STOP,", "decoded STOP", "before the crash"]
        .map(|text| run.stdout.find(text).unwrap());
    assert!(order.is_sorted());
}

#[test]
fn a_simulated_build_replays_to_a_stop_at_the_failing_part() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    assert_eq!(layerguard(&[&"simulate", &folder, &"--seed=3", &"--layers=70", &"--truth"]).status, 0);
    assert!(layerguard(&[&"simulate", &folder]).stderr.contains("not empty"));
    let description: Value =
        serde_json::from_slice(&std::fs::read(folder.join("build.json")).unwrap()).unwrap();

    let run = layerguard(&[&"replay", &folder, &"--json"]);
    let records = run.records();
    assert_eq!((run.status, records.len()), (3, 70));
    assert!(records.iter().all(|record| record["defects"].is_array()
        && record["parts"].is_array()
        && record["reason"].is_string()));
    let stop = records.iter().find(|record| record["state"] == "stop").unwrap();
    let layer = stop["layer"].as_u64().unwrap();
    assert!(layer < description["failure"]["crash"].as_u64().unwrap());
    assert!(
        records[69]["defects"].as_array().unwrap().iter().any(|defect| defect["kind"] == "part_damage"),
        "findings go on after a stop"
    );

    let truth = std::fs::read(folder.join(format!("truth/layer_{layer:05}.pgm"))).unwrap();
    assert!(truth.starts_with(b"P5"), "other programs read no other kind of PGM");
    let truth = image::load_from_memory(&truth).unwrap().into_luma8();
    let (x, y) = centre(&stop["place"]);
    assert!(
        truth
            .enumerate_pixels()
            .any(|(tx, ty, kind)| kind[0] == 3 && (f64::from(tx) - x).hypot(f64::from(ty) - y) < 25.0)
    );

    let last_line = layerguard(&[&"replay", &folder]).stdout.lines().last().unwrap().to_owned();
    assert_eq!(last_line, format!("Stopped at layer {layer}: {}", stop["reason"].as_str().unwrap()));

    (65..=70).for_each(|layer| {
        ["recoat", "exposure"].iter().for_each(|phase| {
            std::fs::remove_file(folder.join(format!("{phase}/layer_{layer:05}.jpg"))).unwrap()
        })
    });
    let around_it = format!("--exclude={:.0},{:.0},300,300", x - 150.0, y - 150.0);
    assert_eq!(layerguard(&[&"replay", &folder, &around_it]).status, 0);
}

#[test]
fn inspect_scores_given_boxes_first_and_draws_at_the_pictures_size() {
    let (folder, build) = (tempdir().unwrap(), build(Story::Curling, Mount::FillsPicture));
    let [picture, overlay, mask] =
        ["layer 3.png", "overlay.png", "mask.png"].map(|name| folder.path().join(name));
    let frame = build.recoat(90);
    frame.save(&picture).unwrap();
    let place = build.failure.unwrap().place;
    let [x, y, width, height] =
        [place.left, place.top, place.width(), place.height()].map(|mm| (mm / build.pixel_mm) as u32);
    let failing = format!("--part={x},{y},{width},{height}");

    let run = layerguard(&[
        &"inspect",
        &"--recoat",
        &picture,
        &"--part=5,5,60,60",
        &failing,
        &"--json",
        &"--overlay",
        &overlay,
        &"--mask",
        &mask,
    ]);
    let record = &run.records()[0];
    assert_eq!((run.status, &record["state"], &record["layer"]), (0, &"warn".into(), &3.into()));
    assert_eq!(record["defects"][0]["kind"], "super_elevation");
    assert_eq!(record["parts"][1]["box"], serde_json::json!([x, y, width, height]));
    assert!(
        record["parts"][0]["deformation"].as_f64() < Some(0.1)
            && record["parts"][1]["deformation"].as_f64() > Some(0.5)
    );
    assert_eq!(image::image_dimensions(overlay).unwrap(), frame.dimensions());
    let mask = image::open(mask).unwrap().into_luma8();
    assert_eq!((mask.dimensions(), mask[(9, 9)][0]), (frame.dimensions(), 0));
    assert!((x..x + width).any(|x| mask[(x, y + height / 2)][0] == 255));
}

#[test]
fn rule_06_inspect_knows_no_warmup() {
    let folder = tempdir().unwrap();
    let picture = folder.path().join("layer_0.png");
    build(Story::Healthy, Mount::FillsPicture).recoat(40).save(&picture).unwrap();
    assert_eq!(layerguard(&[&"inspect", &"--recoat", &picture, &"--json"]).states(), ["ok"]);
}

#[test]
fn bench_says_which_engine_it_timed() {
    let model = concat!(env!("CARGO_MANIFEST_DIR"), "/models/smallnet.onnx");
    let bench = |engine: &str| {
        layerguard(&[
            &"bench",
            &"--model",
            &model,
            &"--shape=1,1,64,64",
            &"--threads=1",
            &"--runs=2",
            &"--json",
            &engine,
        ])
        .records()
        .remove(0)
    };
    assert_eq!(
        (&bench("--kernel=portable")["kernel"], &bench("--stock")["kernel"]),
        (&"portable".into(), &Value::Null)
    );
    assert!(layerguard(&[&"bench", &"--runs=2", &"--json"]).records()[0]["p50_ms"].as_f64() > Some(0.0));
    assert_eq!(layerguard(&[&"bench", &"--shape=1,3,64,64"]).status, 1);
}

#[test]
fn wrong_usage_exits_with_2() {
    for option in ["--exclude=1,2,3", "--pixel-size=0", "--pixel-size=nan", "--frobnicate"] {
        assert_eq!(layerguard(&[&"replay", &".", &option]).status, 2, "{option}");
    }
}
