//! The deformation net on labelled parts.

use anyhow::{Context, Result};
use image::{DynamicImage, GrayImage};
use rayon::prelude::*;

use super::{
    Named, Report, candidates,
    classes::{Case, Comparison},
    distinct,
    report::escaped,
};
use crate::{
    bed::{View, light::POWDER},
    config::Limits,
    inspect::crops,
    lab::labels::{LabelledLayer, LabelledPart, PIXEL_MM},
    net::{DeformationNet, Net},
};

pub(super) fn evaluate(layers: &[LabelledLayer], bundles: &[Named], report: &mut Report) -> Result<()> {
    let splits = distinct(layers.iter().flat_map(|layer| &layer.parts).map(|part| part.split.as_str()));
    let nets = candidates::load(bundles, Net::Deformation, &splits, DeformationNet)?;
    let mut names: Vec<String> = nets.iter().map(|each| each.name.clone()).collect();
    names.push("contrast alone, at its best threshold".into());

    // The paper leaves out the first coats too.
    let scored = layers.par_iter().filter(|layer| !Limits::default().is_warmup(layer.layer)).map(|layer| {
        let view = layer.photo.view(&layer.photo.frame()?)?;
        let cases = layer.parts.iter().map(|part| {
            let (crops, mut scores) = (crops_of(&view, part), Vec::new());
            for each in &nets {
                let score = each.net_for(&part.split).score(&crops)?;
                scores.push(score.with_context(|| format!("{} lies off the bed", part.split))?);
            }
            scores.push(crops.iter().map(contrast).fold(0.0, f32::max));
            Ok(Case { truth: part.deformed, split: &part.split, place: (layer, part), scores })
        });
        cases.collect::<Result<Vec<_>>>()
    });
    let cases: Vec<_> = scored.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();

    for origin in distinct(cases.iter().map(|case| case.place.0.photo.origin.as_str())) {
        let of_origin = || cases.iter().filter(move |case| case.place.0.photo.origin == origin);
        let comparison = Comparison::new(&names, of_origin().collect());
        report.say(&format!("## Deformation net, on {} labels", escaped(origin)));
        report.say(&format!(
            "{} parts in layers past the first coats. Figures are in %.",
            comparison.cases.len()
        ));
        comparison.overall(report);
        if of_origin().any(|case| case.truth && case.place.1.early) {
            report.say("Early onset: with only each part's first 14 deformed layers.");
            Comparison::new(&names, of_origin().filter(|case| case.place.1.early).collect()).overall(report);
        }
        comparison.details(report, |(layer, part)| {
            let crop = crops_of(&layer.photo.view(&layer.photo.frame()?)?, part).remove(0);
            Ok((DynamicImage::from(crop).into_rgb8(), format!("{}, layer {}", part.split, layer.layer)))
        })?;
    }
    Ok(())
}

fn crops_of(view: &View, part: &LabelledPart) -> Vec<GrayImage> {
    crops::of(&view.evened, &[view.mapping.bed_box(part.r#box)], PIXEL_MM)
}

/// The squared steps between neighbouring pixels, which a dark but smooth part does not raise.
fn contrast(crop: &GrayImage) -> f32 {
    let steps = crop.array_windows().filter(|pair| !pair.contains(&POWDER));
    steps.map(|&[a, b]| f32::from(a.abs_diff(b)).powi(2)).sum()
}
