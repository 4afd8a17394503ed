//! What the monitor did not see, or no longer has.

use serde::Serialize;

use super::story::Story;
use crate::journal::Loss;

/// Layers in a row that were not seen whole, for one cause.
#[derive(Serialize)]
pub struct Stretch {
    pub first: u32,
    pub last: u32,
    pub cause: String,
}

pub fn stretches(story: &Story) -> Vec<Stretch> {
    let (mut stretches, mut expected) = (Vec::<Stretch>::new(), 1);
    for layer in story.layers() {
        if layer.number > expected {
            stretches.push(Stretch { first: expected, last: layer.number - 1, cause: "no record".into() });
        }
        expected = layer.number.saturating_add(1);
        let Some((cause, place)) = &layer.unseen else { continue };
        let cause = format!("{}{cause}", if place.is_some() { "a part of the bed: " } else { "" });
        match stretches.last_mut() {
            Some(last) if last.cause == cause && last.last.saturating_add(1) == layer.number => {
                last.last = layer.number
            }
            _ => stretches.push(Stretch { first: layer.number, last: layer.number, cause }),
        }
    }
    stretches
}

pub fn layer_count(story: &Story) -> u64 {
    story.unseen.iter().map(|stretch| u64::from(stretch.last - stretch.first) + 1).sum::<u64>()
        + u64::from(story.missed_layers)
}

/// Layers may be missing without a gap in the numbers.
pub fn may_lack_layers(story: &Story) -> bool {
    let ran_unguarded = story.setups.iter().any(|setup| !setup.has_dead_man);
    story.damaged_records > 0
        || story.losses.contains_key(&Loss::Records)
        || ran_unguarded && story.outages() > 0
}

/// Each a sentence.
pub fn caveats(story: &Story) -> Vec<String> {
    let loss = |loss| story.losses.get(&loss).copied().unwrap_or_default();
    let counts = [
        (story.missed_layers.into(), "Times that the machine ran and no layer came"),
        (
            story.layers().filter(|layer| layer.circumstances.is_unarmed).count() as u64,
            "Layers in observe mode or under the bypass key, when nothing could stop the printer",
        ),
        (
            story.outages().into(),
            "Times that the monitor started again between two layers; if the printer ran on meanwhile, counted layers show no gap",
        ),
        (story.damaged_records, "Records that a power cut or the disk has damaged"),
        (loss(Loss::Records), "Records that were dropped, because the disk failed or was too slow"),
        (loss(Loss::Pictures), "Pictures that there was no room or no time for"),
        (loss(Loss::PrunedPictures), "Pictures that have since been pruned"),
        (loss(Loss::PrunedBuilds), "Older builds that were pruned to make room for this one"),
    ];
    let mut caveats: Vec<String> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("{what}: {count}."))
        .collect();
    let Some(setup) = story.setups.last() else { return caveats };
    caveats.extend(setup.zones.iter().map(|zone| {
        let ([left, right], [front, back]) = (zone.x_mm, zone.y_mm);
        let name = if zone.name.is_empty() { "excluded zone" } else { &zone.name };
        format!("Never judged: {name}, {left:.0} to {right:.0} mm from the left and {front:.0} to {back:.0} mm from the front.")
    }));
    let boxes = story.rows.last().map_or(0, |row| row.layer.excluded.len().saturating_sub(setup.zones.len()));
    caveats.extend((boxes > 0).then(|| format!("Boxes of the picture that were never judged: {boxes}.")));
    if story.setups.iter().any(|setup| setup.mode.is_some() && !setup.has_dead_man) {
        caveats.push(
            "There was no dead-man output: the printer would have run on if the monitor had died.".into(),
        );
    }
    if setup.calibration_sha256.is_none() {
        caveats.push("The camera was not calibrated, so places and areas are rough, and are measured from the edge of the powder in view.".into());
    }
    if !story.has_exposures() {
        caveats.push("There were no post-exposure pictures, so a part is listed only once it shows through the powder.".into());
    }
    caveats
}
