//! An SSD1306 of 128×64 pixels, over I2C.

use anyhow::{Result, anyhow};
use embedded_hal::i2c::I2c;
use ssd1306::{I2CDisplayInterface, Ssd1306, mode::BufferedGraphicsMode, prelude::*};

use super::{Form, Glass, Picture};

pub struct Oled<Bus>(Ssd1306<I2CInterface<Bus>, DisplaySize128x64, BufferedGraphicsMode<DisplaySize128x64>>);

fn failed(error: impl std::fmt::Debug) -> anyhow::Error {
    anyhow!("the SSD1306 does not answer ({error:?})")
}

impl<Bus: I2c> Oled<Bus> {
    pub fn new(bus: Bus, address: u8, upside_down: bool) -> Result<Self> {
        let rotation = if upside_down { DisplayRotation::Rotate180 } else { DisplayRotation::Rotate0 };
        let interface = I2CDisplayInterface::new_custom_address(bus, address);
        let mut display = Ssd1306::new(interface, DisplaySize128x64, rotation).into_buffered_graphics_mode();
        display.init().map_err(failed)?;
        // It shows much the same screen for years, and burns in more slowly when dim.
        display.set_brightness(Brightness::DIM).map_err(failed)?;
        Ok(Self(display))
    }
}

impl<Bus: I2c> Glass for Oled<Bus> {
    fn form(&self) -> &'static Form {
        &Form::SMALL
    }

    fn show(&mut self, picture: &Picture) -> Result<()> {
        for (x, y, colour) in picture.0.enumerate_pixels() {
            self.0.set_pixel(x, y, colour.0 != [0; 3]);
        }
        self.0.flush().map_err(failed)
    }
}
