//! The charts' shapes, as SVG paths. However long the build, each has a bounded size.

use std::fmt::Write;

use serde::Serialize;

use super::story::Story;
use crate::{geometry::BedBox, policy::State};

/// Of a chart's own coordinates. The top stands for this share of what stops a build.
pub const WIDTH: usize = 1000;
const HEIGHT: f32 = 100.0;
const TOP_SHARE: f32 = 1.5;
const HEAT_CELLS: usize = 60;

/// Layer numbers across a chart.
#[derive(Clone, Copy)]
pub struct Axis {
    first: f64,
    layers: f64,
}

impl Axis {
    pub fn of(story: &Story) -> Self {
        let (first, last) = story.span();
        Self { first: first.into(), layers: f64::from(last - first) + 1.0 }
    }

    pub fn x(&self, layer: u32) -> f32 {
        ((f64::from(layer) + 0.5 - self.first) / self.layers * WIDTH as f64) as f32
    }

    /// The highest value in each of `bins` columns.
    fn binned<T: PartialOrd + Copy>(
        &self,
        values: impl Iterator<Item = (u32, T)>,
        bins: usize,
    ) -> Vec<Option<T>> {
        let mut highest = vec![None; bins];
        for (layer, value) in values {
            let [from, to] = [0.0, 1.0]
                .map(|end| ((f64::from(layer) + end - self.first) / self.layers * bins as f64) as usize);
            highest[from.min(bins - 1)..to.max(from + 1).min(bins)]
                .iter_mut()
                .filter(|bin| **bin < Some(value))
                .for_each(|bin| *bin = Some(value));
        }
        highest
    }

    /// Bars of shares of what stops a build.
    pub fn bars(&self, shares: impl Iterator<Item = (u32, f32)>, bins: usize) -> String {
        let heights =
            shares.map(|(layer, share)| (layer, (HEIGHT * share / TOP_SHARE).clamp(1.0, HEIGHT) as u8));
        let (mut path, mut x) = (String::new(), 0);
        for run in self.binned(heights, bins).chunk_by(PartialEq::eq) {
            let width = run.len() * WIDTH / bins;
            run[0]
                .into_iter()
                .for_each(|height| _ = write!(path, "M{x} {HEIGHT}v-{height}h{width}v{height}"));
            x += width;
        }
        path
    }

    /// Round layer numbers, each with its place in %.
    pub fn ticks(&self) -> Vec<(u32, f32)> {
        let steps = (0..10).flat_map(|power| [1, 2, 5].map(|step| step * 10_u64.pow(power)));
        let step = steps.into_iter().find(|&step| self.layers / (step as f64) < 11.0).unwrap_or(1);
        let layers = ((self.first as u64).next_multiple_of(step)..(self.first + self.layers) as u64)
            .step_by(step as usize);
        layers.map(|layer| (layer as u32, self.x(layer as u32) / 10.0)).filter(|(_, at)| *at < 98.5).collect()
    }
}

#[derive(Serialize)]
pub struct Band {
    state: State,
    x: usize,
    width: usize,
}

/// Each column shows its gravest state.
pub fn bands(story: &Story, axis: Axis) -> Vec<Band> {
    const GRAVER: [State; 5] = [State::Ok, State::Warmup, State::Warn, State::Blind, State::Stop];
    let ranks = story
        .layers()
        .map(|layer| (layer.number, GRAVER.iter().position(|&state| state == layer.state).unwrap_or(0)));
    let (mut bands, mut x) = (Vec::new(), 0);
    for run in axis.binned(ranks, WIDTH).chunk_by(PartialEq::eq) {
        bands.extend(run[0].map(|rank| Band { state: GRAVER[rank], x, width: run.len() }));
        x += run.len();
    }
    bands
}

/// For each square of the plate, in how many layers a defect's box touched it.
pub struct Heat {
    counts: Vec<u32>,
    /// The last layer that counted in each square, so that it counts once.
    marks: Vec<u32>,
    layers: u32,
}

impl Default for Heat {
    fn default() -> Self {
        Self { counts: vec![0; HEAT_CELLS * HEAT_CELLS], marks: vec![0; HEAT_CELLS * HEAT_CELLS], layers: 0 }
    }
}

impl Heat {
    pub fn add(&mut self, plate: BedBox, places: impl Iterator<Item = BedBox>) {
        self.layers += 1;
        let span = |from: f32, to: f32, side: f32| {
            (from / side * HEAT_CELLS as f32) as usize
                ..((to / side * HEAT_CELLS as f32).ceil() as usize).min(HEAT_CELLS)
        };
        for place in places {
            for row in span(place.top, place.bottom, plate.bottom) {
                for square in
                    span(place.left, place.right, plate.right).map(|column| row * HEAT_CELLS + column)
                {
                    self.counts[square] +=
                        u32::from(std::mem::replace(&mut self.marks[square], self.layers) != self.layers);
                }
            }
        }
    }

    /// From the faintest shade to the darkest: the least count that has it, and its squares.
    pub fn shades(&self) -> Vec<(u32, String)> {
        let most = self.counts.iter().copied().max().unwrap_or(0);
        let mut least: Vec<u32> = (0..5)
            .map(|step| (most as f32).powf(step as f32 / 5.0).round() as u32)
            .filter(|_| most > 0)
            .collect();
        least.dedup();
        let shade = |(index, &from): (usize, &u32)| {
            let counts = from..least.get(index + 1).copied().unwrap_or(u32::MAX);
            let squares = (0..self.counts.len()).filter(|&square| counts.contains(&self.counts[square]));
            (
                from,
                squares
                    .map(|square| format!("M{} {}h1v1h-1z", square % HEAT_CELLS, square / HEAT_CELLS))
                    .collect(),
            )
        };
        least.iter().enumerate().map(shade).collect()
    }
}
