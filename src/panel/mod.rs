//! The front panel's screens, drawn on any one-bit display of 128×64 pixels.

mod picture;
mod screen;

pub use self::{
    picture::Picture,
    screen::{SIZE, Screen},
};
