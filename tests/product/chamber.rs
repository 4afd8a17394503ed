//! What really happens in a chamber, each with its right outcome. All of it is simulated.

use image::Luma;
use layerguard::{
    bed::Blindness,
    camera::Frame,
    config::Limits,
    guard::{Event, Order},
    inspect::Kind,
    monitor::{Monitor, Verdict},
    policy::{Cause, Observation, Policy, State},
    sim::{Build, Dice, Job, Mount, Nest, Powder, Story},
    trigger::{Cue, Signal},
};

use crate::{
    guard::Post,
    sketch::{Bench, Sketch},
    support::{build, monitor, step, stop, watch},
};

const CRASH: u32 = 95;

/// Seen at an angle.
fn of(job: Job, story: Story) -> Build {
    Build::of(job, 2, story, 100)
}

fn usual(story: Story) -> Build {
    of(Job::USUAL, story)
}

/// `gain` takes the layer, and a place in the picture from 0 to 1.
fn lit(build: &Build, gain: impl Fn(u32, f32, f32) -> f32) -> impl Fn(u32) -> Frame {
    move |layer| {
        let frame = build.recoat(layer);
        let (width, height) = (frame.width() as f32, frame.height() as f32);
        Frame::from_fn(frame.width(), frame.height(), |x, y| {
            Luma([(f32::from(frame[(x, y)][0]) * gain(layer, x as f32 / width, y as f32 / height)).round()
                as u8])
        })
    }
}

fn states(verdicts: &[Verdict]) -> Vec<State> {
    verdicts.iter().map(|verdict| verdict.decision.state).collect()
}

/// A good build stays `ok`, and a curling edge is stopped in time.
#[track_caller]
fn expect_no_effect(gain: impl Fn(u32, f32, f32) -> f32) {
    let good = watch(&mut monitor(), 40..=55, lit(&usual(Story::Healthy), &gain));
    assert_eq!(states(&good), [State::Ok; 16]);
    expect_edge_stop(&watch(&mut monitor(), 40..=CRASH - 1, lit(&usual(Story::Curling), gain)));
}

#[track_caller]
fn expect_edge_stop(verdicts: &[Verdict]) -> u32 {
    let stop = stop(verdicts).expect("a stop");
    assert!(matches!(stop.decision.reason.cause, Cause::EdgeRising { .. }), "{}", stop.decision.reason);
    stop.layer
}

