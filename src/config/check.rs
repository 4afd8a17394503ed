//! Refuses a configuration that is impossible or unsafe, before any output moves.

use std::{fmt::Display, ops::RangeInclusive};

use anyhow::{Result, bail, ensure};

use super::{Arming, Camera, Config, Inputs, Limits, Panel, Pin, TriggerSource};
use crate::{bed::SIDE_LIMITS_MM, camera::Encoding, geometry::FrameBox};

const BAUDS: RangeInclusive<u32> = 9600..=4_000_000;

fn within<T: PartialOrd + Display>(
    key: &str,
    value: impl Into<Option<T>>,
    range: RangeInclusive<T>,
) -> Result<()> {
    match value.into() {
        Some(value) if !range.contains(&value) => {
            bail!("{key} is {value}, but must be from {} to {}", range.start(), range.end())
        }
        _ => Ok(()),
    }
}

fn distinct<T: PartialEq>(values: impl IntoIterator<Item = T>, name: impl Fn(&T) -> String) -> Result<()> {
    let values: Vec<T> = values.into_iter().collect();
    match (0..values.len()).find(|&index| values[..index].contains(&values[index])) {
        Some(index) => bail!("{} is used twice", name(&values[index])),
        None => Ok(()),
    }
}

impl Config {
    pub(super) fn check(&self) -> Result<()> {
        within("bed.width_mm", self.bed.width_mm, SIDE_LIMITS_MM)?;
        within("bed.layer_um", self.bed.layer_um, 5.0..=500.0)?;
        within("bed.overhang_degrees", self.bed.overhang_degrees, 1.0..=89.0)?;
        within("the number of cameras", self.cameras.len(), 1..=2)?;
        self.cameras.iter().try_for_each(|camera| camera.check(self.cameras.len()))?;
        self.check_trigger()?;
        self.check_stop_line()?;
        self.check_sharing()?;
        self.limits.check()
    }

    fn check_trigger(&self) -> Result<()> {
        let trigger = &self.trigger;
        within("trigger.settle_ms", trigger.settle_ms, 0..=10_000)?;
        within("trigger.window_ms", trigger.window_ms, 300..=30_000)?;
        within("trigger.layer_time_s", trigger.layer_time_s, 2..=3600)?;
        within("trigger.hung_after_s", trigger.hung_after_s, 2..=60)?;
        ensure!(
            self.inputs.recoated.is_some() == (trigger.source == TriggerSource::Gpio),
            "inputs.recoated and trigger.source = \"gpio\" go together"
        );
        match trigger.source {
            TriggerSource::Gpio => {}
            TriggerSource::Serial => {
                ensure!(self.serial.is_some(), "a serial trigger needs a [serial] section")
            }
            TriggerSource::Pictures => ensure!(
                trigger.spreads.is_some(),
                "a trigger from pictures needs trigger.spreads, or a return stroke would be judged as a recoat"
            ),
        }
        Ok(())
    }

    fn check_stop_line(&self) -> Result<()> {
        if let Some(relay) = &self.relay {
            within("relay.baud", relay.baud, BAUDS)?;
            within("relay.address", relay.address, 1..=247)?;
            for number in relay.roles().into_iter().chain([relay.read_back_input]) {
                within("the number of a relay or its input", number, 1..=8)?;
            }
            ensure!(
                relay.permit.is_some() || relay.read_back_input.is_none(),
                "relay.read_back_input needs relay.permit"
            );
        }
        within("serial.baud", self.serial.as_ref().map(|serial| serial.baud), BAUDS)?;
        if let Some(contacts) = &self.contacts {
            ensure!(
                contacts.permit.is_some() || contacts.heartbeat.is_some() || contacts.read_back.is_none(),
                "contacts.read_back needs contacts.permit or contacts.heartbeat"
            );
        }
        // Also in observe mode: a lost latch, or one from before, stops the printer.
        let has_line = self.contacts.is_some() || self.relay.is_some() || self.serial.is_some();
        ensure!(
            !has_line || self.inputs.acknowledge.is_some(),
            "a stop could never be cleared: give inputs.acknowledge"
        );
        if self.mode == Arming::Observe {
            return Ok(());
        }
        let has_plain_stop =
            self.serial.is_some() || self.contacts.as_ref().is_some_and(|each| each.permit.is_some());
        ensure!(
            self.has_dead_man() || has_plain_stop,
            "nothing could stop the printer: give a permit in [contacts] or [relay], or a [serial] line, or set mode = \"observe\""
        );
        ensure!(
            self.has_dead_man() || self.waive_dead_man,
            "the printer would run on if this box died: give contacts.heartbeat, relay.permit or serial.supervised = true, \
             or set waive_dead_man = true"
        );
        Ok(())
    }

