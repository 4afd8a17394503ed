//! The box's cameras, pins and panel, as the service asks for them.

mod gpio;

use std::time::Duration;

use anyhow::{Context, Result};

use crate::{
    camera::{Source, V4l2Camera},
    config::{Camera, Panel, Pin},
    panel::{self, Glass},
};

/// Linux's devices, or stand-ins for a test.
pub trait Board: Sync {
    fn camera(&self, config: &Camera) -> Result<Box<dyn Source>>;
    /// It starts inactive.
    fn output(&self, pin: &Pin) -> Result<Box<dyn Output>>;
    fn input(&self, pin: &Pin) -> Result<Box<dyn Input>>;
    /// Whether the pin is there and free, without touching it.
    fn find(&self, pin: &Pin) -> Result<()>;
    fn panel(&self, config: &Panel) -> Result<Box<dyn Glass>>;
}

pub trait Output {
    fn set(&mut self, active: bool) -> Result<()>;
}

pub trait Input {
    fn is_active(&mut self) -> Result<bool>;
    /// The next edge, if one comes in time: the level that it led to, and when, by any one clock.
    fn edge(&mut self, timeout: Duration) -> Result<Option<(bool, Duration)>>;
}

pub struct Linux;

impl Board for Linux {
    fn camera(&self, config: &Camera) -> Result<Box<dyn Source>> {
        Ok(Box::new(V4l2Camera::open(config).with_context(|| config.device.display().to_string())?))
    }

    fn output(&self, pin: &Pin) -> Result<Box<dyn Output>> {
        Ok(Box::new(gpio::Line::output(pin)?))
    }

    fn input(&self, pin: &Pin) -> Result<Box<dyn Input>> {
        Ok(Box::new(gpio::Line::input(pin)?))
    }

    fn find(&self, pin: &Pin) -> Result<()> {
        gpio::find(pin)
    }

    fn panel(&self, config: &Panel) -> Result<Box<dyn Glass>> {
        panel::open(config, self)
    }
}
