//! One line of a GPIO character device, through either of the kernel's two interfaces.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use anyhow::{Context, Result, ensure};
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

pub fn find(pin: &Pin) -> Result<()> {
    let line = Chip::from_path(chip_path(&pin.chip)?)?.line_info(pin.line);
    let line = line.with_context(|| format!("{} has no line {}", pin.chip, pin.line))?;
    ensure!(!line.used, "line {} of {} is held by {}", pin.line, pin.chip, line.consumer);
    Ok(())
}

/// A chip's number can change with the kernel, and its label cannot.
fn chip_path(name: &str) -> Result<PathBuf> {
    if name.starts_with('/') {
        return Ok(name.into());
    }
    let labelled =
        |path: PathBuf| Some((Chip::from_path(&path).and_then(|chip| chip.info()).ok()?.label, path));
    let mut chips: BTreeMap<String, PathBuf> =
        gpiocdev::chip::chips()?.into_iter().rev().filter_map(labelled).collect();
    chips.remove(name).with_context(|| {
        format!("no GPIO chip that may be opened is labelled {name}; there are {:?}", chips.keys())
    })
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
