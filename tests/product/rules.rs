//! Rules 1 to 8 of `docs/rules.md`. Each runs simulated frames through the whole path; where a rule turns on an exact
//! amount, a second test feeds the policy sketched findings.

use image::Luma;
use layerguard::{
    bed::resize,
    geometry::BedBox,
    inspect::{Defect, Kind},
    monitor::{Memory, Monitor, Record, Verdict},
    policy::{Action, Cause, Observation, Policy, State},
    sim::{Build, Failure, Mount, Story},
};

use crate::{
    sketch::{Bench, MIDDLE, Sketch},
    support::{build, monitor, step, stop, watch},
};

#[test]
fn rule_01_evidence_means_the_same_on_a_coarser_camera() {
    let build = build(Story::Curling, Mount::FillsPicture);
    let stop_at = |pixels: u32| {
        let verdicts =
            watch(&mut monitor(), 30..=100, |layer| resize(&build.recoat(layer), None, (pixels, pixels)));
        stop(&verdicts).map(|verdict| (verdict.layer, verdict.decision.reason.place.unwrap())).unwrap()
    };
    let (fine, coarse) = (stop_at(1400), stop_at(720));
    assert!(fine.0.abs_diff(coarse.0) <= 5, "{fine:?} and {coarse:?}");
    assert!([fine.1, coarse.1].iter().all(|place| place.overlaps(&build.failure.unwrap().place)));
}

#[test]
fn rule_01_evidence_in_different_places_does_not_add_up() {
    let wandering = |layer: u32| {
        Sketch::clean().spot(Kind::SuperElevation, (15.0 + 35.0 * (layer % 3) as f32, 50.0), layer as f32)
    };
    assert_eq!(Bench::default().run(26..100, wandering), None);
}

#[test]
fn rule_02_a_rising_edge_warns_then_stops_before_the_crash() {
    let build = build(Story::Curling, Mount::BesideRecoater);
    let verdicts = watch(&mut monitor(), 26..=100, |layer| build.recoat(layer));
    let (stopped, failure) = (stop(&verdicts).unwrap(), build.failure.unwrap());
    assert!(matches!(stopped.decision.reason.cause, Cause::EdgeRising { .. }));
    assert!((failure.onset..failure.crash - 5).contains(&stopped.layer));
    assert!(verdicts.iter().rev().skip(1).take(4).all(|verdict| verdict.decision.state == State::Warn));
}

#[test]
fn rule_02_healthy_rims_never_stop() {
    let build = build(Story::Healthy, Mount::AtAnAngle);
    assert_eq!(
        stop(&watch(&mut monitor(), 1..=100, |layer| build.recoat(layer))).map(|verdict| &verdict.decision),
        None
    );
}

#[test]
fn rule_02_needs_recurrence_growth_and_the_floor_together() {
    let run = |area: fn(u32) -> f32| {
        Bench::default().run(100..200, |layer| Sketch::clean().raised(area(layer - 100)))
    };
    assert!(run(|age| age as f32 * 0.6).is_some());
    assert_eq!(run(|age| if age % 3 == 0 { age as f32 } else { 0.0 }), None, "it does not recur");
    assert_eq!(run(|age| 50.0 + (age % 2) as f32 * 9.0), None, "it does not grow");
    assert_eq!(run(|age| age as f32 * 0.15), None, "it stays under the floor");
}

#[test]
fn rule_02_a_new_edge_that_scores_the_blade_stops_at_a_lower_floor() {
    let line = |y: f32| BedBox { left: 65.0, top: y - 1.4, right: 95.0, bottom: y + 1.4 };
    let run = |lifting_layers: f32, scored_from: u32, y: f32| {
        Bench::default().run(90..300, |layer| {
            let edge = Sketch::clean().raised(20.0 * ((layer as f32 - 100.0) / lifting_layers).min(1.0));
            if layer < scored_from { edge } else { edge.fill(Kind::Streak, line(y), 1.0) }
        })
    };
    assert_eq!(run(10.0, 120, MIDDLE.1), Some(123));
    assert_eq!(run(10.0, 300, MIDDLE.1), None, "the blade is whole");
    assert_eq!(run(10.0, 120, MIDDLE.1 + 25.0), None, "the streak lies elsewhere");
    assert_eq!(run(150.0, 90, MIDDLE.1), None, "a rim grows slowly under an old nick");
    assert_eq!(run(10.0, 90, MIDDLE.1), None, "the nick is older than the edge");
    assert_eq!(run(70.0, 130, MIDDLE.1), None, "the edge did not leap");

    let after_a_nick_in = |nicked: u32| {
        let mut bench = Bench::default();
        bench.run(30..400, |layer| {
            let edge = Sketch::clean().raised(2.0 * (layer as f32 - 300.0).min(10.0));
            if layer == nicked || layer >= 320 { edge.fill(Kind::Streak, line(MIDDLE.1), 1.0) } else { edge }
        })
    };
    assert_eq!([50, 250].map(after_a_nick_in), [Some(323), None]);
}

