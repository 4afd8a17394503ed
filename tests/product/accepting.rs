//! Rules 10, 14 and 15 of `docs/rules.md`: what the policy makes of a missed layer, an acknowledgement and a cancelled part.

use layerguard::{
    bed::Blindness,
    inspect::Kind,
    policy::{Action, Cause, State},
};

use crate::sketch::{Bench, MIDDLE, Sketch};

const ELSEWHERE: (f32, f32) = (25.0, 80.0);

/// A quarter of a square millimetre a layer, from layer 100.
fn rising(layer: u32) -> Sketch {
    Sketch::clean().part(MIDDLE).raised((layer - 100) as f32 / 4.0)
}

fn debris(at: (f32, f32), area_mm2: f32) -> Sketch {
    Sketch::clean().spot(Kind::Debris, at, area_mm2)
}

#[test]
fn rule_14_an_accepted_edge_stops_again_at_half_as_much_more() {
    let mut bench = Bench::default();
    let first = bench.run(100..400, rising).unwrap();
    assert_eq!(bench.acknowledge(), None);
    let second = bench.run(first + 1..400, rising).unwrap();
    assert!(((second - 100) as f32 / (first - 100) as f32 - 1.5).abs() < 0.03, "{first} and {second}");
}

#[test]
fn rule_14_a_new_place_or_new_severe_damage_stops_again() {
    let accepted = || {
        let mut bench = Bench::default();
        let layer = bench.run(100..400, rising).unwrap();
        bench.acknowledge();
        (bench, layer)
    };
    let (mut bench, layer) = accepted();
    assert!(
        bench
            .run(layer + 1..layer + 9, |_| rising(layer).spot(Kind::SuperElevation, ELSEWHERE, 36.0))
            .is_some()
    );
    let (mut bench, layer) = accepted();
    assert_eq!(
        bench.decide(layer + 1, &Sketch::clean().spot(Kind::PartDamage, MIDDLE, 51.0)).state,
        State::Stop
    );
}

#[test]
fn rule_14_a_dressed_edge_starts_afresh() {
    let mut bench = Bench::default();
    let first = bench.run(100..400, rising).unwrap();
    bench.acknowledge();
    assert_eq!(bench.run(first + 1..900, |layer| rising(layer - first + 100)), Some(2 * first - 100));
}

#[test]
fn rule_14_accepted_wreckage_may_lie_but_not_grow_or_come_back() {
    let stop_after = |later: fn(u32) -> f32| {
        let mut bench = Bench::default();
        assert_eq!(bench.run(40..60, |layer| debris(MIDDLE, if layer == 50 { 60.0 } else { 0.0 })), Some(50));
        assert_eq!(bench.acknowledge(), None);
        bench.run(51..90, |layer| debris(MIDDLE, later(layer)))
    };
    assert_eq!(stop_after(|_| 70.0), None);
    assert_eq!(stop_after(|layer| if layer < 60 { 60.0 } else { 95.0 }), Some(60));
    assert_eq!(stop_after(|layer| if layer < 60 { 0.0 } else { 55.0 }), Some(60));
}

#[test]
fn rule_14_a_second_wreck_in_the_same_layer_takes_its_own_acknowledgement() {
    let mut bench = Bench::default();
    assert_eq!(bench.run([50], |_| debris(MIDDLE, 80.0).spot(Kind::Debris, ELSEWHERE, 60.0)), Some(50));
    bench.restart();
    assert!(bench.acknowledge().unwrap().place.unwrap().contains(ELSEWHERE));
    assert_eq!(bench.acknowledge(), None);
}

#[test]
fn rule_14_two_more_short_feeds_or_one_more_blind_layer_stop_again() {
    for (sketch, again) in [(Sketch::clean().strip(Kind::ShortFeed, 60.0), 54), (Sketch::dark(), 53)] {
        let mut bench = Bench::default();
        assert_eq!(bench.run(50..60, |_| sketch.clone()), Some(52));
        assert_eq!(bench.acknowledge(), None);
        assert_eq!(bench.run(53..60, |_| sketch.clone()), Some(again));
    }
}

#[test]
fn rule_10_layers_that_are_missed_count_as_blind_and_cost_no_evidence() {
    let undisturbed = Bench::default().run(100..400, rising);
    let mut bench = Bench::default();
    assert_eq!(bench.run(100..189, rising), None);
    let miss = |bench: &mut Bench| bench.policy.miss(Blindness::NoLayer, &bench.limits).state;
    assert_eq!([miss(&mut bench), miss(&mut bench)], [State::Blind; 2]);
    let mut unfed = Bench::default();
    unfed.policy = bench.policy.clone();
    assert_eq!(miss(&mut unfed), State::Stop);
    assert_eq!(bench.run(189..400, rising), undisturbed);
}

#[test]
fn rule_15_a_cancelled_part_may_rise_but_not_break() {
    let cancelled = || {
        let mut bench = Bench::default();
        assert_eq!(bench.run(100..185, rising), None);
        bench.cancel();
        assert_eq!(bench.run(185..500, rising), None);
        bench
    };
    let torn = cancelled().decide(500, &Sketch::clean().spot(Kind::PartDamage, MIDDLE, 60.0));
    assert!(torn.state == State::Stop && matches!(torn.reason.cause, Cause::Severe { .. }));
    let starved = cancelled().decide(500, &rising(500).strip(Kind::ShortFeed, 40.0));
    assert!(!starved.actions.contains(&Action::Recoat), "it still stands in the blade's way");

    let neighbour = (MIDDLE.0 + 21.0, MIDDLE.1);
    let beside = |layer: u32| rising(500).spot(Kind::SuperElevation, neighbour, (layer - 500) as f32);
    assert!(cancelled().run(500..545, beside).is_some_and(|layer| layer > 522));
}
