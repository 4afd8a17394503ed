//! The only user of tract.
//!
//! Tract loads, checks and runs standard ONNX files, but its quantized convolution is slower than its float one.
//! So a rewrite swaps in our own operator, and activations stay u8 and channel-last from one to the next.

mod convolution;
mod kernel;
mod model;
mod operator;
mod smallnet;

pub use self::{
    kernel::Kernel,
    model::{Engine, Model},
    smallnet::{Reading, SMALLNET_ONNX, SmallNet},
};