#[test]
fn rule_02_bars_whose_ends_lift_warn_within_5_layers_and_stop_within_30() {
    let is_stopped = |seed: u64| {
        let build = Build::new(seed, Story::Lifting, 100);
        let Failure { onset, place, .. } = build.failure.unwrap();
        let verdicts = watch(&mut monitor(), onset - 8..=onset + 30, |layer| build.recoat(layer));
        let warns_of_it = |verdict: &Verdict| {
            let is_the_bar = |defect: &Defect| {
                defect.kind == Kind::SuperElevation && defect.place.overlaps(&place.grown(15.0))
            };
            verdict.decision.state == State::Warn && verdict.findings.defects.iter().any(is_the_bar)
        };
        let first = verdicts.iter().find(|verdict| warns_of_it(verdict)).unwrap();
        assert!((onset..=onset + 5).contains(&first.layer), "{seed}: {}", first.layer - onset);
        stop(&verdicts).is_some()
    };
    assert_eq!([1, 2, 3, 4].map(is_stopped), [true; 4]);
}

#[test]
fn rule_02_a_dark_part_that_reads_as_short_feed_does_not_hide_its_rising_edge() {
    let dark_part = Sketch::clean().fill(Kind::ShortFeed, BedBox::around(MIDDLE, 20.0), 1.0);
    assert!(Bench::default().run(100..200, |layer| dark_part.clone().raised(layer as f32 - 100.0)).is_some());
}

#[test]
fn rule_02_a_ragged_edge_that_reads_as_debris_in_some_layers_still_recurs() {
    let kind = |layer: u32| if layer.is_multiple_of(2) { Kind::Debris } else { Kind::SuperElevation };
    let edge = |layer| Sketch::clean().spot(kind(layer), MIDDLE, layer as f32 - 100.0);
    assert!(Bench::default().run(100..145, edge).is_some());
}

#[test]
fn rule_02_a_gap_is_not_growth_and_does_not_hide_later_growth() {
    let mut bench = Bench::default();
    assert_eq!(bench.run(100..120, |_| Sketch::clean()), None);
    assert_eq!(bench.run(300..340, |_| Sketch::clean().raised(45.0)), None);
    assert!(bench.run(340..380, |layer| Sketch::clean().raised(layer as f32 - 295.0)).is_some());
}

#[test]
fn rule_03_severe_damage_stops_in_that_same_layer() {
    for story in [Story::Torn, Story::Debris] {
        let build = build(story, Mount::AtAnAngle);
        let verdicts = watch(&mut monitor(), 88..=100, |layer| build.recoat(layer));
        let stopped = stop(&verdicts).unwrap();
        assert_eq!(stopped.layer, build.failure.unwrap().onset, "{story:?}");
        assert_eq!(stopped.decision.actions, [Action::Stop]);
    }
}

#[test]
fn rule_03_a_new_sliver_counts_whole_where_its_straight_end_reads_as_an_edge() {
    let (edge, crumb) = (Sketch::clean().raised(45.0), (MIDDLE.0 + 11.0, MIDDLE.1));
    let state_after = |before: Sketch, layer| {
        let mut bench = Bench::default();
        assert_eq!(bench.run(40..50, |_| before.clone()), None);
        bench.decide(layer, &edge.clone().spot(Kind::Debris, crumb, 20.0)).state
    };
    assert_eq!(state_after(Sketch::clean(), 50), State::Stop);
    assert_eq!(state_after(edge.clone(), 50), State::Warn, "the edge was there before");
    assert_eq!(state_after(Sketch::clean(), 70), State::Warn, "it may have risen in the gap");
}

#[test]
fn rule_03_a_bolt_in_the_bare_plate_is_no_wreck_and_a_bare_plate_is_not_ok() {
    let bolt = Sketch::clean().spot(Kind::PartDamage, MIDDLE, 90.0).machine(BedBox::around(MIDDLE, 30.0));
    assert_eq!(Bench::default().decide(3, &bolt).state, State::Warmup);
    let later = Bench::default().decide(50, &bolt);
    assert_eq!((later.state, later.reason.cause), (State::Warn, Cause::Bare));
}

