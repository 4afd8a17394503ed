//! The whole monitor on simulated builds with both phases, with and without each net.

use std::time::{Duration, Instant};

use anyhow::Result;
use rayon::prelude::*;

use super::{
    Report,
    prefiltered::{Counts, error_squares},
    report::percent,
};
use crate::{
    config::Settings,
    monitor::Monitor,
    net::Nets,
    policy::{Reason, State},
    sim::{Build, Story},
};

/// What goes wrong in every other build, in turn.
const FAILURES: [Story; 5] = [Story::Curling, Story::Torn, Story::Curling, Story::Debris, Story::Starved];
const HARMLESS: [Story; 4] = [Story::Healthy, Story::Healthy, Story::Healthy, Story::Blemished];

struct Setup {
    name: &'static str,
    segments: bool,
    scores_parts: bool,
    only_near_parts: bool,
}

const SETUPS: [Setup; 5] = [
    Setup { name: "All three (default)", segments: true, scores_parts: true, only_near_parts: false },
    Setup {
        name: "No segmenter, as with no exposures",
        segments: false,
        scores_parts: true,
        only_near_parts: false,
    },
    Setup { name: "No deformation net", segments: true, scores_parts: false, only_near_parts: false },
    Setup { name: "SmallNet alone", segments: false, scores_parts: false, only_near_parts: false },
    Setup { name: "All three, only near parts", segments: true, scores_parts: true, only_near_parts: true },
];

/// One build under one setup.
#[derive(Default)]
struct Outcome {
    stop: Option<(u32, Reason)>,
    warned: u32,
    layers: u32,
    time: Duration,
}

pub fn evaluate(
    nets: &Nets,
    first_seed: u64,
    count: usize,
    layers: u32,
    report: &mut Report,
    done: impl Fn() + Sync,
) -> Result<()> {
    let story = |index: usize| {
        let stories: &[Story] = if index.is_multiple_of(2) { &FAILURES } else { &HARMLESS };
        stories[index / 2 % stories.len()]
    };
    let builds: Vec<Build> = (0..count)
        .map(|index| Build::new(first_seed.wrapping_add(index as u64), story(index), layers))
        .collect();
    let outcomes: Vec<[Outcome; SETUPS.len()]> =
        builds.par_iter().with_max_len(1).map(|build| (watch(nets, build), done()).0).collect();

    report.say("## Simulated builds");
    report.say(&format!(
        "{count} builds of {layers} layers from seed {first_seed}, with both phases. The lead is from the stop to the crash."
    ));
    let rows = SETUPS.iter().enumerate().map(|(index, setup)| {
        summary(setup.name, &builds.iter().zip(outcomes.iter().map(|each| &each[index])).collect::<Vec<_>>())
    });
    let heading = [
        "Nets",
        "False stops",
        "Stopped in time",
        "Curling: median lead",
        "Least lead",
        "Healthy layers in warn, %",
        "ms a layer",
    ];
    report.table(&heading, rows);

    let mut wrong = Vec::new();
    for (build, outcomes) in builds.iter().zip(&outcomes) {
        for (setup, outcome) in SETUPS.iter().zip(outcomes).filter(|(_, outcome)| !is_right(build, outcome)) {
            let result = outcome
                .stop
                .as_ref()
                .map_or("not stopped".into(), |(layer, reason)| format!("layer {layer}: {reason}"));
            wrong.push(vec![build.seed.to_string(), format!("{:?}", build.story), setup.name.into(), result]);
        }
    }
    if !wrong.is_empty() {
        report.table(&["Went wrong: seed", "Story", "Nets", "Result"], wrong);
    }
    builds
        .iter()
        .find(|build| build.story == Story::Curling)
        .map_or(Ok(()), |build| plot_squares(nets, build, report))
}

