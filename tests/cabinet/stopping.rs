//! Builds that are watched, stopped and resumed.

use std::{ops::RangeInclusive, process::Command};

use image::{Luma, imageops};
use layerguard::{
    camera::Frame,
    guard::Mode,
    policy::State,
    sim::{Build, Story},
    stop_line::{Message, Text},
};
use serde_json::Value;
use tempfile::tempdir;

use crate::cabinet::{Cabinet, Input, build, sleep};

/// What this machine's own binary makes of the same frames.
fn replay(build: &Build, layers: RangeInclusive<u32>) -> Vec<Value> {
    let folder = tempdir().unwrap();
    layers.for_each(|layer| build.recoat(layer).save(folder.path().join(format!("{layer}.bmp"))).unwrap());
    let output = Command::new(env!("CARGO_BIN_EXE_layerguard"))
        .args(["replay", "--json"])
        .arg(folder.path())
        .output()
        .unwrap();
    serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect()
}

fn expect_as_replayed(cabinet: &Cabinet, build: &Build, layers: RangeInclusive<u32>) {
    let replayed = replay(build, layers);
    cabinet.expect("every record", || cabinet.records().len() == replayed.len());
    cabinet.records().iter().zip(replayed).for_each(|(live, replayed)| assert_eq!(*live, replayed));
}

fn run_to(cabinet: &Cabinet, build: &Build, first: u32, state: State) -> u32 {
    (first..55).find(|&layer| cabinet.recoat(build, layer) == state).expect("it should come before the crash")
}

#[test]
fn a_failing_build_warns_then_stops_with_the_verdicts_of_a_replay() {
    let build = build(Story::Curling);
    let cabinet = Cabinet::new("gpio", &[build.recoat(1)]);
    cabinet.expect_panel("IDLE");
    cabinet.host.set(Input::Running, true);
    let mut has_warned = false;
    let stopped = (1..55).find(|&layer| {
        cabinet.show(build.recoat(layer));
        assert_eq!(cabinet.printer().permits(), [true; 3]);
        cabinet.press(Input::Recoated, 0.1);
        let state = cabinet.expect_verdict(layer);
        if state == State::Warn && layer > 26 && !std::mem::replace(&mut has_warned, true) {
            cabinet.expect_panel("WARN");
            cabinet.expect("warn to close", || {
                let printer = cabinet.printer();
                printer.pins[1] && printer.relay(2)
            });
        }
        state == State::Stop
    });
    let stopped = stopped.expect("it should stop before the crash");
    assert!(has_warned);
    cabinet.expect_permits(false);
    ["STOP", "edge rising", "mm across"].into_iter().for_each(|text| cabinet.expect_panel(text));
    cabinet.keep_picture("stop");

    let notice = cabinet.printer().heard.iter().find_map(|(_, packet)| match &packet.message {
        Message::Stop(notice) => Some(notice.clone()),
        _ => None,
    });
    let (notice, part) = (notice.expect("the serial stop should arrive"), build.failure.unwrap().place);
    let (x, y) = notice.place.unwrap();
    assert_eq!(notice.layer, stopped);
    assert!(part.grown(8.0).contains((x.into(), 250.0 - f32::from(y))), "{notice:?} is not at {part:?}");
    expect_as_replayed(&cabinet, &build, 1..=stopped);
}

#[test]
fn an_acknowledged_edge_that_grows_on_stops_again() {
    let build = build(Story::Curling);
    let cabinet = Cabinet::new("serial", &[build.recoat(26)]);
    let first = run_to(&cabinet, &build, 26, State::Stop);
    cabinet.expect_permits(false);
    cabinet.press(Input::Acknowledge, 0.3);
    cabinet.expect_permits(true);
    let second = run_to(&cabinet, &build, first + 1, State::Stop);
    cabinet.expect_permits(false);
    assert!(second > first + 1, "it stopped at {first} and again at {second}");

    cabinet.press(Input::IgnorePart, 2.5);
    cabinet.expect_panel("parts ignored: 1");
    assert_eq!(cabinet.printer().permits(), [false; 3], "only an acknowledgement clears a stop");
    cabinet.press(Input::Acknowledge, 0.3);
    cabinet.expect_permits(true);
    assert_ne!(cabinet.recoat(&build, second + 1), State::Stop);
    assert_eq!(cabinet.recoat(&build, 55), State::Stop, "the part is torn off");
}