#[test]
fn rule_04_streaks_hopping_slumps_and_crumbs_only_warn() {
    let build = build(Story::Blemished, Mount::FillsPicture);
    let verdicts = watch(&mut monitor(), 50..=100, |layer| build.recoat(layer));
    assert!(verdicts[20..].iter().all(|verdict| verdict.decision.state == State::Warn));
    for kind in [Kind::Streak, Kind::Hopping] {
        assert!(
            verdicts.iter().flat_map(|verdict| &verdict.findings.defects).any(|defect| defect.kind == kind),
            "{kind}"
        );
    }
}

#[test]
fn rule_04_a_lasting_slump_establishes_no_part() {
    let mut bench = Bench::default();
    for layer in 26..200 {
        let decision = bench.decide(layer, &Sketch::clean().strip(Kind::ShortFeed, 20.0).part(MIDDLE));
        assert_eq!((decision.state, decision.actions.len()), (State::Warn, 0));
    }
}

#[test]
fn rule_05_a_lasting_short_feed_asks_for_recoats_then_stops() {
    let builds = [Mount::FillsPicture, Mount::BesideRecoater, Mount::AtAnAngle].map(|mount| {
        let build = build(Story::Starved, mount);
        let verdicts = watch(&mut monitor(), 70..=100, |layer| build.recoat(layer));
        let stopped = stop(&verdicts).unwrap();
        assert!((build.failure.unwrap().onset..build.failure.unwrap().crash).contains(&stopped.layer));
        (
            verdicts.iter().any(|verdict| verdict.decision.actions == [Action::Recoat]),
            stopped.decision.reason.cause.clone(),
        )
    });
    // A part that the front has half bared can read as raised. Then none is asked for, and it may stop the build first.
    assert!(builds.contains(&(true, Cause::PowderShort { layers: 3 })), "{builds:?}");
}

#[test]
fn rule_05_a_short_feed_counts_over_a_part_or_a_third_of_the_bed() {
    let asks_after = |before: Sketch, sketch: Sketch| {
        let mut bench = Bench::default();
        assert_eq!(bench.run(40..50, |_| before.clone()), None);
        bench.decide(50, &sketch).actions == [Action::Recoat]
    };
    let asks = |sketch| asks_after(Sketch::clean(), sketch);
    assert!(asks_after(Sketch::clean().part((14.0, 50.0)), Sketch::clean().strip(Kind::ShortFeed, 25.0)));
    assert!(
        !asks_after(Sketch::clean().raised(15.0), Sketch::clean().strip(Kind::ShortFeed, 70.0)),
        "a part stood raised"
    );
    assert!(asks(Sketch::clean().strip(Kind::ShortFeed, 40.0)));
    assert!(!asks(Sketch::clean().strip(Kind::ShortFeed, 25.0)));
    assert!(
        !asks(Sketch::clean().strip(Kind::ShortFeed, 40.0).spot(Kind::SuperElevation, (70.0, 50.0), 15.0)),
        "a part stands raised"
    );
}

#[test]
fn rule_05_a_sliver_of_metal_along_the_beds_rim_is_no_part_to_starve() {
    let stop_with = |right: f32| {
        let metal = [BedBox { left: 0.0, top: 30.0, right, bottom: 62.0 }];
        let mut bench = Bench::default();
        assert_eq!(bench.run(40..50, |_| Sketch::clean().melted(&metal)), None);
        bench.run(50..60, |_| Sketch::clean().strip(Kind::ShortFeed, 20.0).melted(&metal))
    };
    assert_eq!([8.0, 16.0].map(stop_with), [None, Some(52)]);
}

#[test]
fn rule_05_a_dark_patch_that_ends_short_of_the_beds_edge_is_no_lack_of_powder() {
    let stop_from = |left: f32| {
        let patch = BedBox { left, top: 18.0, right: 82.0, bottom: 82.0 };
        Bench::default().run(50..60, |_| Sketch::clean().fill(Kind::ShortFeed, patch, 1.0))
    };
    assert_eq!([5.0, 15.0].map(stop_from), [Some(52), None]);
}

