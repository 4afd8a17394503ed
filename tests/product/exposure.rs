//! The segmenter, its cadence, and the pre-filter.

use layerguard::{
    camera::Frame,
    config::{Settings, Slicing},
    geometry::BedBox,
    inspect::Kind,
    monitor::Monitor,
    policy::State,
    sim::{Build, Mount, Story},
};
use tempfile::tempdir;

use crate::{
    sketch::{Bench, MIDDLE, Sketch},
    support::{NETS, build, centre, layerguard, monitor, step},
};

#[test]
fn the_cadence_is_the_papers_equation_8() {
    let layers =
        |layer_um, overhang_degrees| Slicing { layer_um, overhang_degrees }.layers_between_masks(0.177);
    assert_eq!(layers(30.0, 45.0), 5, "the paper's own example");
    assert_eq!([layers(30.0, 30.0), layers(30.0, 60.0)], [10, 3], "the angle is from the vertical");
    assert_eq!([layers(300.0, 80.0), layers(30.0, 1.0)], [1, 20]);
}

#[test]
fn the_mask_holds_every_part_on_every_mount_and_no_reflection() {
    for mount in [Mount::FillsPicture, Mount::BesideRecoater, Mount::AtAnAngle] {
        let (build, mut monitor) = (build(Story::Healthy, mount), monitor());
        (90..94).for_each(|layer| drop(step(&mut monitor, layer, build.recoat(layer))));
        let parts = monitor.segment(93, &build.exposure(93)).unwrap().verdict().findings.parts;
        assert_eq!(parts.len(), build.places().len(), "{mount:?}");
        for place in build.places() {
            assert!(
                parts.iter().any(|part| part.place.grown(6.0).contains(place.centre())),
                "{mount:?}: {place}"
            );
        }
    }
}

#[test]
fn rule_04_a_slump_in_the_exposures_only_warns() {
    let build = build(Story::Blemished, Mount::AtAnAngle);
    assert_eq!(stop_layer(&build, 72..=100, Settings::default(), true), None);
}

#[test]
fn inspect_writes_the_mask_at_the_pictures_size_and_never_calls_an_exposure_ok() {
    let (folder, build) = (tempdir().unwrap(), build(Story::Curling, Mount::FillsPicture));
    let [recoat, exposure, mask] = ["r.png", "e.png", "mask.png"].map(|name| folder.path().join(name));
    build.recoat(90).save(&recoat).unwrap();
    build.exposure(90).save(&exposure).unwrap();

    let record =
        layerguard(&[&"inspect", &"--exposure", &exposure, &"--mask", &mask, &"--json"]).records().remove(0);
    assert_eq!(
        (&record["state"], record["parts"].as_array().unwrap().len()),
        (&"idle".into(), build.places().len())
    );
    let written = image::open(&mask).unwrap().into_luma8();
    assert_eq!(written.dimensions(), build.exposure(90).dimensions());
    let mm = |x: u32, y: u32| (x as f32 * build.pixel_mm, y as f32 * build.pixel_mm);
    let mut white = written.enumerate_pixels().filter(|pixel| pixel.2[0] == 255).map(|(x, y, _)| mm(x, y));
    let (x, y) = build.places()[0].centre();
    assert_eq!(written[((x / build.pixel_mm) as u32, (y / build.pixel_mm) as u32)][0], 255);
    let places = build.places();
    assert!(
        white.by_ref().filter(|&point| !places.iter().any(|place| place.grown(1.0).contains(point))).count()
            < 20
    );

    let both = layerguard(&[&"inspect", &"--recoat", &recoat, &"--exposure", &exposure, &"--json"])
        .records()
        .remove(0);
    let part = both["parts"]
        .as_array()
        .unwrap()
        .iter()
        .find(|part| part["id"] == both["defects"][0]["part"])
        .unwrap();
    let found = centre(&part["box"]);
    assert!(
        places[0].contains(mm(found.0 as u32, found.1 as u32)) && part["deformation"].as_f64() > Some(0.5),
        "{both}"
    );

    Frame::new(800, 800).save(&exposure).unwrap();
    assert_eq!(layerguard(&[&"inspect", &"--exposure", &exposure, &"--json"]).states(), ["blind"]);
    let run = layerguard(&[
        &"inspect",
        &"--recoat",
        &recoat,
        &"--exposure",
        &exposure,
        &"--json",
        &"--mask",
        &mask,
    ]);
    assert!(run.status == 1 && run.states() == ["warn"] && run.stderr.contains("too dark"), "{}", run.stderr);
}

