//! Labelled pictures, the training sets made from them and from the simulator, and the scores measured on them.

pub mod eval;
pub mod labels;
pub mod sets;
pub mod squares;
