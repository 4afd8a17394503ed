//! What is being compared: bundles, their folds, and scores from elsewhere.

use std::{
    collections::BTreeMap,
    convert::Infallible,
    fs,
    path::{Path, PathBuf},
    str::FromStr,
    sync::Arc,
};

use anyhow::{Context, Result, ensure};

use crate::{
    lab::labels::PIXEL_MM,
    net::{Bundle, Kernel, Net, Network},
};

/// `NAME=PATH`, or a path alone. No path stands for the built-in models.
#[derive(Clone, Debug)]
pub struct Named {
    pub name: String,
    pub path: Option<String>,
}

impl FromStr for Named {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        let (name, path) = text.split_once('=').unwrap_or((text, text));
        Ok(Self { name: name.into(), path: (path != "built-in").then(|| path.into()) })
    }
}

/// Another classifier's P(ERROR) for each square, in the order in which `dataset` writes them.
pub struct Reference {
    pub name: String,
    pub scores: Vec<f32>,
}

impl Reference {
    pub fn read(Named { name, path }: &Named) -> Result<Self> {
        let path = path.as_deref().unwrap_or_default();
        let read = || {
            anyhow::Ok(
                fs::read_to_string(path)?.split_whitespace().map(str::parse).collect::<Result<_, _>>()?,
            )
        };
        Ok(Self {
            name: name.clone(),
            scores: read().with_context(|| format!("cannot read scores from {path}"))?,
        })
    }
}

/// One column of a comparison: the net that scores each split.
pub(super) struct Candidate<N> {
    /// Says so if any split is scored by a net that was trained on it.
    pub name: String,
    nets: BTreeMap<String, Arc<N>>,
}

impl<N> Candidate<N> {
    pub fn net_for(&self, split: &str) -> &N {
        &self.nets[split]
    }
}

struct Opened<N> {
    trained_on: Vec<String>,
    /// Int8, then float.
    nets: [Option<Arc<N>>; 2],
}

fn open<N>(folder: Option<&Path>, net: Net, wrap: fn(Network) -> N) -> Result<Option<Opened<N>>> {
    let bundle = Bundle::open(folder)?;
    let Some(entry) = bundle.entry(net) else { return Ok(None) };
    ensure!(
        entry.pixel_mm == PIXEL_MM,
        "a {} is not for the training sets' {PIXEL_MM} mm a pixel",
        net.name()
    );
    let nets = [Some(bundle.load(net, Kernel::fastest())?), bundle.load_float(net)?];
    let nets = nets.map(|network| network.map(wrap).map(Arc::new));
    Ok(Some(Opened { trained_on: entry.trained_on.clone(), nets }))
}

/// Each bundle's int8 net, and its float one if that is there. In a path, `{}` stands for the split.
/// A bundle that lacks the net is passed over, as are folds that were made for other splits.
pub(super) fn load<N>(
    bundles: &[Named],
    net: Net,
    splits: &[&str],
    wrap: fn(Network) -> N,
) -> Result<Vec<Candidate<N>>> {
    let mut candidates = Vec::new();
    for Named { name, path } in bundles {
        let folders: Vec<Option<PathBuf>> =
            splits.iter().map(|split| path.as_ref().map(|path| path.replace("{}", split).into())).collect();
        let is_folds = path.as_ref().is_some_and(|path| path.contains("{}"));
        if is_folds
            && !folders.iter().flatten().any(|folder| folder.join(format!("{}.onnx", net.name())).exists())
        {
            log::warn!("{name} is left out: it has no {} for any of {splits:?}", net.name());
            continue;
        }
        let (mut int8, mut float, mut seen) = (BTreeMap::new(), BTreeMap::new(), false);
        let mut loaded = BTreeMap::new();
        for (&split, folder) in splits.iter().zip(folders) {
            if !loaded.contains_key(&folder) {
                loaded.insert(folder.clone(), open(folder.as_deref(), net, wrap)?);
            }
            let Some(Opened { trained_on, nets }) = &loaded[&folder] else { continue };
            seen |= trained_on.iter().any(|known| known == split);
            for (by_split, each) in [&mut int8, &mut float].into_iter().zip(nets.clone()) {
                by_split.extend(each.map(|each| (split.to_owned(), each)));
            }
        }
        let caveat = if seen { " (trained on these sources)" } else { "" };
        let whole =
            [("int8", int8), ("float", float)].into_iter().filter(|(_, nets)| nets.len() == splits.len());
        candidates.extend(
            whole.map(|(precision, nets)| Candidate { name: format!("{name}, {precision}{caveat}"), nets }),
        );
    }
    ensure!(!candidates.is_empty(), "none of the bundles has a {} for all of {splits:?}", net.name());
    Ok(candidates)
}
