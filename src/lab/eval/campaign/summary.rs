//! The campaign's tables and its plot.

use anyhow::Result;
use clap::ValueEnum;

use super::{
    Report, Setup,
    bounds::{highest_rate, with_range},
    name,
    outcome::{Outcome, PLAIN_MM2, SHARES},
};
use crate::{
    policy::Reason,
    sim::{Nest, Story},
    statistics::median,
};

const GRADUAL: &[Story] = &[Story::Curling, Story::Lifting, Story::Starved];
const SUDDEN: &[Story] = &[Story::Torn, Story::Debris];

pub fn compare<'a>(setups: impl Iterator<Item = (Setup, Vec<&'a Outcome<'a>>)>, report: &mut Report) {
    let row = |(setup, outcomes): (Setup, Vec<&Outcome>)| {
        let (stops, layers) = false_stops(&outcomes, Outcome::stop_layer);
        let [gradual, sudden] = [GRADUAL, SUDDEN].map(|stories| failing(&outcomes, stories));
        vec![
            name(setup),
            format!("{stops} in {layers} layers"),
            warned(&outcomes),
            in_time(&gradual),
            leads(&gradual),
            in_time(&sudden),
        ]
    };
    let heading = [
        "Nets",
        "False stops",
        "Healthy layers in warn, %",
        "Gradual: in time",
        "Median lead",
        "Sudden: in that layer",
    ];
    report.table(&heading, setups.map(row));
}

pub fn detail(outcomes: &[&Outcome], report: &mut Report) -> Result<()> {
    let (stops, layers) = false_stops(outcomes, Outcome::stop_layer);
    report.say(&format!(
        "At most {:.1} false stops in 100,000 layers, if layers were independent; at most {:.1} % of builds.",
        100_000.0 * highest_rate(stops, layers),
        100.0 * highest_rate(stops, outcomes.len())
    ));
    let row = |(label, stories): (String, &[Story])| {
        let own = failing(outcomes, stories);
        let most = |figure: &dyn Fn(&Outcome) -> Option<u32>| {
            own.iter().filter_map(|each| figure(each)).max().map_or("–".into(), |most| most.to_string())
        };
        let missed = own.iter().filter(|each| each.stop.is_none()).count();
        vec![
            label,
            in_time(&own),
            format!("{:.1}", 100.0 * (1.0 - highest_rate(missed, own.len()))),
            leads(&own),
            most(&|each| each.noticed_after),
            most(&|each| Some(each.stop_layer()? - each.build.failure?.onset)),
            own.iter().filter(|each| each.is_early).count().to_string(),
        ]
    };
    let each_story = GRADUAL.chunks(1).chain(SUDDEN.chunks(1)).map(|story| (name(story[0]), story));
    let early = format!("Stopped before {PLAIN_MM2} mm² showed");
    let heading =
        ["Failure", "In time", "At least, %", "Median lead", "Warned within", "Stopped within", &early];
    report.table(&heading, [("gradual".into(), GRADUAL)].into_iter().chain(each_story).map(row));
    by_layout(outcomes, report);
    plot(outcomes, report)?;

    let wrong: Vec<Vec<String>> = outcomes.iter().filter_map(|each| mistake(each)).collect();
    if !wrong.is_empty() {
        report.table(&["Went wrong, as simulate takes it", "Result"], wrong);
    }
    Ok(())
}

fn by_layout(outcomes: &[&Outcome], report: &mut Report) {
    let row = |&nest: &Nest| {
        let own: Vec<&Outcome> =
            outcomes.iter().copied().filter(|each| each.build.job.nest == nest).collect();
        let (stops, layers) = false_stops(&own, Outcome::stop_layer);
        vec![
            name(nest),
            format!("{stops} in {layers} layers"),
            warned(&own),
            in_time(&failing(&own, GRADUAL)),
        ]
    };
    let heading = ["Layout", "False stops", "Healthy layers in warn, %", "Gradual: in time"];
    report.table(&heading, Nest::value_variants().iter().map(row));
}

fn plot(outcomes: &[&Outcome], report: &mut Report) -> Result<()> {
    let curling: Vec<&Outcome> =
        outcomes.iter().copied().filter(|each| each.build.story == Story::Curling).collect();
    if curling.is_empty() {
        return Ok(());
    }
    let point = |index: usize| {
        let (stops, layers) = false_stops(outcomes, |each| each.stops[index]);
        let lead = median(curling.iter().map(|each| each.lead(each.stops[index]) as f32));
        (100_000.0 * stops as f64 / layers as f64, f64::from(lead))
    };
    let points: Vec<(f64, f64)> = (0..SHARES.len()).map(point).collect();
    let axes = ["False stops in 100,000 healthy layers", "Median lead, in layers"];
    let rows = SHARES.iter().zip(&points).map(|(share, (stops, lead))| {
        vec![format!("{:.0} %", 100.0 * share), format!("{stops:.0}"), lead.to_string()]
    });
    report.table(&["Limits of area at", axes[0], axes[1]], rows);
    report.plot(
        "Lead against false stops (simulated)",
        axes,
        &[("Curling, as the limits fall".into(), points)],
    )
}

fn mistake(outcome: &Outcome) -> Option<Vec<String>> {
    let (build, told) = (outcome.build, |(layer, reason): &(u32, Reason)| format!("layer {layer}: {reason}"));
    let result = match (&outcome.stop, &outcome.warning) {
        (Some(stop), _) if outcome.is_false(Some(stop.0)) => format!("false stop in {}", told(stop)),
        (Some(stop), _) if outcome.is_early => format!("early stop in {}", told(stop)),
        (None, _) if build.failure.is_some() => "not stopped".into(),
        (_, Some(first)) if outcome.should_be_quiet() && 20 * outcome.warned > build.layers => {
            format!("{} warnings from {}", outcome.warned, told(first))
        }
        _ => return None,
    };
    let options = format!(
        "--seed {} --story {} --nest {} --powder {} --layer-thickness {} --layers {}",
        build.seed,
        name(build.story),
        name(build.job.nest),
        name(build.job.powder),
        build.job.layer_um,
        build.layers
    );
    Some(vec![options, result])
}

/// How many, and in how many healthy layers.
fn false_stops<'a>(outcomes: &[&Outcome<'a>], stop: impl Fn(&Outcome<'a>) -> Option<u32>) -> (usize, usize) {
    let layers = outcomes.iter().map(|each| each.healthy_layers(stop(each)) as usize).sum();
    (outcomes.iter().filter(|each| each.is_false(stop(each))).count(), layers)
}

/// A build that was stopped falsely never met its failure.
fn failing<'a>(outcomes: &[&'a Outcome<'a>], stories: &[Story]) -> Vec<&'a Outcome<'a>> {
    let counts = |each: &&Outcome| stories.contains(&each.build.story) && !each.is_false(each.stop_layer());
    outcomes.iter().copied().filter(counts).collect()
}

fn in_time(failing: &[&Outcome]) -> String {
    format!("{} of {}", failing.iter().filter(|each| each.stop.is_some()).count(), failing.len())
}

fn leads(failing: &[&Outcome]) -> String {
    with_range(failing, 0, |own| median(own.iter().map(|each| each.lead(each.stop_layer()) as f32)))
}

fn warned(outcomes: &[&Outcome]) -> String {
    let quiet: Vec<&Outcome> = outcomes.iter().copied().filter(|each| each.should_be_quiet()).collect();
    with_range(&quiet, 2, |own| {
        100.0 * own.iter().map(|each| each.warned).sum::<u32>() as f32
            / false_stops(own, Outcome::stop_layer).1 as f32
    })
}