#[test]
fn rule_05_the_margin_and_the_corners_of_a_part_that_fills_the_plate_are_no_lack_of_powder() {
    let slab = BedBox::around(MIDDLE, 42.0);
    let stop_with = |areas: &[BedBox]| {
        let sketch =
            areas.iter().fold(Sketch::clean(), |sketch, &area| sketch.fill(Kind::ShortFeed, area, 1.0));
        let mut bench = Bench::default();
        assert_eq!(bench.run(40..50, |_| Sketch::clean().melted(&[slab])), None);
        bench.run(50..60, |_| sketch.clone().melted(&[slab]))
    };
    let bed = BedBox::around(MIDDLE, MIDDLE.0);
    let sides = [
        BedBox { right: 22.0, ..bed },
        BedBox { bottom: 22.0, ..bed },
        BedBox { left: 85.0, ..bed },
        BedBox { top: 85.0, ..bed },
    ];
    assert_eq!(stop_with(&[BedBox::around((0.0, 0.0), 22.0)]), None);
    let opposite_corners = [(0.0, 0.0), (bed.right, bed.bottom)].map(|corner| BedBox::around(corner, 38.0));
    assert_eq!(stop_with(&opposite_corners), Some(52));
    assert_eq!([stop_with(&sides), stop_with(&sides[..1]), stop_with(&[bed])], [None, Some(52), Some(52)]);
}

#[test]
fn rule_05_a_doubtful_short_feed_counts_if_its_front_is_sure_or_it_takes_in_much_of_the_beds_rim() {
    let feed = |width_mm, chance| Sketch::clean().strip(Kind::ShortFeed, width_mm).doubted(chance);
    let front = BedBox { left: 42.0, top: 0.0, right: 50.0, bottom: 107.0 };
    let stops = [
        feed(50.0, 0.4).fill(Kind::ShortFeed, front, 1.0),
        feed(60.0, 0.7),
        feed(50.0, 0.4).spot(Kind::ShortFeed, MIDDLE, 100.0),
    ]
    .map(|sketch| Bench::default().run(50..60, |_| sketch.clone()));
    assert_eq!(stops, [Some(52), Some(52), None]);
}

#[test]
fn rule_04_a_short_line_that_keeps_to_the_parts_is_no_streak() {
    let state = |part_right: f32, line_right: f32| {
        let part = BedBox { left: 12.0, top: 45.0, right: part_right, bottom: 60.0 };
        let line = BedBox { left: 12.0, top: 52.0, right: line_right, bottom: 55.0 };
        Bench::default().decide(50, &Sketch::clean().melted(&[part]).fill(Kind::Streak, line, 1.0)).state
    };
    assert_eq!(
        [state(60.0, 60.0), state(35.0, 60.0), state(96.0, 96.0)],
        [State::Ok, State::Warn, State::Warn]
    );
}

#[test]
fn rule_04_wreckage_on_no_part_beside_a_slump_only_warns() {
    let lump = Sketch::clean().spot(Kind::PartDamage, (28.0, 75.0), 80.0);
    let slump = lump.clone().fill(Kind::ShortFeed, BedBox::around((0.0, 30.0), 14.0), 1.0);
    let states = [lump, slump].map(|sketch| Bench::default().decide(50, &sketch).state);
    assert_eq!(states, [State::Stop, State::Warn]);
}

#[test]
fn rule_06_in_warmup_small_things_along_the_border_do_not_warn() {
    let state = |layer, sketch: Sketch| Bench::default().decide(layer, &sketch).state;
    let edge = |at| Sketch::clean().spot(Kind::SuperElevation, at, 15.0);
    assert_eq!([5, 26].map(|layer| state(layer, edge((20.0, 20.0)))), [State::Warmup, State::Warn]);
    assert_eq!(state(5, edge(MIDDLE)), State::Warn);
    assert_eq!(state(5, Sketch::clean().strip(Kind::ShortFeed, 25.0)), State::Warn);
}

#[test]
fn rule_04_a_crack_along_the_beds_edge_only_warns() {
    let stop = |top: f32| {
        let sliver = Sketch::clean().fill(
            Kind::Debris,
            BedBox { left: 30.0, top, right: 70.0, bottom: top + 5.0 },
            1.0,
        );
        Bench::default().run(40..70, |layer| if layer < 50 { Sketch::clean() } else { sliver.clone() })
    };
    assert_eq!([7.0, 17.0].map(stop), [None, Some(50)]);
}

#[test]
fn rule_03_a_glint_of_the_bare_plate_is_severe_only_after_warmup() {
    let decide = |layer| {
        let mut findings =
            Bench::default().findings(layer, &Sketch::clean().spot(Kind::Debris, MIDDLE, 100.0));
        findings.bare = Some(BedBox::around(MIDDLE, 15.0));
        let observation = Observation { findings: Some(&findings), unseen: None };
        Policy::default().decide(layer, &observation, &Default::default()).state
    };
    assert_eq!([2, 26].map(decide), [State::Warn, State::Stop]);
}

