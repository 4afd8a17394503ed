//! A colour panel of 320×240 pixels, over SPI.

use anyhow::{Context, Result, anyhow};
use embedded_graphics::pixelcolor::{Rgb565, Rgb888};
use embedded_hal::spi::SpiDevice;
use linux_embedded_hal::{
    Delay, SpidevDevice,
    spidev::{SpiModeFlags, SpidevOptions},
};
use mipidsi::{
    Builder, Display, NoResetPin,
    interface::{Interface, InterfaceKind},
    models::{ILI9341Rgb565, Model, ST7789},
    options::{ColorInversion, ColorOrder, Orientation, Rotation},
};

use super::{Form, Glass, Picture};
use crate::{
    config::{SpiModel, SpiPanel},
    devices::{Board, Output},
};

/// What spidev takes in one transfer, unless its module is told otherwise.
const TRANSFER_BYTES: usize = 4096;

/// Sends commands with the data-or-command pin low, and their data with it high. `mipidsi`'s own borrows its buffer.
struct Wires<Spi> {
    spi: Spi,
    data_command: Box<dyn Output>,
}

impl<Spi: SpiDevice> Wires<Spi> {
    fn send(&mut self, is_data: bool, bytes: &[u8]) -> Result<()> {
        self.data_command.set(is_data)?;
        bytes
            .chunks(TRANSFER_BYTES)
            .try_for_each(|chunk| self.spi.write(chunk))
            .map_err(|error| anyhow!("{error:?}"))
    }
}

impl<Spi: SpiDevice> Interface for Wires<Spi> {
    type Word = u8;
    type Error = anyhow::Error;
    const KIND: InterfaceKind = InterfaceKind::Serial4Line;

    fn send_command(&mut self, command: u8, arguments: &[u8]) -> Result<()> {
        self.send(false, &[command])?;
        self.send(true, arguments)
    }

    fn send_pixels<const N: usize>(&mut self, pixels: impl IntoIterator<Item = [u8; N]>) -> Result<()> {
        self.send(true, pixels.into_iter().collect::<Vec<_>>().as_flattened())
    }

    fn send_repeated_pixel<const N: usize>(&mut self, pixel: [u8; N], count: u32) -> Result<()> {
        self.send_pixels(std::iter::repeat_n(pixel, count as usize))
    }
}

struct ColourPanel<Spi: SpiDevice, Chip: Model<ColorFormat = Rgb565>>(Display<Wires<Spi>, Chip, NoResetPin>);

pub(super) fn open(config: &SpiPanel, board: &dyn Board) -> Result<Box<dyn Glass>> {
    let name = || config.device.display().to_string();
    let mut spi = SpidevDevice::open(&config.device).with_context(name)?;
    let options = SpidevOptions::new()
        .max_speed_hz(config.clock_mhz * 1_000_000)
        .mode(SpiModeFlags::SPI_MODE_0)
        .build();
    spi.configure(&options).with_context(name)?;
    colour_panel(config, spi, board.output(&config.data_command)?)
}

/// Each chip is set as the common modules with it need.
pub fn colour_panel(
    config: &SpiPanel,
    spi: impl SpiDevice + 'static,
    data_command: Box<dyn Output>,
) -> Result<Box<dyn Glass>> {
    let wires = Wires { spi, data_command };
    let landscape =
        Orientation::new().rotate(if config.upside_down { Rotation::Deg270 } else { Rotation::Deg90 });
    match config.model {
        SpiModel::St7789 => {
            start(Builder::new(ST7789, wires).orientation(landscape).invert_colors(ColorInversion::Inverted))
        }
        SpiModel::Ili9341 => start(
            Builder::new(ILI9341Rgb565, wires)
                .orientation(landscape.flip_horizontal())
                .color_order(ColorOrder::Bgr),
        ),
    }
}

fn start<Spi: SpiDevice + 'static, Chip: Model<ColorFormat = Rgb565> + 'static>(
    builder: Builder<Wires<Spi>, Chip, NoResetPin>,
) -> Result<Box<dyn Glass>> {
    let display = builder.init(&mut Delay).map_err(|error| anyhow!("cannot set the panel up ({error:?})"))?;
    Ok(Box::new(ColourPanel(display)))
}

impl<Spi: SpiDevice, Chip: Model<ColorFormat = Rgb565>> Glass for ColourPanel<Spi, Chip> {
    fn form(&self) -> &'static Form {
        &Form::COLOUR
    }

    fn show(&mut self, picture: &Picture) -> Result<()> {
        let (right, bottom) = (picture.0.width() as u16 - 1, picture.0.height() as u16 - 1);
        let colours =
            picture.0.pixels().map(|&image::Rgb([red, green, blue])| Rgb888::new(red, green, blue).into());
        self.0.set_pixels(0, 0, right, bottom, colours)
    }
}