#[test]
fn replay_segments_at_the_cadence_and_outlives_a_bad_exposure() {
    let (folder, build) = (tempdir().unwrap(), build(Story::Healthy, Mount::FillsPicture));
    let path = |phase: &str, layer: u32| folder.path().join(format!("{phase}_{layer}.png"));
    for layer in 40..=48 {
        build.recoat(layer).save(path("recoat", layer)).unwrap();
        build.exposure(layer).save(path("exposure", layer)).unwrap();
    }
    std::fs::write(path("exposure", 43), "").unwrap();
    let run =
        layerguard(&[&"replay", &folder.path(), &"--json", &"--pixel-size=0.28", &"--layer-thickness=90"]);
    let masks: Vec<u64> =
        run.records().iter().map(|record| record["mask_layer"].as_u64().unwrap_or(0)).collect();
    assert_eq!(masks, [0, 40, 40, 40, 40, 44, 44, 44, 47]);
    assert!(
        run.stderr.contains("layer 43's exposure was not used") && !run.states().contains(&"blind".into())
    );
}

fn stop_layer(
    build: &Build,
    layers: std::ops::RangeInclusive<u32>,
    settings: Settings,
    exposed: bool,
) -> Option<u32> {
    let mut monitor = Monitor::new(&NETS, settings);
    layers.into_iter().find(|&layer| {
        let state = step(&mut monitor, layer, build.recoat(layer)).decision.state;
        if exposed && monitor.wants_exposure(layer) {
            monitor.adopt(monitor.segment(layer, &build.exposure(layer)).unwrap().mask);
        }
        state == State::Stop
    })
}

#[test]
fn the_pre_filter_loses_no_stop_that_the_whole_bed_gives() {
    for (story, first) in [(Story::Curling, 50), (Story::Torn, 91), (Story::Debris, 91), (Story::Starved, 78)]
    {
        let build = build(story, Mount::FillsPicture);
        let stop = |settings, exposed| stop_layer(&build, first..=100, settings, exposed).unwrap();
        let smallnet_alone = stop(Settings { scores_parts: false, ..Settings::default() }, false);
        let limited = stop(Settings { only_near_parts: true, ..Settings::default() }, true);
        assert!(limited <= smallnet_alone && limited <= stop(Settings::default(), true), "{story:?}");
    }
}

#[test]
fn a_mask_that_misses_the_failing_part_loses_no_stop() {
    let elsewhere = [BedBox::around((15.0, 15.0), 6.0)];
    let stop = |exposed: &dyn Fn(Sketch) -> Sketch| {
        Bench::default()
            .run(100..200, |layer| exposed(Sketch::clean().raised(layer as f32 - 100.0).part(MIDDLE)))
    };
    assert_eq!(stop(&|sketch| sketch.melted(&elsewhere)), Some(stop(&|sketch| sketch).unwrap()));
}

#[test]
fn new_metal_clear_of_every_part_is_debris() {
    let sliver = Sketch::clean().raised(80.0);
    let state =
        |part_at| Bench::default().decide(50, &sliver.clone().melted(&[BedBox::around(part_at, 8.0)])).state;
    assert_eq!([state(MIDDLE), state((15.0, 15.0))], [State::Warn, State::Stop]);
}

#[test]
fn a_slowly_rising_rim_on_supports_that_the_mask_lacks_is_not_debris() {
    let rim = |layer: u32| {
        let line = BedBox { left: 15.0, top: 50.0, right: 95.0, bottom: 53.0 };
        Sketch::clean().fill(Kind::SuperElevation, line, (layer - 99) as f32 / 200.0).melted(&[])
    };
    assert_eq!(Bench::default().run(100..200, rim), None);
}

#[test]
fn rule_05_a_short_feed_counts_over_a_hidden_part_that_an_exposure_showed_but_not_over_a_bared_bolt() {
    let mask = [BedBox::around((14.0, 50.0), 6.0)];
    let stop_after = |before: Sketch| {
        let short = Sketch::clean().strip(Kind::ShortFeed, 25.0).melted(&mask);
        Bench::default().run(49..60, |layer| if layer == 49 { before.clone() } else { short.clone() })
    };
    assert_eq!([stop_after(Sketch::clean().melted(&mask)), stop_after(Sketch::clean())], [Some(52), None]);
}
