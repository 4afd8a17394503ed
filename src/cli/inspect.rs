//! `layerguard inspect`

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use image::{DynamicImage, ImageFormat};

use super::judging::{Options, check_boxes, print_json, unreadable};
use crate::{
    bed::Blindness,
    camera::{
        Frame,
        file::{TooLarge, read_frame},
        layer_number,
    },
    geometry::FrameBox,
    inspect::overlay::{exposed_mask, overlay, showing_mask},
    monitor::{Exposure, Monitor, Record, Verdict},
};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("pictures").args(["recoat", "exposure"]).required(true).multiple(true)))]
pub struct Inspect {
    /// The picture taken after the recoat, which shows defects
    #[arg(long, value_name = "IMG")]
    recoat: Option<PathBuf>,
    /// The picture taken after the exposure, which shows the parts
    #[arg(long, value_name = "IMG")]
    exposure: Option<PathBuf>,
    /// Score this box as a part, in the post-recoat picture's pixels; may be repeated
    #[arg(long, value_name = "X,Y,W,H", requires = "recoat")]
    part: Vec<FrameBox>,
    /// Write the picture with the findings drawn on it
    #[arg(long, value_name = "PNG")]
    overlay: Option<PathBuf>,
    /// Write a mask that is white on the parts
    #[arg(long, value_name = "PNG")]
    mask: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
}

impl Inspect {
    pub fn run(self) -> Result<()> {
        let open = |path: &Option<PathBuf>| path.as_deref().map(|path| self.open(path)).transpose();
        let ((recoat, exposed), nets) = rayon::join(
            || rayon::join(|| open(&self.recoat), || open(&self.exposure)),
            || self.options.nets(),
        );
        let (recoat, exposed, nets) = (recoat?, exposed?, nets?);

        let (mut settings, _) = self.options.settings(&nets)?;
        (settings.limits.last_warmup_layer, settings.asked) = (None, self.part.clone());
        let mut monitor = Monitor::new(&nets, settings);
        let layer = self.recoat.iter().chain(&self.exposure).find_map(|path| layer_number(path)).unwrap_or(0);
        let exposure =
            exposed.as_ref().map(|frame| monitor.segment(layer, frame.as_ref().map_err(Clone::clone)?));
        let verdict = match (&recoat, &exposure) {
            (None, Some(Ok(exposure))) => exposure.verdict(),
            (None, Some(Err(cause))) => monitor.step(layer, [Err(cause.clone())], Duration::ZERO),
            (_, exposure) => {
                match exposure {
                    Some(Ok(exposure)) => monitor.adopt(exposure.mask.clone()),
                    Some(Err(cause)) => log::warn!("the post-exposure picture was not used: {cause}"),
                    None => {}
                }
                monitor.step(layer, recoat.clone(), Duration::ZERO)
            }
        };
        self.options.check_against(&verdict)?;
        check_boxes("--part", &self.part, &verdict)?;

        // Pictures first, so that a reader that stops early does not cost them.
        let drawn = self.write_pictures(recoat.or(exposed).and_then(Result::ok), exposure, &verdict);
        let record = Record::new(&verdict);
        if self.options.json {
            print_json(&record)?
        } else {
            print_text(&record)?
        }
        drawn
    }

    /// A picture that is there but cannot be read is blindness, not a failure of the command.
    fn open(&self, path: &Path) -> Result<Result<Frame, Blindness>> {
        let name = path.display();
        let source = path.canonicalize().with_context(|| format!("cannot open {name}"))?;
        ensure!(!source.is_dir(), "{name} is a folder; `layerguard replay` takes those");
        for output in self.overlay.iter().chain(&self.mask) {
            ensure!(
                !output.canonicalize().is_ok_and(|output| output == source),
                "writing {name} would destroy the picture"
            );
        }
        match read_frame(&source) {
            Err(error) if error.is::<TooLarge>() => Err(error.context(name.to_string())),
            frame => Ok(frame.map_err(unreadable)),
        }
    }

    fn write_pictures(
        &self,
        frame: Option<Frame>,
        exposure: Option<Result<Exposure, Blindness>>,
        verdict: &Verdict,
    ) -> Result<()> {
        let seen = verdict.mapping.as_ref().map(|mapping| (mapping, &verdict.findings));
        if let Some(path) = &self.overlay {
            let frame = frame.context("no overlay was drawn, because the picture cannot be read")?;
            let caption = format!("{}: {}", verdict.decision.state.name(), verdict.decision.reason);
            save(overlay(&frame, seen, &caption).into(), path)?;
        }
        if let Some(path) = &self.mask {
            let mask = match exposure {
                Some(exposure) => exposure
                    .map(|each| exposed_mask(&each.view.mapping, &each.chances))
                    .context("no mask was drawn")?,
                None => seen
                    .map(|(mapping, findings)| showing_mask(mapping, findings))
                    .context("no mask was drawn, because the bed cannot be seen")?,
            };
            save(mask.into(), path)?;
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
        let deformation = part.deformation.map_or("unscored".into(), |score| format!("{score:.2}"));
        writeln!(out, "  part {:<11} deformation {deformation:<10}  box {}", part.id, part.r#box)?;
    }
    Ok(())
}