#[test]
fn a_power_cut_loses_neither_evidence_nor_a_stop() {
    let build = build(Story::Curling);
    let cabinet = Cabinet::new("serial", &[build.recoat(26)]);
    let warned = run_to(&cabinet, &build, 26, State::Warn) + 1;
    assert_eq!(cabinet.recoat(&build, warned), State::Warn);
    cabinet.expect("the evidence to be stored", || {
        cabinet
            .host
            .shell(&format!(
                "zcat $state/memory.json.gz | grep -c '\"outcome\":{{\"layer\":{warned},' || true"
            ))
            .trim()
            == "1"
    });
    sleep(1.0);
    cabinet.cut_power();
    cabinet.expect_permits(true);
    cabinet.expect_panel("WARN");
    let stopped = run_to(&cabinet, &build, warned + 1, State::Stop);
    expect_as_replayed(&cabinet, &build, 26..=stopped);

    sleep(1.0);
    cabinet.printer().heard.clear();
    cabinet.cut_power();
    cabinet.expect_healthy(true);
    ["STOP", "edge rising"].into_iter().for_each(|text| cabinet.expect_panel(text));
    cabinet.say(Message::Build { job: Text::new("the next job") });
    sleep(1.0);
    assert_eq!(cabinet.printer().permits(), [false; 3]);
    assert!(
        cabinet
            .printer()
            .heard
            .iter()
            .any(|(_, packet)| matches!(&packet.message, Message::Stop(notice) if notice.layer == stopped))
    );
    cabinet.press(Input::Acknowledge, 0.3);
    cabinet.expect_permits(true);
    cabinet.expect_panel("IDLE");
}

#[test]
fn observe_mode_and_bypass_never_stop_and_say_so() {
    let build = build(Story::Torn);
    for (mode, word) in [(Mode::Observe, "OBSERVE"), (Mode::Bypass, "BYPASS")] {
        let arming = if mode == Mode::Observe { "'observe'" } else { "'armed'" };
        let cabinet =
            Cabinet::with("serial", &[build.recoat(53)], |config| config.replace("'armed'", arming));
        cabinet.expect_panel("IDLE");
        cabinet.host.set(Input::Bypass, mode == Mode::Bypass);
        cabinet.expect_panel(word);
        cabinet.expect_panel(&format!("{word}: NEVER STOPS"));
        cabinet.printer().heard.clear();
        assert_eq!(cabinet.recoat(&build, 54), State::Warn);
        cabinet.expect_panel("armed, this would STOP");
        cabinet.keep_picture(word);

        let printer = cabinet.printer();
        assert_eq!((printer.permits(), printer.pins[3], printer.relay(4)), ([true; 3], false, false));
        assert!(
            printer
                .heard
                .iter()
                .all(|(_, packet)| packet.mode == Some(mode) && !matches!(packet.message, Message::Stop(_)))
        );
        assert!(printer.heard.iter().any(|(_, packet)| matches!(&packet.message, Message::Warn(notice) if notice.text.as_str().starts_with("would stop"))));
        drop(printer);
        cabinet.show(Frame::new(build.recoat(55).width(), build.recoat(55).height()));
        assert_eq!(cabinet.trigger(55), State::Blind, "a stop that was held back hides nothing that follows");
        cabinet.show(build.recoat(56));
        assert_eq!(cabinet.trigger(56), State::Warn);
        if mode == Mode::Bypass {
            cabinet.host.set(Input::Bypass, false);
            cabinet.expect_permits(false);
        }
    }
}

