//! A recorded build: a folder of pictures, as the machine wrote them.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use walkdir::WalkDir;

use super::{Frame, Phase, file::Picture, name::layer_number};

const EXTENSIONS: [&str; 6] = ["jpg", "jpeg", "png", "bmp", "tif", "tiff"];

pub struct Recording {
    /// Every layer in order, with its post-recoat picture unless it has only a post-exposure one.
    layers: Vec<(u32, Option<PathBuf>)>,
    exposures: BTreeMap<u32, PathBuf>,
}

impl Recording {
    pub fn open(folder: &Path) -> Result<Self> {
        let name = folder.display();
        let metadata = folder.metadata().with_context(|| format!("cannot open {name}"))?;
        ensure!(metadata.is_dir(), "{name} is not a folder; `layerguard inspect --recoat` takes one picture");
        let pictures = pictures_under(folder)?;
        ensure!(!pictures.is_empty(), "no pictures in {name}: expected JPEG, PNG, BMP or TIFF files");

        let own_phase =
            folder.canonicalize()?.file_name().and_then(|name| Phase::named_by(&name.to_string_lossy()));
        let mut found: BTreeMap<(u32, Phase), PathBuf> = BTreeMap::new();
        for path in pictures {
            let Some(layer) = layer_number(&path) else {
                log::warn!("skipping {}: no layer number in its name", path.display());
                continue;
            };
            let phase = phase_of(&path, folder).or(own_phase).unwrap_or(Phase::Recoat);
            if let Some(other) = found.insert((layer, phase), path.clone())
                && other.canonicalize().ok() != path.canonicalize().ok()
            {
                let (phase, first, second) = (phase.name(), other.display(), path.display());
                bail!("two files for layer {layer} after {phase}: {first} and {second}");
            }
        }
        ensure!(!found.is_empty(), "no picture in {name} has a layer number in its name");

        let exposed = found.iter().filter(|((_, phase), _)| *phase == Phase::Exposure);
        let exposures = exposed.map(|((layer, _), path)| (*layer, path.clone())).collect();
        let mut layers: Vec<_> = found
            .into_iter()
            .map(|((layer, phase), path)| (layer, (phase == Phase::Recoat).then_some(path)))
            .collect();
        layers.dedup_by_key(|(layer, _)| *layer);
        ensure!(
            layers.iter().any(|(_, path)| path.is_some()),
            "{name} holds only post-exposure pictures; defects are found in post-recoat ones"
        );
        Ok(Self { layers, exposures })
    }

    pub fn layer_count(&self) -> usize {
        self.layers.len()
    }

    pub fn recoat_paths(&self) -> impl Iterator<Item = (u32, &Path)> {
        self.layers.iter().filter_map(|(layer, path)| Some((*layer, path.as_deref()?)))
    }

    pub fn exposure_path(&self, layer: u32) -> Option<&Path> {
        self.exposures.get(&layer).map(PathBuf::as_path)
    }

    /// Each layer's post-recoat frame, or why it cannot be read. A few at a time are decoded in parallel.
    pub fn frames(&self) -> impl Iterator<Item = (u32, Result<Frame>)> + Send {
        let open = |path: &Option<PathBuf>| {
            let path = path.as_ref().context("this layer has no post-recoat picture")?;
            Picture::open(path).with_context(|| path.file_name().unwrap_or_default().display().to_string())
        };
        let mut camera_bits = 8;
        self.layers
            .chunks(rayon::current_num_threads())
            .flat_map(move |batch| {
                batch.par_iter().map(|(layer, path)| (*layer, open(path))).collect::<Vec<_>>()
            })
            .map(move |(layer, picture)| {
                let frame = picture.map(|picture| {
                    camera_bits = picture.bits().max(camera_bits);
                    picture.into_frame(camera_bits)
                });
                (layer, frame)
            })
    }
}

pub fn pictures_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_picture = |path: &Path| {
        path.extension()
            .is_some_and(|extension| EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)))
    };
    // Hidden entries include the `._name.jpg` twins that macOS leaves on foreign disks.
    let entries =
        WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(|entry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        });
    let mut pictures = Vec::new();
    for entry in entries {
        match entry {
            Ok(entry) if !entry.file_type().is_dir() && is_picture(entry.path()) => {
                pictures.push(entry.into_path())
            }
            Ok(_) => {}
            Err(error) => match error.path().filter(|path| is_picture(path)) {
                // A broken link is a layer that cannot be seen, not one that never was.
                Some(path) => pictures.push(path.to_owned()),
                None if error.depth() == 0 => return Err(error.into()),
                None => log::warn!("skipping: {error}"),
            },
        }
    }
    Ok(pictures)
}

/// The name nearest to the file decides.
fn phase_of(path: &Path, folder: &Path) -> Option<Phase> {
    let names = path.strip_prefix(folder).unwrap_or(path).iter().rev();
    names.filter_map(|name| Phase::named_in(&name.to_string_lossy())).next()
}