    fn check_sharing(&self) -> Result<()> {
        let Inputs { recoated, exposed, running, new_build, bypass, next_page, acknowledge, ignore_part } =
            &self.inputs;
        let inputs = [recoated, exposed, running, new_build, bypass, next_page, acknowledge, ignore_part];
        let mut pins: Vec<&Pin> = inputs.into_iter().flatten().collect();
        if let Some(contacts) = &self.contacts {
            pins.extend(
                contacts.roles().into_iter().flatten().chain(&contacts.heartbeat).chain(&contacts.read_back),
            );
        }
        if let Some(Panel::Spi(panel)) = &self.panel {
            within("panel.spi.clock_mhz", panel.clock_mhz, 1..=60)?;
            pins.push(&panel.data_command);
        }
        distinct(pins.iter().map(|pin| (&pin.chip, pin.line)), |(chip, line)| {
            format!("line {line} of {chip}")
        })?;
        distinct(self.relay.iter().flat_map(|relay| relay.roles()).flatten(), |number| {
            format!("relay {number}")
        })?;
        let ports =
            self.relay.iter().map(|relay| &relay.port).chain(self.serial.iter().map(|serial| &serial.port));
        distinct(self.cameras.iter().map(|camera| &camera.device).chain(ports), |path| {
            path.display().to_string()
        })
    }
}

impl Camera {
    fn check(&self, cameras: usize) -> Result<()> {
        within("camera.width_px", self.width_px, 64..=10_000)?;
        within("camera.height_px", self.height_px, 64..=10_000)?;
        within("camera.frames_per_s", self.frames_per_s, 2..=240)?;
        within("camera.exposure_us", self.exposure_us, 10..=500_000)?;
        within("camera.sample_bits", self.sample_bits, 8..=16)?;
        ensure!(
            self.sample_bits.is_none()
                || matches!(self.format, Encoding::Y10 | Encoding::Y12 | Encoding::Y16),
            "camera.sample_bits is for Y10, Y12 and Y16"
        );
        let FrameBox { x, y, width, height } = self.crop();
        let fits = |start: u32, length: u32, size: u32| length >= 64 && start.saturating_add(length) <= size;
        ensure!(
            fits(x, width, self.width_px) && fits(y, height, self.height_px),
            "camera.crop_px must be [x, y, width, height], inside the picture and at least 64 pixels a side"
        );
        let name = self.device.to_string_lossy();
        ensure!(
            cameras == 1
                || name.strip_prefix("/dev/video").is_none_or(|number| number.parse::<u32>().is_err()),
            "two cameras can swap their numbers at any boot: in place of {name}, give its name in /dev/v4l/by-path"
        );
        Ok(())
    }
}

impl Limits {
    fn check(&self) -> Result<()> {
        // A place is 178 mm², so a higher floor could never be passed.
        within("limits.edge_floor_mm2", self.edge_floor_mm2, 1.0..=170.0)?;
        within("limits.deformed_floor_mm2", self.deformed_floor_mm2, 1.0..=170.0)?;
        within("limits.edge_standing_mm2", self.edge_standing_mm2, 1.0..=170.0)?;
        within("limits.edge_growth_share", self.edge_growth_share, 0.0..=1.0)?;
        within("limits.severe_mm2", self.severe_mm2, 6.0..=10_000.0)?;
        within("limits.short_feed_bed_share", self.short_feed_bed_share, 0.01..=1.0)?;
        within("limits.short_feed_part_mm2", self.short_feed_part_mm2, 1.0..=100_000.0)?;
        within("limits.short_feed_span_layers", self.short_feed_span_layers, 1..=10_000)?;
        within("limits.short_feed_layers", self.short_feed_layers, 1..=self.short_feed_span_layers as usize)?;
        within("limits.longest_step_layers", self.longest_step_layers, 1..=1000)?;
        within("limits.last_warmup_layer", self.last_warmup_layer, 0..=1000)?;
        within("limits.recoat_retries", self.recoat_retries, 0..=10)?;
        within("limits.blind_in_a_row", self.blind_in_a_row, 1..=10)?;
        within("limits.blind_in_ten", self.blind_in_ten, 1..=10)
    }
}
