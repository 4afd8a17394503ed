//! What `replay` and `inspect` share.

use std::io::{self, Write};

use anyhow::{Result, bail};

use crate::{
    bed::Blindness,
    config::Settings,
    geometry::FrameBox,
    monitor::{Record, Verdict},
    policy::Cause,
};

#[derive(clap::Args)]
pub struct Options {
    /// Millimetres a pixel [default: whatever makes the bed 250 mm wide]
    #[arg(long, value_name = "MM", value_parser = pixel_size)]
    pixel_size: Option<f32>,
    /// Never judge this box, in the picture's pixels; may be repeated
    #[arg(long, value_name = "X,Y,W,H")]
    exclude: Vec<FrameBox>,
    /// Print one JSON object a layer, and nothing else
    #[arg(long)]
    pub json: bool,
}

fn pixel_size(text: &str) -> Result<f32, &'static str> {
    let size = text.parse::<f32>().ok().filter(|size| size.is_normal() && *size > 0.0);
    size.ok_or("expected millimetres above 0, such as 0.25")
}

impl Options {
    pub fn settings(&self) -> Settings {
        Settings { pixel_mm: self.pixel_size, excluded: self.exclude.clone(), ..Settings::default() }
    }

    /// Options that do not suit the pictures are the user's mistake, not a blind layer.
    pub fn check_against(&self, verdict: &Verdict) -> Result<()> {
        match &verdict.decision.reason.cause {
            Cause::Unseen(cause @ Blindness::ImpossibleSize { .. }) if self.pixel_size.is_some() => {
                bail!("{cause}")
            }
            Cause::Unseen(cause @ Blindness::AllExcluded) => bail!("{cause}"),
            _ => check_boxes("--exclude", &self.exclude, verdict),
        }
    }
}

pub fn check_boxes(option: &str, boxes: &[FrameBox], verdict: &Verdict) -> Result<()> {
    if let Some((width, height)) = verdict.mapping.map(|mapping| mapping.frame_size)
        && let Some(outside) = boxes.iter().find(|area| area.x >= width || area.y >= height)
    {
        bail!("{option} {outside} lies outside the {width}x{height} picture");
    }
    Ok(())
}

pub fn unreadable(error: anyhow::Error) -> Blindness {
    // A file's name may hold a line break, and a reason is one line.
    Blindness::Unreadable(format!("{error:#}").replace(char::is_control, " "))
}

pub fn print_json(record: &Record) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string(record)?)?)
}
