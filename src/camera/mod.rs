//! Where grey frames come from.

pub mod file;
pub mod folder;
mod name;

pub use name::{Phase, layer_number};

/// One picture from a chamber camera.
pub type Frame = image::GrayImage;