/// A dark blade crosses the picture, with `behind` in its wake.
fn stroke(ahead: &Frame, behind: &Frame, rightward: bool) -> Vec<Frame> {
    let (width, steps) = (ahead.width(), 16);
    let frame = |step: u32| {
        Frame::from_fn(width, ahead.height(), |x, y| {
            let (travelled, blade) = (if rightward { x } else { width - 1 - x }, step * width / steps);
            if travelled >= blade {
                ahead[(x, y)]
            } else if travelled + width / 8 >= blade {
                Luma([12])
            } else {
                behind[(x, y)]
            }
        })
    };
    (1..=steps + 2).map(frame).collect()
}

#[test]
fn the_pictures_alone_trigger_on_spreading_strokes_and_find_the_parts() {
    let build = build(Story::Torn);
    let cabinet = Cabinet::new("pictures", &[build.exposure(51)]);
    for (count, layer) in (1..).zip(52..=54) {
        let (melted, fresh) = (build.exposure(layer - 1), build.recoat(layer));
        cabinet.show(melted.clone());
        sleep(2.0);
        cabinet.feed(1, b'L', &stroke(&melted, &melted, false));
        sleep(2.0);
        assert_eq!(cabinet.beat().unwrap().0, count - 1, "the return stroke spreads nothing");
        cabinet.feed(1, b'L', &stroke(&melted, &fresh, true));
        assert_eq!(cabinet.expect_verdict(count), if layer == 54 { State::Stop } else { State::Warmup });
    }
    cabinet.expect_permits(false);
    cabinet.expect("every record", || cabinet.records().len() == 3);
    assert!(cabinet.records()[2]["mask_layer"].is_u64());
}

#[test]
fn pins_tell_of_exposures_short_feeds_and_new_builds() {
    let build = build(Story::Healthy);
    let cabinet =
        Cabinet::with("gpio", &[build.recoat(30)], |config| config + "[limits]\nlast_warmup_layer = 0\n");
    let recoat = |frame: Frame| {
        let count = cabinet.records().len();
        cabinet.show(frame);
        cabinet.press(Input::Recoated, 0.1);
        cabinet.expect("a verdict", || cabinet.records().len() > count);
        cabinet.records().pop().unwrap()
    };
    cabinet.expect_permits(true);
    assert_eq!(recoat(build.recoat(31))["layer"], 1);
    cabinet.show(build.exposure(31));
    cabinet.press(Input::Exposed, 0.1);
    sleep(3.0);
    assert!((32..41).any(|layer| recoat(build.recoat(layer))["mask_layer"] == 1));

    let mut starved = build.recoat(41);
    let half = starved.width() as f32 / 2.0;
    for (x, y, grey) in starved.enumerate_pixels_mut() {
        let (x, y) = (x as f32, y as f32);
        if x < half + 40.0 * (y / 25.0).sin() + 15.0 * (y / 7.0).sin() {
            grey[0] = (f32::from(grey[0]) * (0.75 + 0.06 * (y / 11.0).sin() * (x / 31.0).sin())) as u8;
        }
    }
    let short = recoat(starved);
    cabinet.expect("recoat to close", || cabinet.printer().pins[2]);
    assert_eq!(recoat(build.recoat(40))["layer"], short["layer"], "it is the same layer again");
    assert!(!cabinet.printer().pins[2]);

    cabinet.press(Input::NewBuild, 0.6);
    cabinet.expect_panel("IDLE");
    assert_eq!(recoat(build.recoat(30))["layer"], 1);
    for title in ["edge, 100 layers", "all devices work", "New build?"] {
        cabinet.press(Input::NextPage, 0.2);
        cabinet.expect_panel(title);
        sleep(0.3);
    }
    cabinet.press(Input::Acknowledge, 2.5);
    cabinet.expect_panel("IDLE");
}

/// The second camera is a little brighter.
pub fn halves(frame: &Frame) -> [Frame; 2] {
    let (half, height) = (frame.width() / 2, frame.height());
    let [left, mut right] = [0, half].map(|x| imageops::crop_imm(frame, x, 0, half, height).to_image());
    right.iter_mut().for_each(|grey| *grey = grey.saturating_add(*grey / 8));
    [left, right]
}
