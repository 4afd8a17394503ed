//! `layerguard simulate`

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use image::codecs::pnm::{PnmEncoder, PnmSubtype, SampleEncoding};
use rayon::prelude::*;

use super::progress_bar;
use crate::{
    camera::{Frame, Phase, file::encode_jpeg},
    sim::{Build, JPEG_QUALITY, Job, LEAST_LAYERS, Nest, Powder, Story},
    stored,
};

#[derive(clap::Args)]
pub struct Simulate {
    /// A new or empty folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// What happens in the build
    #[arg(long, value_enum, default_value_t = Story::Curling)]
    story: Story,
    /// How the plate is filled
    #[arg(long, value_enum, default_value_t = Job::USUAL.nest)]
    nest: Nest,
    #[arg(long, value_enum, default_value_t = Job::USUAL.powder)]
    powder: Powder,
    /// In micrometres
    #[arg(long, value_name = "UM", default_value_t = Job::USUAL.layer_um as u8, value_parser = clap::value_parser!(u8).range(20..=120))]
    layer_thickness: u8,
    /// Chooses the machine, the light and the parts
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[arg(long, default_value_t = 150, value_parser = clap::value_parser!(u32).range(i64::from(LEAST_LAYERS)..=100_000))]
    layers: u32,
    /// Leave out the post-exposure pictures
    #[arg(long)]
    recoat_only: bool,
    /// Also write each post-recoat picture's defects, pixel by pixel
    #[arg(long)]
    truth: bool,
}

impl Simulate {
    pub fn run(self) -> Result<()> {
        let name = self.folder.display();
        stored::ensure_unused(&self.folder)?;
        let job = Job { nest: self.nest, powder: self.powder, layer_um: self.layer_thickness.into() };
        let build = Build::of(job, self.seed, self.story, self.layers);
        self.write(&build).with_context(|| format!("cannot write to {name}"))?;
        match build.failure {
            Some(failure) => {
                println!("Wrote {} layers to {name}; the crash is at layer {}", self.layers, failure.crash)
            }
            None => println!("Wrote {} layers to {name}; the build survives", self.layers),
        }
        Ok(())
    }

    fn write(&self, build: &Build) -> Result<()> {
        let path = |folder: &str, layer: u32, extension: &str| {
            let folder = self.folder.join(folder);
            fs::create_dir_all(&folder).map(|()| folder.join(format!("layer_{layer:05}.{extension}")))
        };
        let progress = progress_bar(self.layers.into(), "layers");
        (1..=self.layers).into_par_iter().try_for_each(|layer| {
            save_jpeg(&build.recoat(layer), &path(Phase::Recoat.name(), layer, "jpg")?)?;
            if !self.recoat_only {
                save_jpeg(&build.exposure(layer), &path(Phase::Exposure.name(), layer, "jpg")?)?;
            }
            if self.truth {
                // A format that `replay` passes over.
                let graymap = PnmSubtype::Graymap(SampleEncoding::Binary);
                let file = fs::File::create(path("truth", layer, "pgm")?)?;
                build.truth(layer).write_with_encoder(PnmEncoder::new(file).with_subtype(graymap))?;
            }
            progress.inc(1);
            anyhow::Ok(())
        })?;
        progress.finish_and_clear();
        Ok(fs::write(self.folder.join("build.json"), serde_json::to_string_pretty(build)? + "\n")?)
    }
}

fn save_jpeg(frame: &Frame, path: &Path) -> io::Result<()> {
    fs::write(path, encode_jpeg(frame, JPEG_QUALITY))
}
