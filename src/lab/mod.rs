//! Training sets, from the simulator and from labelled real pictures.

pub mod dataset;
pub mod labels;
mod tile;
