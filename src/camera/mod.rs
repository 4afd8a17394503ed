//! Where grey frames come from.

pub mod file;
pub mod folder;
mod join;
mod name;
mod pixels;
mod snapshot;
mod stream;
mod v4l2;

use std::time::Duration;

use anyhow::Result;

pub use self::{
    join::{Front, Join},
    name::{Phase, layer_number},
    pixels::{Encoding, Format},
    snapshot::Snapshot,
    stream::Buffer,
    v4l2::V4l2Camera,
};

/// One picture from a chamber camera.
pub type Frame = image::GrayImage;

/// A camera that runs free. After an error it must be opened again.
pub trait Source {
    fn format(&self) -> Format;
    /// The oldest frame that has not been handed out, if one comes in time.
    fn next(&mut self, timeout: Duration) -> Result<Option<Buffer<'_>>>;
}
