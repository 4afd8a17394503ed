//! Forty whole simulated builds. Too slow for every change: `make figures` runs it.

use layerguard::{
    policy::State,
    sim::{Build, Story},
};
use rayon::prelude::*;

use crate::support::{monitor, stop, watch};

const LAYERS: u32 = 160;

#[test]
#[ignore = "takes minutes"]
fn no_healthy_build_is_stopped_and_every_failing_one_is_in_time() {
    // Nothing is tuned on the default seeds. Give others while working.
    let first_seed: u64 = std::env::var("FIRST_SEED").map_or(900_000, |seed| seed.parse().unwrap());
    let plan = [
        (Story::Healthy, 15),
        (Story::Blemished, 5),
        (Story::Curling, 11),
        (Story::Torn, 3),
        (Story::Debris, 3),
        (Story::Starved, 3),
    ];
    let stories = plan.into_iter().flat_map(|(story, count)| [story].repeat(count));
    let builds: Vec<Build> =
        (first_seed..).zip(stories).map(|(seed, story)| Build::new(seed, story, LAYERS)).collect();
    let outcomes: Vec<(bool, String)> = builds.par_iter().map(outcome).collect();
    outcomes.iter().for_each(|(right, line)| println!("{} {line}", if *right { "right" } else { "WRONG" }));
    assert!(outcomes.iter().all(|(right, _)| *right));
}

fn outcome(build: &Build) -> (bool, String) {
    let verdicts = watch(&mut monitor(), 1..=LAYERS, |layer| build.recoat(layer));
    let warned = verdicts.iter().filter(|verdict| verdict.decision.state == State::Warn).count();
    let (right, result) = match (stop(&verdicts), build.failure) {
        (None, failure) => (failure.is_none(), "not stopped".into()),
        (Some(stopped), None) => {
            (false, format!("stopped at {}: {}", stopped.layer, stopped.decision.reason))
        }
        (Some(stopped), Some(failure)) => (
            (failure.onset..failure.crash).contains(&stopped.layer),
            format!(
                "lead {} of {}: {}",
                i64::from(failure.crash) - i64::from(stopped.layer),
                failure.crash - failure.onset,
                stopped.decision.reason
            ),
        ),
    };
    (right, format!("seed {} {:?} {:?}, warned {warned}, {result}", build.seed, build.story, build.mount))
}
