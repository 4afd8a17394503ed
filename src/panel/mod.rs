//! The front panel: one set of screens, and the displays that show them.

mod form;
mod framebuffer;
mod graphics;
mod oled;
mod picture;
mod screen;
mod spi;
mod words;

use anyhow::{Context, Result};
use linux_embedded_hal::I2cdev;

use self::framebuffer::Framebuffer;
pub use self::{form::Form, oled::Oled, picture::Picture, screen::draw, spi::colour_panel};
use crate::{config::Panel, devices::Board};

/// A display. After an error it must be opened again.
pub trait Glass {
    fn form(&self) -> &'static Form;
    /// `picture` has the size of its form.
    fn show(&mut self, picture: &Picture) -> Result<()>;
}

pub fn open(config: &Panel, board: &dyn Board) -> Result<Box<dyn Glass>> {
    Ok(match config {
        Panel::Ssd1306 { bus, address, upside_down } => {
            let bus = I2cdev::new(bus).with_context(|| bus.display().to_string())?;
            Box::new(Oled::new(bus, *address, *upside_down)?)
        }
        Panel::Spi(config) => spi::open(config, board)?,
        Panel::Framebuffer { device } => {
            Box::new(Framebuffer::open(device).with_context(|| device.display().to_string())?)
        }
    })
}
