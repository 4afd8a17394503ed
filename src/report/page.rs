//! Fills in the page's template, which escapes whatever it is given.

use anyhow::Result;
use minijinja::{Environment, context, value::Serde};

use super::{
    charts::{self, Axis},
    parts, pictures, slider,
    story::{Story, time},
    unseen,
    verdict::Headline,
};
use crate::statistics::quantile;

/// The page lists no more than these; the CSV files have them all.
const MOST_CURVES: usize = 120;
const MOST_ROWS: usize = 500;
const CURVE_BINS: usize = 200;

pub fn page(story: &Story) -> Result<String> {
    let (headline, axis, parts) = (Headline::of(story), Axis::of(story), parts::rows(story));
    let limits = story.setups.last().map(|setup| setup.limits.clone()).unwrap_or_default();
    let curve = |row: &parts::PartRow| {
        let shares = story.parts[&row.part]
            .curve
            .iter()
            .map(|&(layer, raised_mm2)| (layer, raised_mm2 / limits.edge_floor_mm2));
        axis.bars(shares, CURVE_BINS)
    };
    let severities = story
        .layers()
        .filter(|layer| layer.was_judged() && !limits.is_warmup(layer.number))
        .map(|layer| (layer.number, layer.severity));
    let judged_ms =
        |share| quantile(story.rows.iter().map(|row| row.layer.circumstances.judged_ms as f32), share) as u32;
    let (slides, pictured) = slider::data(story, headline.row)?;
    let shown = headline.row.map(|row| &story.rows[row]);
    let stops = story.stops.iter().take(MOST_ROWS).map(|stop| {
        (stop.layer, axis.x(stop.layer), stop.is_unarmed, stop.reason.on(story.plate).to_string())
    });
    let first = |length: usize| ..length.min(MOST_ROWS);

    let context = context! {
        name => story.name(),
        number => story.build.number(),
        setups => Serde(&story.setups[first(story.setups.len())]),
        times => Serde([story.rows.first(), story.rows.last()].map(|row| time(row.and_then(|row| row.utc)))),
        span => Serde(story.span()),
        layer_count => story.layers().count(),
        row_count => story.rows.len(),
        judged_ms => Serde((!story.rows.is_empty()).then(|| [0.5, 1.0].map(judged_ms))),
        photos => Serde(pictures::photos(story, &headline)),
        place => Serde(headline.about.as_ref().and_then(|reason| reason.place)),
        named_part => headline.about.as_ref().and_then(|reason| reason.part),
        shown_parts => Serde(shown.map(|row| &row.parts[first(row.parts.len())])),
        excluded => Serde(story.rows.iter().rev().find(|row| row.layer.plate.is_some()).map(|row| &row.layer.excluded)),
        plate => Serde(story.plate),
        bands => Serde(charts::bands(story, axis)),
        severity => axis.bars(severities, charts::WIDTH),
        ticks => Serde(axis.ticks()),
        stops => Serde(stops.collect::<Vec<_>>()),
        shades => Serde(story.heat.shades()),
        kinds => Serde(slider::kinds()),
        parts => Serde(&parts[first(parts.len())]),
        places => Serde(parts[first(parts.len())].iter().map(|row| story.parts[&row.part].place).collect::<Vec<_>>()),
        curves => Serde(parts.iter().take(MOST_CURVES).map(curve).collect::<Vec<_>>()),
        part_count => parts.len(),
        floor_mm2 => limits.edge_floor_mm2,
        stretches => Serde(&story.unseen[first(story.unseen.len())]),
        may_lack_layers => unseen::may_lack_layers(story),
        stretch_count => story.unseen.len(),
        unseen_count => unseen::layer_count(story),
        caveats => Serde(unseen::caveats(story)),
        events => Serde(&story.events[first(story.events.len())]),
        event_count => story.events.len(),
        headline => Serde(&headline),
        slides,
        pictured,
        style => include_str!("page.css"),
        script => include_str!("page.js"),
    };
    Ok(Environment::new().render_named_str("page.html", include_str!("page.html"), context)?)
}
