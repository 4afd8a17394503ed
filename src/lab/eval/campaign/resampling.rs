//! The policy alone, on far more healthy layers than there are pictures of.
//!
//! A long build is made of runs of one healthy build's layers, drawn at random. What lasts in that build lasts in the
//! long one too, what is rare comes again, and each joint is a jump that no real build makes.

use anyhow::Result;
use rayon::prelude::*;

use super::{Report, bounds::highest_rate};
use crate::{
    bed::Blindness,
    config::Limits,
    geometry::BedBox,
    inspect::Findings,
    journal::{BuildFolder, Entry},
    policy::{Observation, Policy, Reason},
    sim::Dice,
};

const RUN_LAYERS: (u32, u32) = (10, 100);

type Seen = (Option<Findings>, Option<(Blindness, Option<BedBox>)>);

/// The sources that have builds share the `layers` evenly.
pub fn evaluate(
    sources: &[(&str, &[BuildFolder])],
    layers: u32,
    limits: &Limits,
    report: &mut Report,
) -> Result<()> {
    let sources: Vec<_> = sources.iter().filter(|(_, builds)| !builds.is_empty()).collect();
    let (mut rows, mut wrong) = (Vec::new(), Vec::new());
    for (name, builds) in &sources {
        let each = layers.div_ceil((sources.len() * builds.len()) as u32);
        let resample = |(seed, build): (usize, &BuildFolder)| {
            let seen = read(build, limits)?;
            Ok((seen.len(), false_stops(&seen, each, limits, Dice::new(seed as u64))))
        };
        let results: Vec<(usize, Vec<Reason>)> =
            builds.par_iter().enumerate().map(resample).collect::<Result<_>>()?;
        let (stops, judged) =
            (results.iter().map(|(_, stops)| stops.len()).sum(), each as usize * builds.len());
        rows.push(vec![
            name.to_string(),
            builds.len().to_string(),
            results.iter().map(|(layers, _)| layers).sum::<usize>().to_string(),
            format!("{stops} in {judged} layers"),
            format!("{:.1}", 1e6 * highest_rate(stops, judged)),
        ]);
        wrong.extend(builds.iter().zip(results).filter_map(|(build, (_, stops))| {
            Some(vec![build.0.display().to_string(), stops.len().to_string(), stops.first()?.to_string()])
        }));
    }
    report.say("## Resampled findings");
    report.say("The policy alone, on runs of each healthy build's layers. It can meet nothing that those builds do not hold.");
    report.table(&["Source", "Builds", "Their layers", "False stops", "At most, in a million"], rows);
    if !wrong.is_empty() {
        report.table(&["Went wrong", "Stops", "The first"], wrong);
    }
    Ok(())
}

/// Past the warm-up, in which the bed is still being found.
fn read(build: &BuildFolder, limits: &Limits) -> Result<Vec<Seen>> {
    let mut seen = Vec::new();
    for line in build.lines()? {
        if let Entry::Layer(layer) = line?.entry
            && !limits.is_warmup(layer.number)
        {
            seen.push((layer.unpack()?.map(|(findings, _)| findings), layer.unseen));
        }
    }
    anyhow::ensure!(!seen.is_empty(), "{} has no layer past the warm-up", build.0.display());
    Ok(seen)
}

/// After each, a new build begins.
fn false_stops(seen: &[Seen], layers: u32, limits: &Limits, mut dice: Dice) -> Vec<Reason> {
    let runs = std::iter::repeat_with(|| {
        let first = dice.count(0, seen.len() as u32 - 1) as usize;
        seen[first..].iter().take(dice.count(RUN_LAYERS.0, RUN_LAYERS.1) as usize)
    });
    let (mut policy, first) = (Policy::default(), limits.last_warmup_layer.unwrap_or_default() + 1);
    let judge = |(layer, (findings, unseen)): (u32, &Seen)| {
        _ = policy.decide(
            layer,
            &Observation { findings: findings.as_ref(), unseen: unseen.clone() },
            limits,
        );
        policy.stop().cloned().inspect(|_| policy = Policy::default())
    };
    (first..).zip(runs.flatten().take(layers as usize)).filter_map(judge).collect()
}
