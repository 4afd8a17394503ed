//! The only user of tract.
//!
//! Tract loads, checks and runs standard ONNX files, but its quantized convolution is slower than its float one.
//! So a rewrite swaps in our own operator, and activations stay u8 and channel-last from one step to the next.

mod bundle;
mod convolution;
mod deformation;
mod kernel;
mod model;
mod network;
mod operator;
mod rearrange;
mod rewrite;
mod segmenter;
mod smallnet;

pub use self::{
    bundle::{Bundle, Net, Nets},
    deformation::DeformationNet,
    kernel::Kernel,
    model::{Engine, Model},
    network::Network,
    segmenter::{PART, Segmenter},
    smallnet::{Reading, SmallNet},
};