#[track_caller]
fn expect_monitor_fault(verdicts: &[Verdict]) -> (u32, Blindness) {
    match stop(verdicts).map(|stop| (stop.layer, &stop.decision.reason.cause)) {
        Some((layer, Cause::MonitorFault { last, .. })) => (layer, last.clone()),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_lamp_that_dims_by_half_changes_nothing() {
    expect_no_effect(|layer, _, _| (1.0 - 0.05 * (layer as f32 - 44.0)).clamp(0.5, 1.0));
}

#[test]
fn a_lamp_that_flickers_and_bands_the_picture_changes_nothing() {
    let flicker: Vec<f32> = (0..=CRASH).map(|layer| Dice::new(layer.into()).between(0.7, 1.2)).collect();
    expect_no_effect(|layer, _, y| flicker[layer as usize] * (1.0 + 0.03 * (12.0 * y + layer as f32).sin()));
}

#[test]
fn a_lamp_that_fails_is_blind_and_stops_the_third_layer() {
    let build = usual(Story::Healthy);
    let verdicts =
        watch(&mut monitor(), 40..=55, lit(&build, |layer, _, _| if layer < 46 { 1.0 } else { 0.05 }));
    assert_eq!(expect_monitor_fault(&verdicts), (48, Blindness::Dark));
    assert_eq!(states(&verdicts[5..8]), [State::Ok, State::Blind, State::Blind]);
}

#[test]
fn soot_on_the_window_is_no_defect_and_ends_as_a_monitor_fault() {
    let soot = |layer: u32, x: f32, y: f32| {
        (-0.04 * layer.saturating_sub(34) as f32 * (-((x - 0.6).hypot(y - 0.4) / 0.3).powi(2)).exp()).exp()
    };
    let verdicts = watch(&mut monitor(), 30..=90, lit(&usual(Story::Healthy), soot));
    assert_eq!(expect_monitor_fault(&verdicts).1, Blindness::Dark);
    assert_eq!(states(&verdicts[..15]), [State::Ok; 15]);
}

#[test]
fn an_open_door_changes_nothing_until_its_light_blinds() {
    expect_no_effect(|layer, _, y| if layer < 46 { 1.0 } else { 1.1 + 0.3 * y });
    let build = usual(Story::Healthy);
    let sun = |layer: u32, _, y: f32| if layer == 46 { 1.0 + 8.0 * y * y } else { 1.0 };
    assert_eq!(
        states(&watch(&mut monitor(), 40..=47, lit(&build, sun))[5..]),
        [State::Ok, State::Blind, State::Ok]
    );
}

/// A live camera also waits until it has stopped moving.
#[test]
fn a_hand_that_rests_over_the_bed_is_never_ok() {
    let build = usual(Story::Healthy);
    let mut monitor = monitor();
    watch(&mut monitor, 40..=45, |layer| build.recoat(layer));
    let is_covered = |x: f32, y: f32| (x - 0.5).hypot(y - 0.55) < 0.12 || y > 0.55 && (x - 0.5).abs() < 0.1;
    for (name, tone) in [("dark glove", 0.3), ("white glove", 1.9)] {
        let frame = lit(&build, |_, x, y| if is_covered(x, y) { tone } else { 1.0 })(46);
        assert_ne!(step(&mut monitor.clone(), 46, frame).decision.state, State::Ok, "{name}");
    }
}

#[test]
fn a_brush_that_is_left_on_the_bed_is_never_ok() {
    for seed in 1..=4 {
        let (build, mut monitor) = (Build::new(seed, Story::Healthy, 100), monitor());
        watch(&mut monitor, 40..=45, |layer| build.recoat(layer));
        let is_covered = |x: f32, y: f32| (x - 0.5).abs() < 0.1 && (y - 0.55 - 0.3 * (x - 0.5)).abs() < 0.025;
        let verdicts =
            watch(&mut monitor, 46..=49, lit(&build, |_, x, y| if is_covered(x, y) { 0.3 } else { 1.0 }));
        assert!(!states(&verdicts).contains(&State::Ok), "seed {seed}");
    }
}

#[test]
fn a_knocked_camera_is_blind_and_stops_the_third_layer() {
    let build = usual(Story::Healthy);
    let frame = |layer| {
        let (frame, shift) = (build.recoat(layer), if layer < 46 { 0 } else { 45 });
        Frame::from_fn(frame.width(), frame.height(), |x, y| frame[(x.saturating_sub(shift), y)])
    };
    assert_eq!(expect_monitor_fault(&watch(&mut monitor(), 40..=60, frame)), (48, Blindness::Moved));
}

#[test]
fn a_restart_or_a_double_recoat_in_every_layer_moves_no_stop() {
    let build = build(Story::Curling, Mount::BesideRecoater);
    let frames: Vec<Frame> = (40..CRASH).map(|layer| build.recoat(layer)).collect();
    let stop_with = |before: &dyn Fn(&mut Monitor, u32, &Frame)| {
        let mut monitor = monitor();
        (40..).zip(&frames).find_map(|(layer, frame)| {
            before(&mut monitor, layer, frame);
            (step(&mut monitor, layer, frame.clone()).decision.state == State::Stop).then_some(layer)
        })
    };
    let restarted = stop_with(&|monitor, _, _| {
        monitor.memory = serde_json::from_str(&serde_json::to_string(&monitor.memory).unwrap()).unwrap()
    });
    let doubled = stop_with(&|monitor, layer, frame| {
        // No two pictures are the same.
        _ = step(
            monitor,
            layer,
            imageproc::map::map_pixels(frame, |Luma([grey])| Luma([grey.saturating_add(1)])),
        )
    });
    let plain = stop_with(&|_, _, _| {});
    assert!(plain.is_some() && [restarted, doubled] == [plain; 2], "{plain:?}, {restarted:?}, {doubled:?}");
}

/// Whether the guard's misses stop a machine that runs, with layers of these times.
fn is_stopped_by_waiting(seconds: impl IntoIterator<Item = f32>) -> bool {
    let (mut post, mut policy, limits) = (Post::new(), Policy::default(), Limits::default());
    let findings = Bench::default().findings(30, &Sketch::clean());
    post.tell(Event::Signal(Signal::Running(true)));
    for (layer, seconds) in (30..).zip(seconds) {
        _ = policy.decide(layer, &Observation { findings: Some(&findings), unseen: None }, &limits);
        post.layer(layer, State::Ok, Cause::Clear);
        post.wait(seconds).iter().for_each(|_| _ = policy.miss(Blindness::NoLayer, &limits));
    }
    policy.stop().is_some()
}

#[test]
fn layers_of_5_seconds_to_10_minutes_in_any_order_stop_nothing() {
    let mut dice = Dice::new(1);
    assert!(!is_stopped_by_waiting([5.0; 30]) && !is_stopped_by_waiting([600.0; 30]));
    assert!(!is_stopped_by_waiting((0..500).map(|_| if dice.chance(0.1) {
        600.0
    } else {
        dice.spread(5.0, 60.0)
    })));
    assert!(is_stopped_by_waiting([5.0, 5.0, 700.0]));
}

#[test]
fn a_fast_machine_whose_trigger_fails_is_blind_within_seven_recoats() {
    let mut post = Post::new();
    post.layer(30, State::Ok, Cause::Clear);
    let is_missed = |_: &u32| {
        post.tell(Event::Seen(Cue::Recoated(Err(Blindness::Moving))));
        post.wait(5.0) == [Order::Miss(Blindness::NoLayer)]
    };
    assert_eq!((1..=13).filter(is_missed).collect::<Vec<_>>(), [7, 10, 13]);
}

#[test]
fn a_pause_of_hours_is_waiting_and_leaves_the_watch_as_close_as_before() {
    let mut post = Post::new();
    let run = |post: &mut Post, running| _ = post.tell(Event::Signal(Signal::Running(running)));
    run(&mut post, true);
    post.layer(30, State::Ok, Cause::Clear);
    run(&mut post, false);
    assert_eq!(
        (post.wait(5.0 * 3600.0), post.status().state, post.permits()),
        (vec![], State::Waiting, true)
    );
    run(&mut post, true);
    post.layer(31, State::Ok, Cause::Clear);
    assert_eq!((post.status().state, post.wait(121.0).len()), (State::Ok, 1));
}

/// With exposures, as the service takes them.
fn watch_whole(build: &Build, layers: impl IntoIterator<Item = u32>) -> Vec<Verdict> {
    let (mut monitor, mut verdicts) = (monitor(), Vec::new());
    for layer in layers {
        verdicts.push(step(&mut monitor, layer, build.recoat(layer)));
        if stop(&verdicts).is_some() {
            break;
        }
        if monitor.wants_exposure(layer)
            && let Ok(exposure) = monitor.segment(layer, &build.exposure(layer))
        {
            monitor.adopt(exposure.mask);
        }
    }
    verdicts
}

/// A good build runs on where its parts show most, and a curling edge is stopped in time. Gives the good one's states.
#[track_caller]
fn expect_watched(job: Job) -> Vec<State> {
    let good = watch_whole(&of(job, Story::Healthy), (26..=29).chain(89..=100));
    assert_eq!(stop(&good).map(|stop| stop.decision.reason.to_string()), None);
    expect_edge_stop(&watch_whole(&of(job, Story::Curling), 40..=CRASH - 1));
    states(&good)
}

#[test]
fn three_hundred_small_parts_are_watched() {
    expect_watched(Job { nest: Nest::Crowded, ..Job::USUAL });
}

#[test]
fn one_part_that_fills_the_plate_is_watched() {
    expect_watched(Job { nest: Nest::Slab, ..Job::USUAL });
}

#[test]
fn lattices_and_supports_are_watched() {
    expect_watched(Job { nest: Nest::Lattice, ..Job::USUAL });
}

#[test]
fn the_many_thin_rims_of_a_crowded_plate_or_a_lattice_stay_under_the_floor() {
    let hardest = [(Nest::Crowded, 940_021), (Nest::Crowded, 940_185), (Nest::Lattice, 940_059)];
    for (nest, seed) in hardest {
        let build = Build::of(Job { nest, ..Job::USUAL }, seed, Story::Healthy, 100);
        let severity = watch_whole(&build, 93..=100).last().unwrap().severity;
        assert!(severity < 0.85, "{nest:?}, seed {seed}: {severity}");
    }
}

#[test]
fn bright_aluminium_and_dark_titanium_are_watched() {
    for powder in [Powder::Aluminium, Powder::Titanium] {
        assert_eq!(expect_watched(Job { powder, ..Job::USUAL }), [State::Ok; 16], "{powder:?}");
    }
}

#[test]
fn a_dark_reflection_over_a_part_stops_nothing() {
    let verdicts = watch_whole(&Build::new(1, Story::Healthy, 100), 40..=55);
    assert_eq!(stop(&verdicts).map(|stop| stop.decision.reason.to_string()), None);
}

#[test]
fn a_part_that_starts_late_is_no_debris_and_is_watched() {
    let job = Job { nest: Nest::Late, ..Job::USUAL };
    assert_eq!(states(&watch_whole(&of(job, Story::Healthy), 26..=40)), [State::Ok; 15]);
    expect_edge_stop(&watch_whole(&of(job, Story::Curling), 26..=CRASH - 1));
}

#[test]
fn a_blade_nick_warns_all_through_and_neither_stops_a_good_build_nor_hides_a_bad_one() {
    let nicked = |story: Story| {
        let build = build(story, Mount::FillsPicture);
        let across = build.places()[0].centre().1 / 250.0;
        watch(
            &mut monitor(),
            26..=CRASH - 1,
            lit(&build, |_, _, y| if (y - across).abs() < 0.003 { 0.8 } else { 1.0 }),
        )
    };
    let warns_of_it = |verdict: &Verdict| {
        verdict.decision.state == State::Warn
            && verdict.findings.defects.iter().any(|defect| defect.kind == Kind::Streak)
    };
    let quiet = nicked(Story::Healthy).into_iter().find(|verdict| !warns_of_it(verdict));
    assert_eq!(quiet.map(|verdict| (verdict.layer, verdict.decision.reason.to_string())), None);
    expect_edge_stop(&nicked(Story::Curling));
}