#[test]
fn rule_05_a_repeated_recoat_replaces_that_layers_evidence() {
    let (mut bench, short) = (Bench::default(), Sketch::clean().strip(Kind::ShortFeed, 60.0));
    for layer in 50..60 {
        assert_eq!(bench.decide(layer, &short).actions, [Action::Recoat]);
        assert_eq!(bench.decide(layer, &Sketch::clean()).state, State::Ok);
    }
    let requests = (0..6).filter(|_| bench.decide(60, &short).actions == [Action::Recoat]).count();
    assert_eq!(requests, 2, "an empty hopper must not keep the recoater going for ever");
    assert_eq!(bench.run(61..70, |_| short.clone()), Some(62));
}

#[test]
fn rule_06_warmup_suspends_only_rising_edges_and_short_feeds() {
    let early = |story| {
        let build = build(story, Mount::FillsPicture);
        stop(&watch(&mut monitor(), 1..=25, |layer| build.recoat(layer + 69))).map(|verdict| verdict.layer)
    };
    assert_eq!([Story::Curling, Story::Starved, Story::Torn].map(early), [None, None, Some(25)]);
}

#[test]
fn rule_06_warmup_goes_by_the_layers_number() {
    let first = |layer| Bench::default().decide(layer, &Sketch::clean()).state;
    assert_eq!([0, 25, 26].map(first), [State::Warmup, State::Warmup, State::Ok]);
}

#[test]
fn rule_07_no_baseline_absorbs_a_slowly_rising_edge() {
    let mut bench = Bench::default();
    let per_layer = bench.limits.edge_floor_mm2 / 4000.0;
    let stopped = bench.run(26..5000, |layer| Sketch::clean().raised(layer as f32 * per_layer)).unwrap();
    assert!((4000..4010).contains(&stopped), "{stopped}");
}

#[test]
fn rule_07_no_baseline_absorbs_a_slowly_sooting_window() {
    let build = build(Story::Healthy, Mount::FillsPicture);
    let sooted = |layer: u32| {
        imageproc::map::map_pixels(&build.recoat(layer), |Luma([grey])| {
            Luma([(f32::from(grey) * 0.97_f32.powi(layer as i32 - 30)) as u8])
        })
    };
    let verdicts = watch(&mut monitor(), 30..=80, sooted);
    assert!(matches!(stop(&verdicts).unwrap().decision.reason.cause, Cause::MonitorFault { .. }));
}

#[test]
fn rule_08_a_reason_says_what_where_and_since_when() {
    let build = build(Story::Curling, Mount::FillsPicture);
    let verdicts = watch(&mut monitor(), 26..=100, |layer| build.recoat(layer));
    for verdict in verdicts.iter().filter(|verdict| verdict.decision.state != State::Ok) {
        let record = Record::new(verdict);
        assert!(
            record.place.is_some()
                && record.reason.contains("mm from the left")
                && record.reason.contains("since layer")
        );
    }
    let stopped = stop(&verdicts).unwrap();
    let reason = &stopped.decision.reason;
    assert!(reason.to_string().starts_with(&format!("part {}: edge rising", reason.part.unwrap())));
    assert!((build.failure.unwrap().onset..stopped.layer - 3).contains(&reason.since.unwrap()), "{reason}");
}

#[test]
fn memory_keeps_its_size_and_gives_the_same_verdicts_when_restored() {
    let build = build(Story::Curling, Mount::AtAnAngle);
    let (mut live, mut restored) = (monitor(), monitor());
    watch(&mut live, 26..=45, |layer| build.recoat(layer));
    let saved = serde_json::to_string(&live.memory).unwrap();
    restored.memory = serde_json::from_str::<Memory>(&saved).unwrap();
    for layer in 46..=100 {
        let frame = build.recoat(layer);
        assert_eq!(
            step(&mut live, layer, frame.clone()).decision,
            step(&mut restored, layer, frame).decision
        );
    }
    let bytes = |monitor: &Monitor| serde_json::to_string(&monitor.memory).unwrap().len();
    let (wrecked, frames) = (bytes(&live), [97, 98, 99, 100].map(|layer| build.recoat(layer)));
    (101..300).for_each(|layer| _ = step(&mut live, layer, frames[(layer as usize - 1) % 4].clone()));
    assert!(bytes(&live) < wrecked * 11 / 10, "{} against {wrecked}", bytes(&live));
}
