//! The shipped SmallNet: an evened bed in, a reading for each cell out.

use anyhow::{Context, Result, ensure};
use image::GrayImage;
use serde::Deserialize;

use super::{Engine, Kernel, Model};
use crate::{
    grid::{Grid, Layout},
    inspect::Kind,
};

pub const SMALLNET_ONNX: &[u8] = include_bytes!("../../models/smallnet.onnx");
const MANIFEST: &str = include_str!("../../models/manifest.json");
/// A picture, then the output that ONNX Runtime gives for it.
const SELF_TEST: &[u8] = include_bytes!("../../models/smallnet.selftest");
/// The log-odds against clean powder of each kind and of bare machine, then those of metal showing and of cover.
const OUTPUTS: usize = Kind::ALL.len() + 3;

#[derive(Deserialize)]
struct Manifest {
    smallnet: Entry,
}

#[derive(Deserialize)]
struct Entry {
    pixel_mm: f32,
    kinds: Vec<Kind>,
    logit_scale: f32,
    logit_zero_point: u8,
    self_test_shape: [usize; 2],
}

/// What the net makes of one cell.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reading {
    /// Each kind's probability.
    pub kinds: [f32; Kind::ALL.len()],
    /// The probability of bare plate or machinery, which is no defect.
    pub machine: f32,
    /// The probability that a part's solid metal shows.
    pub metal: f32,
    /// The share of the cell that its defect covers, if it has one.
    pub cover: f32,
}

impl Reading {
    /// The probability that the cell shows one of `kinds`.
    pub fn chance(&self, kinds: &[Kind]) -> f32 {
        kinds.iter().map(|&kind| self.kinds[kind as usize]).sum()
    }

    /// The paper's P(ERROR).
    pub fn error(&self) -> f32 {
        self.kinds.iter().sum()
    }
}

pub struct SmallNet {
    model: Model,
    pixel_mm: f32,
    /// The odds that each output byte stands for.
    odds: [f32; 256],
}

impl SmallNet {
    pub fn embedded() -> Result<Self> {
        Self::load(SMALLNET_ONNX, SELF_TEST, Kernel::fastest())
    }

    fn load(onnx: &[u8], self_test: &[u8], kernel: Kernel) -> Result<Self> {
        let Manifest { smallnet: entry } = serde_json::from_str(MANIFEST).context("SmallNet's manifest")?;
        ensure!(entry.kinds == Kind::ALL, "SmallNet was trained for other kinds of defect");
        let model = Model::load(onnx, None, Engine::Ours(kernel))?;

        let [height, width] = entry.self_test_shape;
        let (picture, expected) =
            self_test.split_at_checked(height * width).context("SmallNet's self-test is cut off")?;
        let (_, output) = model.run(&[1, 1, height, width], picture)?;
        ensure!(
            output.len() == expected.len() && output.iter().zip(expected).all(|(a, b)| a.abs_diff(*b) <= 1),
            "SmallNet failed its self-test on the {kernel:?} kernel: the program or the processor is faulty"
        );
        let odds = std::array::from_fn(|code| {
            ((code as f32 - f32::from(entry.logit_zero_point)) * entry.logit_scale).exp()
        });
        Ok(Self { model, pixel_mm: entry.pixel_mm, odds })
    }

    /// The millimetres a pixel that its input must have.
    pub fn pixel_mm(&self) -> f32 {
        self.pixel_mm
    }

    pub fn read(&self, evened: &GrayImage, layout: Layout) -> Result<Grid<Reading>> {
        let (shape, planes) =
            self.model.run(&[1, 1, evened.height() as usize, evened.width() as usize], evened)?;
        ensure!(
            shape == [1, OUTPUTS, layout.rows, layout.columns],
            "SmallNet gave an output of shape {shape:?}"
        );
        Ok(Grid::from_fn(layout, |cell| {
            let [kinds @ .., machine, metal, cover]: [f32; OUTPUTS] = std::array::from_fn(|plane| {
                self.odds[usize::from(planes[plane * layout.cells().len() + cell])]
            });
            let total = 1.0 + machine + kinds.iter().sum::<f32>();
            Reading {
                kinds: kinds.map(|odds| odds / total),
                machine: machine / total,
                metal: metal / (1.0 + metal),
                cover: cover / (1.0 + cover),
            }
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kernel_matches_onnx_runtime_on_the_stored_input() {
        for kernel in Kernel::available() {
            SmallNet::load(SMALLNET_ONNX, SELF_TEST, kernel).unwrap();
        }
    }

    #[test]
    fn the_self_test_catches_changed_weights() {
        let mut damaged = SMALLNET_ONNX.to_vec();
        let middle = damaged.len() / 2;
        damaged[middle..middle + 256].fill(100);
        let error = SmallNet::load(&damaged, SELF_TEST, Kernel::fastest()).err().unwrap();
        assert!(error.to_string().contains("self-test"), "{error}");
    }

    #[test]
    fn all_five_convolutions_are_ours_with_nothing_between_them() {
        let names = SmallNet::embedded().unwrap().model.operator_names();
        let first = names.iter().position(|name| name == "Int8Convolution").unwrap();
        assert_eq!(names[first..first + 5], ["Int8Convolution"; 5], "{names:?}");
        assert!(names.len() <= 9, "{names:?}");
    }

    #[test]
    fn kernels_give_the_same_bits_on_a_picture_of_odd_size() {
        let picture: Vec<u8> = (0..101 * 75_usize).map(|index| (index * index / 7) as u8).collect();
        let run =
            |kernel| Model::load(SMALLNET_ONNX, None, Engine::Ours(kernel))?.run(&[1, 1, 101, 75], &picture);
        let portable = run(Kernel::Portable).unwrap();
        assert_eq!(portable.0, [1, OUTPUTS, 13, 10]);
        Kernel::available().for_each(|kernel| assert!(run(kernel).unwrap() == portable, "{kernel:?}"));
    }
}
