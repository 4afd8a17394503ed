//! Finds the printed grid's dots in a picture, and which dot each one is.

use std::collections::{BTreeMap, VecDeque};

use anyhow::{Result, ensure};
use image::Luma;
use imageproc::{
    filter::box_filter,
    region_labelling::{Connectivity, connected_components},
};
use nalgebra::{Matrix2, Vector2};

use crate::{
    camera::{Frame, Front},
    statistics::median,
};

/// Ink gives back less than this share of the light around it.
const INK: f32 = 0.65;
const LEAST_PIXELS: f64 = 12.0;
/// Of a step: how far a dot may lie from where its neighbours say.
const SLACK: f32 = 0.25;
/// The centre dot has over three times the area of the others.
const CENTRE_AREA: f32 = 2.2;
const LEAST_DOTS: usize = 25;

type Vector = Vector2<f32>;

/// Each dot's place in the picture, by its steps to the right of the centre dot and to the front.
pub type Lattice = BTreeMap<(i32, i32), Vector>;

struct Dot {
    centre: Vector,
    area: f32,
}

pub fn find(picture: &Frame, front: Front) -> Result<Lattice> {
    let dots = round_blots(picture);
    let right = [(1.0, 0.0), (0.0, 1.0), (-1.0, 0.0), (0.0, -1.0)][front.quarter_turns()];
    let lattices = dots.iter().filter_map(|dot| {
        let steps = first_steps(&dots, dot, Vector::new(right.0, right.1))?;
        Some(grow(&dots, dot.centre, steps))
    });
    let lattice = lattices.max_by_key(Lattice::len).unwrap_or_default();
    ensure!(
        lattice.len() >= LEAST_DOTS,
        "the grid was not found among {} round marks: lay it flat and in focus, with its large dot and the four beside \
         that in every camera's view",
        dots.len()
    );
    Ok(lattice)
}

fn round_blots(picture: &Frame) -> Vec<Dot> {
    let (width, height) = picture.dimensions();
    let reach = width.max(height) / 30;
    let mut ink = box_filter(picture, reach, reach);
    ink.iter_mut()
        .zip(picture.iter())
        .for_each(|(around, &grey)| *around = u8::from(f32::from(grey) < INK * f32::from(*around)));

    // Each blot's count, its sums of x, y, x², xy and y², and how many of its pixels lie on the picture's edge.
    let mut moments: Vec<[f64; 7]> = Vec::new();
    for (x, y, label) in connected_components(&ink, Connectivity::Eight, Luma([0])).enumerate_pixels() {
        let Some(blot) = (label[0] as usize).checked_sub(1) else { continue };
        moments.resize(moments.len().max(blot + 1), [0.0; 7]);
        let is_cut = x == 0 || y == 0 || x == width - 1 || y == height - 1;
        let (x, y) = (f64::from(x) + 0.5, f64::from(y) + 0.5);
        let terms = [1.0, x, y, x * x, x * y, y * y, is_cut.into()];
        moments[blot].iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
    }
    let dot = |sums: [f64; 7]| {
        let (area, [_, x, y, xx, xy, yy, cut]) = (sums[0], sums.map(|sum| sum / sums[0]));
        let (xx, xy, yy) = (xx - x * x, xy - x * y, yy - y * y);
        // Of all shapes, a filled ellipse has the most area for its spread.
        let spread = (xx * yy - xy * xy).max(0.0).sqrt();
        let is_round = area > 0.93 * 4.0 * std::f64::consts::PI * spread && xx + yy < 3.5 * spread;
        (is_round && area >= LEAST_PIXELS && cut == 0.0)
            .then(|| Dot { centre: Vector::new(x as f32, y as f32), area: area as f32 })
    };
    moments.into_iter().filter_map(dot).collect()
}

/// If `dot` can be the centre one: the steps to its neighbours on the right and in front, as columns.
fn first_steps(dots: &[Dot], dot: &Dot, right: Vector) -> Option<Matrix2<f32>> {
    let reach = 4.0 * dot.area.sqrt();
    let mut near: Vec<&Dot> =
        dots.iter().filter(|other| (1.0..reach).contains(&(other.centre - dot.centre).norm())).collect();
    near.sort_by(|a, b| (a.centre - dot.centre).norm().total_cmp(&(b.centre - dot.centre).norm()));
    (near.len() >= 4 && dot.area > CENTRE_AREA * median(near.iter().map(|other| other.area))).then_some(())?;
    let towards = |way: Vector| {
        near.iter().map(|other| other.centre - dot.centre).find(|step| step.normalize().dot(&way) > 0.8)
    };
    Some(Matrix2::from_columns(&[towards(right)?, towards(Vector::new(-right.y, right.x))?]))
}

/// Each dot hands its own steps on to its neighbours, so that they follow the perspective and the lens.
fn grow(dots: &[Dot], centre: Vector, steps: Matrix2<f32>) -> Lattice {
    let mut lattice = Lattice::from([((0, 0), centre)]);
    let mut queue = VecDeque::from([((0, 0), centre, steps)]);
    while let Some(((column, row), at, steps)) = queue.pop_front() {
        for (axis, sign) in [(0, 1), (0, -1), (1, 1), (1, -1)] {
            let index = if axis == 0 { (column + sign, row) } else { (column, row + sign) };
            let step = steps.column(axis) * sign as f32;
            let is_there = |dot: &&Dot| (dot.centre - at - step).norm() < SLACK * step.norm();
            if !lattice.contains_key(&index)
                && lattice.len() < dots.len()
                && let Some(dot) = dots.iter().find(is_there)
            {
                let mut onward = steps;
                onward.set_column(axis, &((dot.centre - at) * sign as f32));
                lattice.insert(index, dot.centre);
                queue.push_back((index, dot.centre, onward));
            }
        }
    }
    lattice
}
