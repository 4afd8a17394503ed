//! Rules 9 and 11 of `docs/rules.md`: what cannot be judged, and what comes of it.

use std::time::Duration;

use image::{Luma, imageops};
use layerguard::{
    bed::{Blindness, resize},
    camera::Frame,
    config::OnMonitorFault,
    geometry::BedBox,
    inspect::Kind,
    policy::{Action, Cause, State},
    sim::{Mount, Story},
};

use crate::{
    sketch::{Bench, MIDDLE, Sketch},
    support::{build, monitor, step, stop, watch},
};

#[test]
fn rule_09_what_cannot_be_judged_is_blind_until_the_next_good_layer() {
    let build = build(Story::Healthy, Mount::BesideRecoater);
    let mut surveyed = monitor();
    watch(&mut surveyed, 40..=45, |layer| build.recoat(layer));
    let (before, frame) = (build.recoat(45), build.recoat(46));
    let (width, height) = frame.dimensions();
    let changed = |grey: &dyn Fn(u32, u32) -> u8| Frame::from_fn(width, height, |x, y| Luma([grey(x, y)]));
    let cases = [
        (changed(&|_, _| 0), Blindness::Dark),
        (changed(&|_, _| 255), Blindness::Glare),
        (changed(&|x, y| if x > width / 2 { 1 } else { frame[(x, y)][0] }), Blindness::Dark),
        (changed(&|x, y| if y > height * 2 / 3 { 128 } else { frame[(x, y)][0] }), Blindness::NoGrain),
        (imageops::blur(&frame, 6.0), Blindness::NoGrain),
        (before.clone(), Blindness::Frozen),
        (
            changed(&|x, y| if x < width / 2 { before[(x, y)][0] } else { frame[(x, y)][0] }),
            Blindness::Frozen,
        ),
        (changed(&|x, y| frame[(x.saturating_sub(30), y)][0]), Blindness::Moved),
        (resize(&frame, None, (640, 480)), Blindness::Resized { now: (640, 480), before: (width, height) }),
    ];
    for (bad, blindness) in cases {
        let mut monitor = monitor();
        monitor.memory = surveyed.memory.clone();
        let verdict = step(&mut monitor, 46, bad);
        assert_eq!(
            (verdict.decision.state, &verdict.decision.reason.cause),
            (State::Blind, &Cause::Unseen(blindness))
        );
        assert!(verdict.findings.defects.is_empty(), "{}", verdict.decision.reason);
        assert_eq!(step(&mut monitor, 47, build.recoat(47)).decision.state, State::Ok);
    }
}

#[test]
fn rule_09_the_next_frame_is_tried_before_a_layer_is_blind() {
    let frame = build(Story::Healthy, Mount::FillsPicture).recoat(40);
    let frames = [Err(Blindness::NoFrame), Ok(Frame::new(frame.width(), frame.height())), Ok(frame)];
    assert_eq!(monitor().step(40, frames, Duration::ZERO).decision.state, State::Ok);
    assert_eq!(monitor().step(40, [], Duration::ZERO).decision.state, State::Blind);
}

#[test]
fn rule_09_evidence_does_not_fade_while_its_place_is_unseen() {
    let mut bench = Bench::default();
    bench.limits.on_monitor_fault = OnMonitorFault::Alarm;
    assert_eq!(bench.run(50..70, |layer| Sketch::clean().raised(layer as f32 - 50.0)), None);
    assert_eq!(bench.run(70..150, |_| Sketch::clean().hidden(BedBox::around(MIDDLE, 20.0))), None);
    let covered = Sketch::clean().machine(BedBox::around(MIDDLE, 20.0));
    assert_eq!(bench.run(150..170, |_| covered.clone()), None);
    let seen_again = bench.decide(170, &Sketch::clean());
    assert_eq!(seen_again.state, State::Warn);
    assert!(seen_again.reason.since.unwrap() < 60);
}

#[test]
fn rule_09_the_seen_part_of_a_bed_can_still_stop_the_build() {
    let sketch =
        Sketch::clean().spot(Kind::PartDamage, MIDDLE, 90.0).hidden(BedBox::around((0.0, 0.0), 30.0));
    assert_eq!(Bench::default().decide(50, &sketch).state, State::Stop);
}

#[test]
fn rule_11_three_blind_layers_in_a_row_or_five_in_ten_pause_the_build() {
    let build = build(Story::Healthy, Mount::FillsPicture);
    let stop_with = |blind: &[u32]| {
        let frame = |layer| if blind.contains(&layer) { Frame::new(800, 800) } else { build.recoat(layer) };
        stop(&watch(&mut monitor(), 30..=44, frame)).map(|verdict| verdict.layer)
    };
    assert_eq!(stop_with(&[33, 34, 35]), Some(35));
    assert_eq!(stop_with(&[31, 32, 35, 37, 40]), Some(40));
    assert_eq!(stop_with(&[31, 32, 35, 37, 41]), None);
}

#[test]
fn rule_11_a_plate_that_glares_in_places_under_the_first_coats_is_blind_but_no_fault() {
    let build = build(Story::Healthy, Mount::FillsPicture);
    let states = |first: u32, white_share: f32| {
        let frame = |layer: u32| {
            let frame = build.recoat(layer);
            let white = |x: u32| (x as f32) < white_share * frame.width() as f32;
            Frame::from_fn(frame.width(), frame.height(), |x, y| {
                if white(x) && y > 250 { Luma([255]) } else { frame[(x, y)] }
            })
        };
        watch(&mut monitor(), first..=first + 3, frame)
            .iter()
            .map(|verdict| verdict.decision.state)
            .collect::<Vec<_>>()
    };
    assert_eq!(states(20, 0.3), [State::Blind; 4]);
    assert_eq!([states(30, 0.3), states(20, 1.0)], [[State::Blind, State::Blind, State::Stop]; 2]);
}

#[test]
fn rule_11_a_glaring_plate_does_not_excuse_a_dark_region() {
    let build = build(Story::Healthy, Mount::FillsPicture);
    let frame = |layer: u32| {
        let frame = build.recoat(layer);
        let quarter = frame.width() / 4;
        Frame::from_fn(frame.width(), frame.height(), |x, y| match (x / quarter, y / quarter) {
            (1, 1) => Luma([255]),
            (2, 2) => Luma([0]),
            _ => frame[(x, y)],
        })
    };
    assert_eq!(stop(&watch(&mut monitor(), 20..=24, frame)).map(|verdict| verdict.layer), Some(22));
}

#[test]
fn rule_11_a_site_may_choose_an_alarm_instead() {
    let mut bench = Bench::default();
    bench.limits.on_monitor_fault = OnMonitorFault::Alarm;
    assert_eq!(bench.run(30..32, |_| Sketch::dark()), None);
    let third = bench.decide(32, &Sketch::dark());
    assert_eq!((third.state, third.actions.as_slice()), (State::Blind, [Action::Alarm].as_slice()));
    assert_eq!(bench.decide(33, &Sketch::clean()).state, State::Ok);
}
