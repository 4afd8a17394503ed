//! SmallNet on the paper's squares.

use anyhow::{Result, ensure};
use image::{DynamicImage, Rgb, RgbImage, imageops};
use imageproc::{drawing::draw_hollow_rect_mut, rect::Rect};
use rayon::prelude::*;

use super::{
    Named, Reference, Report, candidates,
    classes::{Case, Comparison},
    distinct,
    report::{escaped, percent},
};
use crate::{
    bed::{View, light::POWDER},
    geometry::BedBox,
    grid::Grid,
    inspect::{Kind, in_context},
    lab::{
        labels::{LabelledBed, PIXEL_MM},
        squares::{self, Label},
    },
    net::{Net, SmallNet},
};

struct Square<'a> {
    bed: &'a LabelledBed,
    area: BedBox,
    label: Label,
}

pub(super) fn evaluate(
    beds: &[LabelledBed],
    bundles: &[Named],
    references: &[Reference],
    report: &mut Report,
) -> Result<()> {
    let splits = distinct(beds.iter().map(|bed| bed.photo.split.as_str()));
    let nets = candidates::load(bundles, Net::SmallNet, &splits, SmallNet)?;
    let scored = beds.par_iter().map(|bed| {
        let nets: Vec<&SmallNet> = nets.iter().map(|each| each.net_for(&bed.photo.split)).collect();
        score(bed, &nets)
    });
    let (mut cases, doubtful): (Vec<_>, Vec<_>) = scored
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
        .partition(|case| case.place.label != Label::Doubtful);

    let mut names: Vec<String> = nets.iter().map(|each| each.name.clone()).collect();
    names.push(format!("{}, in context", nets[0].name));
    for Reference { name, scores } in references {
        ensure!(
            scores.len() == cases.len(),
            "{name} has {} scores, but the labels give {} squares",
            scores.len(),
            cases.len()
        );
        cases.iter_mut().zip(scores).for_each(|(case, &score)| case.scores.insert(names.len(), score));
        names.push(name.clone());
    }
    names.push("contrast alone, at its best threshold".into());

    for origin in distinct(beds.iter().map(|bed| bed.photo.origin.as_str())) {
        let of_origin = |case: &&Case<Square>| case.place.bed.photo.origin == origin;
        let comparison = Comparison::new(&names, cases.iter().filter(of_origin).collect());
        report.say(&format!("## SmallNet, on {} labels", escaped(origin)));
        report.say(&format!(
            "{} squares of 8.85 mm. Another {} are left out, because their labels are in doubt. Figures are in %.",
            comparison.cases.len(),
            doubtful.iter().filter(of_origin).count(),
        ));
        comparison.overall(report);
        let rows = Kind::ALL.into_iter().map(|kind| {
            let (found, auc) =
                comparison.score(0, |case| !case.truth || case.place.label == Label::Error(kind));
            vec![kind.to_string(), found.positives().to_string(), percent(found.recall()), percent(auc)]
        });
        report.table(&[&names[0], "Squares", "Recall", "AUC against OK squares"], rows);
        comparison.details(report, shown)?;
    }
    Ok(())
}

fn score<'a>(bed: &'a LabelledBed, nets: &[&SmallNet]) -> Result<Vec<Case<'a, Square<'a>>>> {
    let frame = bed.photo.frame()?;
    let view = bed.photo.view(&frame)?;
    let layout = view.mapping.layout;
    let mut readings: Vec<_> =
        nets.iter().map(|net| net.read(&view.evened, layout)).collect::<Result<_>>()?;
    readings.push(in_context(&readings[0], &view.judged).0);
    let mut maps: Vec<_> = readings.iter().map(squares::errors).collect();
    maps.push(contrast(&view));
    let case = |(area, label)| Case {
        truth: matches!(label, Label::Error(_)),
        split: &bed.photo.split,
        place: Square { bed, area, label },
        scores: maps.iter().map(|map| squares::score(area, map)).collect(),
    };
    Ok(bed.squares(&frame, &view.mapping)?.into_iter().map(case).collect())
}

/// How far each cell's pixels stray from powder.
fn contrast(view: &View) -> Grid<f32> {
    Grid::from_fn(view.mapping.layout, |cell| {
        view.pixels(cell).map(|code| f32::from(code.abs_diff(POWDER))).sum()
    })
}

/// The square, outlined, with two more on each side.
fn shown(Square { bed, area, .. }: &Square) -> Result<(RgbImage, String)> {
    let evened = bed.photo.view(&bed.photo.frame()?)?.evened;
    let [x, y, side] = [area.left, area.top, area.width()].map(|mm| (mm / PIXEL_MM).round() as u32);
    let mut around = image::GrayImage::new(5 * side, 5 * side);
    imageops::replace(
        &mut around,
        &evened,
        i64::from(2 * side) - i64::from(x),
        i64::from(2 * side) - i64::from(y),
    );
    let mut picture = DynamicImage::from(around).into_rgb8();
    draw_hollow_rect_mut(
        &mut picture,
        Rect::at(2 * side as i32, 2 * side as i32).of_size(side, side),
        Rgb([230, 159, 0]),
    );
    Ok((picture, bed.photo.name()))
}