fn watch(nets: &Nets, build: &Build) -> [Outcome; SETUPS.len()] {
    let mut runs = SETUPS.map(|Setup { segments, scores_parts, only_near_parts, .. }| {
        (
            Monitor::new(nets, Settings { scores_parts, only_near_parts, ..Settings::default() }),
            segments,
            Outcome::default(),
        )
    });
    for layer in 1..=build.layers {
        let mut running = runs.iter_mut().filter(|(.., outcome)| outcome.stop.is_none()).peekable();
        if running.peek().is_none() {
            break;
        }
        // Every monitor has seen the same frames, so one mask serves them all.
        let (frame, mut mask) = (build.recoat(layer), None);
        for (monitor, segments, outcome) in running {
            let (frames, start) = ([Ok(frame.clone())], Instant::now());
            let decision = monitor.step(layer, frames, Duration::ZERO).decision;
            outcome.time += start.elapsed();
            outcome.layers += 1;
            outcome.warned += u32::from(decision.state == State::Warn);
            outcome.stop = (decision.state == State::Stop).then_some((layer, decision.reason));
            if *segments
                && monitor.wants_exposure(layer)
                && let Ok(exposure) =
                    mask.get_or_insert_with(|| monitor.segment(layer, &build.exposure(layer)))
            {
                monitor.adopt(exposure.mask.clone());
            }
        }
    }
    runs.map(|(.., outcome)| outcome)
}

fn is_right(build: &Build, outcome: &Outcome) -> bool {
    match (&outcome.stop, build.failure) {
        (Some((layer, _)), Some(failure)) => (failure.onset..failure.crash).contains(layer),
        (stop, failure) => stop.is_none() && failure.is_none(),
    }
}

fn summary(name: &str, runs: &[(&Build, &Outcome)]) -> Vec<String> {
    let of = |failing: bool, right: bool| {
        let own = || runs.iter().filter(|(build, _)| build.failure.is_some() == failing);
        format!(
            "{} of {}",
            own().filter(|(build, outcome)| is_right(build, outcome) == right).count(),
            own().count()
        )
    };
    let with = |story: Story| runs.iter().filter(move |(build, _)| build.story == story);
    let lead = |(build, outcome): &(&Build, &Outcome)| {
        Some(build.failure?.crash.saturating_sub(outcome.stop.as_ref()?.0))
    };
    let mut leads: Vec<u32> = with(Story::Curling).map(|run| lead(run).unwrap_or(0)).collect();
    leads.sort_unstable();
    let [median, least] =
        [leads.len() / 2, 0].map(|index| leads.get(index).map_or("–".into(), u32::to_string));
    let (warned, healthy) =
        with(Story::Healthy).fold((0, 0), |sum, (_, each)| (sum.0 + each.warned, sum.1 + each.layers));
    let (time, layers) =
        runs.iter().fold((Duration::ZERO, 0), |sum, (_, each)| (sum.0 + each.time, sum.1 + each.layers));
    let ms = format!("{:.1}", 1000.0 * time.as_secs_f64() / f64::from(layers));
    vec![
        name.into(),
        of(false, false),
        of(true, true),
        median,
        least,
        percent(f64::from(warned) / f64::from(healthy)),
        ms,
    ]
}

fn plot_squares(nets: &Nets, build: &Build, report: &mut Report) -> Result<()> {
    let counted = (1..=build.layers)
        .into_par_iter()
        .map(|layer| error_squares(nets, None, &build.recoat(layer), &build.exposure(layer)));
    let counts = counted.collect::<Result<Vec<_>>>()?;
    let line = |name: &str, count: fn(&Counts) -> usize| {
        (
            name.to_owned(),
            (1..).zip(&counts).map(|(layer, each)| (f64::from(layer), count(each) as f64)).collect(),
        )
    };
    let lines = [
        line("Whole bed", |each| each.errors),
        line("On parts, with their margin", |each| each.errors_on_parts),
    ];
    report.plot(&format!("ERROR squares as a part curls (seed {})", build.seed), ["Layer", "Squares"], &lines)
}
