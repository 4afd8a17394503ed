//! The segmenter on labelled post-exposure pictures, pixel by pixel in the picture's own size.

use anyhow::Result;
use image::{GrayImage, Luma, Rgb, RgbImage, imageops};
use imageproc::map::map_pixels;
use rayon::prelude::*;

use super::{
    Named, Report, candidates, distinct,
    metrics::{Confusion, boundary_f1},
    report::{MOST_SHOWN, SHOWN_PIXELS, escaped, percent},
};
use crate::{
    inspect::overlay::exposed_mask,
    lab::labels::LabelledExposure,
    net::{Net, Segmenter},
};

/// In pixels. MATLAB's default, which the paper's scores use, is 0.75 % of its 224 px patch's diagonal.
const OUTLINE_TOLERANCE: f64 = 2.4;
/// The evened brightnesses that the baseline tries as its threshold.
const THRESHOLDS: [u8; 8] = [150, 158, 166, 174, 182, 190, 198, 206];

struct Scored<'a> {
    exposure: &'a LabelledExposure,
    /// For each net, then each threshold: the confusion of pixels, and the boundary F1.
    scores: Vec<(Confusion, f64)>,
    /// Where the first net is most wrong.
    worst: RgbImage,
}

pub(super) fn evaluate(exposures: &[LabelledExposure], bundles: &[Named], report: &mut Report) -> Result<()> {
    let splits = distinct(exposures.iter().map(|each| each.photo.split.as_str()));
    let nets = candidates::load(bundles, Net::Segmenter, &splits, Segmenter)?;
    let scored = exposures.par_iter().map(|exposure| {
        let nets: Vec<&Segmenter> = nets.iter().map(|each| each.net_for(&exposure.photo.split)).collect();
        score(exposure, &nets)
    });
    let scored: Vec<Scored> = scored.collect::<Result<_>>()?;

    for origin in distinct(exposures.iter().map(|each| each.photo.origin.as_str())) {
        let all: Vec<&Scored> = scored.iter().filter(|each| each.exposure.photo.origin == origin).collect();
        report.say(&format!("## Segmenter, on {} labels", escaped(origin)));
        report.say(&format!("{} pictures, with their pixels pooled. Figures are in %.", all.len()));
        let iou = |index: usize| pooled(&all, index).mean_iou();
        let baseline = (nets.len()..nets.len() + THRESHOLDS.len()).max_by(|&a, &b| iou(a).total_cmp(&iou(b)));
        let rows = nets.iter().enumerate().map(|(index, each)| row(&each.name, &all, index));
        table(
            report,
            "Segmenter",
            rows.chain(baseline.map(|index| row("brightness alone, at its best threshold", &all, index))),
        );

        let (mut rows, mut pictures) = (Vec::new(), Vec::new());
        let splits = distinct(all.iter().map(|each| each.exposure.photo.split.as_str()));
        for &split in &splits {
            let mut own: Vec<&Scored> =
                all.iter().copied().filter(|each| each.exposure.photo.split == split).collect();
            rows.push(row(split, &own, 0));
            own.sort_by(|a, b| a.scores[0].0.iou().total_cmp(&b.scores[0].0.iou()));
            pictures.extend(own.iter().take((MOST_SHOWN / splits.len()).clamp(1, 5)).map(|each| {
                let iou = format!("part IoU {} %", percent(each.scores[0].0.iou()));
                (each.worst.clone(), [each.exposure.photo.name(), iou])
            }));
        }
        table(report, &nets[0].name, rows);
        report.confusion(&nets[0].name, ["a part", "powder"], pooled(&all, 0));
        report.say("The worst places. Missed pixels are blue, and false ones orange.");
        report.sheet(&format!("The worst mistakes of {}", nets[0].name), &pictures)?;
    }
    Ok(())
}

fn pooled(scored: &[&Scored], index: usize) -> Confusion {
    scored.iter().map(|each| each.scores[index].0).sum()
}

fn table(report: &mut Report, first: &str, rows: impl IntoIterator<Item = Vec<String>>) {
    report.table(
        &[first, "Accuracy", "Precision", "Recall", "Part IoU", "Mean IoU", "Weighted IoU", "Boundary F1"],
        rows,
    );
}

fn row(name: &str, scored: &[&Scored], index: usize) -> Vec<String> {
    let (all, outline) = (
        pooled(scored, index),
        scored.iter().map(|each| each.scores[index].1).sum::<f64>() / scored.len() as f64,
    );
    let shares = [
        all.accuracy(),
        all.precision(),
        all.recall(),
        all.iou(),
        all.mean_iou(),
        all.weighted_iou(),
        outline,
    ];
    [name.into()].into_iter().chain(shares.map(percent)).collect()
}

fn score<'a>(exposure: &'a LabelledExposure, nets: &[&Segmenter]) -> Result<Scored<'a>> {
    let (frame, view, truth) = exposure.open()?;
    let segmented = nets.iter().map(|net| Ok(exposed_mask(&view.mapping, &net.segment(&view.evened)?)));
    let mut masks: Vec<GrayImage> = segmented.collect::<Result<_>>()?;
    let evened = view.mapping.unrectify(&view.evened);
    masks.extend(
        THRESHOLDS.map(|threshold| map_pixels(&evened, |grey| Luma([u8::from(grey[0] >= threshold)]))),
    );
    let scores = masks.iter().map(|mask| {
        let pixels = truth.iter().zip(mask.iter()).map(|(&truth, &answer)| (truth > 0, answer > 0));
        (Confusion::of(pixels), boundary_f1(&truth, mask, OUTLINE_TOLERANCE))
    });
    Ok(Scored { exposure, scores: scores.collect(), worst: worst_place(&frame, &truth, &masks[0]) })
}

fn worst_place(frame: &GrayImage, truth: &GrayImage, answer: &GrayImage) -> RgbImage {
    let side = (SHOWN_PIXELS / 2).min(frame.width()).min(frame.height());
    let marked = RgbImage::from_fn(frame.width(), frame.height(), |x, y| {
        match (truth[(x, y)][0] > 0, answer[(x, y)][0] > 0) {
            (true, false) => Rgb([0, 114, 178]),
            (false, true) => Rgb([230, 159, 0]),
            _ => Rgb([frame[(x, y)][0]; 3]),
        }
    });
    let starts = |size: u32| (0..=size - side).step_by(side as usize / 2);
    let places = starts(frame.height()).flat_map(|y| starts(frame.width()).map(move |x| (x, y)));
    let crops = places.map(|(x, y)| imageops::crop_imm(&marked, x, y, side, side).to_image());
    crops.max_by_key(|crop| crop.pixels().filter(|pixel| pixel[0] != pixel[2]).count()).unwrap_or_default()
}
