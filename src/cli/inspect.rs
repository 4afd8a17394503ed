//! `layerguard inspect`

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use image::{DynamicImage, GrayImage, ImageFormat};

use super::judging::{Options, check_boxes, print_json, unreadable};
use crate::{
    camera::{
        file::{TooLarge, read_frame},
        layer_number,
    },
    geometry::FrameBox,
    inspect::overlay::{overlay, part_mask},
    monitor::{Monitor, Record, Verdict},
    net::SmallNet,
};

#[derive(clap::Args)]
pub struct Inspect {
    /// The picture taken after the recoat
    #[arg(long, value_name = "IMG")]
    recoat: PathBuf,
    /// Score this box as a part, in the picture's pixels; may be repeated
    #[arg(long, value_name = "X,Y,W,H")]
    part: Vec<FrameBox>,
    /// Write the picture with the findings drawn on it
    #[arg(long, value_name = "PNG")]
    overlay: Option<PathBuf>,
    /// Write a mask that is white where parts show through the powder
    #[arg(long, value_name = "PNG")]
    mask: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
}

impl Inspect {
    pub fn run(self) -> Result<()> {
        let name = self.recoat.display();
        let source = self.recoat.canonicalize().with_context(|| format!("cannot open {name}"))?;
        ensure!(!source.is_dir(), "{name} is a folder; `layerguard replay` takes those");
        for output in self.overlay.iter().chain(&self.mask) {
            ensure!(
                !output.canonicalize().is_ok_and(|output| output == source),
                "writing {name} would destroy the picture"
            );
        }
        let (frame, net) = rayon::join(|| read_frame(&source), SmallNet::embedded);
        let frame = match frame {
            Err(error) if error.is::<TooLarge>() => return Err(error.context(name.to_string())),
            frame => frame.map_err(unreadable),
        };

        let mut settings = self.options.settings();
        settings.limits.last_warmup_layer = None;
        let layer = layer_number(&self.recoat).unwrap_or(0);
        let verdict = Monitor::new(&net?, settings).step(layer, [frame.clone()], Duration::ZERO);
        self.options.check_against(&verdict)?;
        check_boxes("--part", &self.part, &verdict)?;

        let record = Record::new(&verdict, &self.part);
        if self.options.json {
            print_json(&record)?
        } else {
            print_text(&record)?
        }
        match frame {
            Ok(frame) => self.write_pictures(&frame, &verdict),
            Err(_) => {
                ensure!(
                    self.overlay.is_none() && self.mask.is_none(),
                    "nothing was drawn, because {name} cannot be read"
                );
                Ok(())
            }
        }
    }

    fn write_pictures(&self, frame: &GrayImage, verdict: &Verdict) -> Result<()> {
        let seen = verdict.mapping.as_ref().map(|mapping| (mapping, &verdict.findings));
        if let Some(path) = &self.overlay {
            let caption = format!("{}: {}", verdict.decision.state.name(), verdict.decision.reason);
            save(overlay(frame, seen, &caption).into(), path)?;
        }
        if let Some(path) = &self.mask {
            let (mapping, findings) = seen.context("no mask was drawn, because the bed cannot be seen")?;
            save(part_mask(mapping, findings).into(), path)?;
        }
        Ok(())
    }
}

fn save(picture: DynamicImage, path: &Path) -> Result<()> {
    let format = ImageFormat::from_path(path).unwrap_or(ImageFormat::Png);
    picture.save_with_format(path, format).with_context(|| format!("cannot write {}", path.display()))
}

fn print_text(record: &Record) -> io::Result<()> {
    let mut out = io::stdout().lock();
    writeln!(out, "{}: {}", record.state.name(), record.reason)?;
    for defect in &record.defects {
        writeln!(
            out,
            "  {:<16} {:>6.0} mm²  score {:.2}  box {}",
            defect.kind, defect.area_mm2, defect.score, defect.r#box
        )?;
    }
    for part in &record.parts {
        let deformation = part.deformation.map_or("unseen".into(), |score| format!("{score:.2}"));
        writeln!(out, "  part {:<11} deformation {deformation:<10}  box {}", part.id, part.r#box)?;
    }
    Ok(())
}
