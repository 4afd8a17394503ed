//! One line of a GPIO character device, through either of the kernel's two interfaces.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result};
use gpiocdev::{
    Chip, Request,
    line::{EdgeDetection, EdgeKind, Value},
    request::Builder,
};

use super::{Input, Output};
use crate::config::Pin;

pub struct Line(Request);

impl Line {
    pub fn output(pin: &Pin) -> Result<Self> {
        Self::request(pin, |line| line.as_output(Value::Inactive))
    }

    pub fn input(pin: &Pin) -> Result<Self> {
        Self::request(pin, |line| line.as_input().with_edge_detection(EdgeDetection::BothEdges))
    }

    fn request(pin: &Pin, direction: fn(&mut Builder) -> &mut Builder) -> Result<Self> {
        let mut builder = Request::builder();
        builder.on_chip(chip_path(&pin.chip)?).with_consumer("layerguard").with_line(pin.line);
        if pin.active_low {
            builder.as_active_low();
        }
        direction(&mut builder)
            .request()
            .map(Self)
            .with_context(|| format!("line {} of {}", pin.line, pin.chip))
    }
}

/// A chip's number can change with the kernel, and its label cannot.
fn chip_path(name: &str) -> Result<PathBuf> {
    if name.starts_with('/') {
        return Ok(name.into());
    }
    let has_label = |path: &PathBuf| {
        Chip::from_path(path).and_then(|chip| chip.info()).is_ok_and(|info| info.label == name)
    };
    gpiocdev::chip::chips()?
        .into_iter()
        .find(has_label)
        .with_context(|| format!("no GPIO chip that may be opened is labelled {name}"))
}

impl Output for Line {
    fn set(&mut self, active: bool) -> Result<()> {
        Ok(self.0.set_lone_value(active.into())?)
    }
}

impl Input for Line {
    fn is_active(&mut self) -> Result<bool> {
        Ok(self.0.lone_value()? == Value::Active)
    }

    fn edge(&mut self, timeout: Duration) -> Result<Option<(bool, Duration)>> {
        let edge = self.0.wait_edge_event(timeout)?.then(|| self.0.read_edge_event()).transpose()?;
        Ok(edge.map(|edge| (edge.kind == EdgeKind::Rising, Duration::from_nanos(edge.timestamp_ns))))
    }
}
