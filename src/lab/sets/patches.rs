//! The SmallNet paper's three datasets: one enlarged patch for each square.

use anyhow::Result;
use image::{GrayImage, Luma, imageops};
use rayon::prelude::*;

use super::{
    Example, Plan, Set, dense, flip,
    scene::{EXTENT, SIDE_MM, Scene},
};
use crate::{
    bed::{light, resize},
    geometry::BedBox,
    lab::{
        labels::{LabelledBed, Labels},
        squares::{self, Label, PAPER_PIXEL_MM},
    },
    sim::{self, Answers, Dice, Melt, Optics},
};

const INPUT_PIXELS: u32 = 224;
const SCALES: [u32; 3] = [squares::SIDE_PIXELS as u32, 112, 224];

#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Sampling {
    /// For the squares: drop OK ones at random, until they are about as many as ERROR ones
    #[arg(long)]
    pub under_sample: bool,
    /// For the squares: mirror each at random, and enlarge it 1 to 4 times
    #[arg(long)]
    pub augment: bool,
}

/// A layer, evened at the paper's scale, after the recoat and perhaps after the exposure.
struct Sheet {
    phases: Vec<GrayImage>,
    /// Each square, and whether it is ERROR. Doubtful ones are left out.
    squares: Vec<(BedBox, bool)>,
    split: String,
}

pub(super) fn plan(set: Set, labels: &Labels, tiles: u64, seed: u64, sampling: Sampling) -> Result<Plan<'_>> {
    let both_phases = set == Set::Squares3;
    let beds: Vec<&LabelledBed> =
        labels.beds.iter().filter(|bed| !both_phases || bed.exposure.is_some()).collect();
    let pieces = beds.len() as u64 + tiles;
    let sheet = move |number: u64, dice: &mut Dice| match beds.get(number as usize) {
        Some(bed) => Sheet::real(bed, both_phases),
        None => Ok(Sheet::simulated(dice, both_phases)),
    };
    let mut kept_share = 1.0;
    if sampling.under_sample {
        let labels = (0..pieces)
            .into_par_iter()
            .map(|number| Ok(sheet(number, &mut Dice::new(seed).numbered(number))?.squares));
        let labels = labels.collect::<Result<Vec<_>>>()?.concat();
        let errors = labels.iter().filter(|(_, error)| *error).count();
        kept_share = errors as f32 / (labels.len() - errors) as f32;
    }
    let scales = if set == Set::Squares1 { [SCALES[0]; 3] } else { SCALES };
    let draw = move |number, dice: &mut Dice| {
        let sheet = sheet(number, dice)?;
        let kept: Vec<_> =
            sheet.squares.iter().filter(|(_, error)| *error || dice.chance(kept_share)).collect();
        let example = |&(square, error): &(BedBox, bool)| Example {
            picture: sheet.patch(square, scales, sampling.augment.then_some(&mut *dice)),
            label: vec![error.into()],
            split: sheet.split.clone(),
        };
        Ok(kept.into_iter().map(example).collect())
    };
    let picture_shape = [INPUT_PIXELS as usize, INPUT_PIXELS as usize, if both_phases { 6 } else { 3 }];
    Ok(Plan { set, picture_shape, label_shape: [1; 3], pieces, draw: Box::new(draw) })
}

impl Sheet {
    fn new(phases: &[GrayImage], labels: Vec<(BedBox, Label)>, split: &str) -> Self {
        let sure = labels.into_iter().filter(|(_, label)| *label != Label::Doubtful);
        Self {
            phases: phases.iter().map(light::even).collect(),
            squares: sure.map(|(square, label)| (square, label != Label::Ok)).collect(),
            split: split.into(),
        }
    }

    fn real(bed: &LabelledBed, both_phases: bool) -> Result<Self> {
        let frame = bed.photo.frame()?;
        let mapping = bed.photo.view(&frame)?.mapping;
        let mut phases = vec![mapping.rectify_at(&frame, PAPER_PIXEL_MM)];
        if let Some(exposure) = bed.exposure.as_ref().filter(|_| both_phases) {
            phases.push(
                mapping.rectify_at(&resize(&exposure.frame()?, None, frame.dimensions()), PAPER_PIXEL_MM),
            );
        }
        Ok(Self::new(&phases, bed.squares(&frame, &mapping)?, &bed.photo.split))
    }

    fn simulated(dice: &mut Dice, both_phases: bool) -> Self {
        let mut shapes = Vec::new();
        let scene = Scene::draw(&[], dice, 1.0, |canvas, dice| shapes = sim::jumble(canvas, dice));
        // A cell is about as wide as the brush that real pictures are labelled with.
        let cells = dense::cells(&scene, None);
        let truth =
            |point| cells.layout().cell_at(point).map_or(Answers::CLEAN, |cell| Answers(cells[cell][0]));
        let labels =
            squares::on(EXTENT).into_iter().map(|square| (square, squares::label(square, truth))).collect();
        let mut frames = vec![scene.frame];
        if both_phases {
            let (mut canvas, melt) = (scene.canvas, Melt::random(dice));
            shapes
                .iter()
                .for_each(|shape| melt.paint(&mut canvas, dice, shape.bounds(), |point| shape.depth(point)));
            frames.push(Optics::random(dice).photograph(&canvas, 1.0, dice));
        }
        let side = (SIDE_MM / PAPER_PIXEL_MM).round() as u32;
        let phases: Vec<GrayImage> = frames.iter().map(|frame| resize(frame, None, (side, side))).collect();
        Self::new(&phases, labels, &scene.split)
    }

    /// Each phase at each scale, as channels. Past the bed's edge lies clean powder.
    fn patch(&self, square: BedBox, scales: [u32; 3], augmenting: Option<&mut Dice>) -> Vec<u8> {
        let (zoom, flips) = augmenting
            .map_or((1.0, [false; 2]), |dice| (dice.between(1.0, 4.0), [(); 2].map(|()| dice.chance(0.5))));
        let channel = |phase: &GrayImage, scale: u32| {
            let (side, (x, y)) = ((scale as f32 / zoom).round() as u32, square.centre());
            let offset = |mm: f32| (side as f32 / 2.0 - mm / PAPER_PIXEL_MM).round() as i64;
            let mut patch = GrayImage::from_pixel(side, side, Luma([light::POWDER]));
            imageops::replace(&mut patch, phase, offset(x), offset(y));
            flip(&mut patch, flips);
            resize(&patch, None, (INPUT_PIXELS, INPUT_PIXELS)).into_raw()
        };
        let channels: Vec<Vec<u8>> =
            self.phases.iter().flat_map(|phase| scales.map(|scale| channel(phase, scale))).collect();
        let mut patch = vec![0; channels.len() * channels[0].len()];
        for (index, channel) in channels.iter().enumerate() {
            patch[index..].iter_mut().step_by(channels.len()).zip(channel).for_each(|(to, &from)| *to = from);
        }
        patch
    }
}
