//! A model bundle: a manifest, and an int8 file and a self-test for each net. `docs/site-model.md` has the format.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    fs,
    panic::{AssertUnwindSafe, catch_unwind},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use image::GrayImage;
use serde::Deserialize;

use super::{DeformationNet, Kernel, Network, Segmenter, SmallNet, gpu::Gpu};
use crate::{bed::CELL_PIXELS, grid::Layout, inspect::crops, stored};

const VERSION: u32 = 1;
const MANIFEST: &str = "manifest.json";
const PIXEL_LIMITS_MM: std::ops::RangeInclusive<f32> = 0.1..=1.0;

macro_rules! embedded {
    ($($name:literal),*) => { [$(($name, include_bytes!(concat!("../../models/", $name)).as_slice())),*] };
}

static EMBEDDED: [(&str, &[u8]); 7] = embedded![
    "manifest.json",
    "smallnet.onnx",
    "smallnet.selftest",
    "segmenter.onnx",
    "segmenter.selftest",
    "deformation.onnx",
    "deformation.selftest"
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Net {
    SmallNet,
    Segmenter,
    Deformation,
}

impl Net {
    pub const ALL: [Self; 3] = [Self::SmallNet, Self::Segmenter, Self::Deformation];

    pub fn name(self) -> &'static str {
        match self {
            Self::SmallNet => "smallnet",
            Self::Segmenter => "segmenter",
            Self::Deformation => "deformation",
        }
    }
}

#[derive(Deserialize)]
struct Manifest {
    nets: BTreeMap<String, Entry>,
}

#[derive(Deserialize)]
pub struct Entry {
    onnx_crc32: u32,
    self_test_crc32: u32,
    self_test_shape: [usize; 2],
    pub pixel_mm: f32,
    /// The splits of real pictures that it has seen.
    pub trained_on: Vec<String>,
}

pub struct Bundle {
    /// `None` for the one that is built in.
    folder: Option<PathBuf>,
    nets: BTreeMap<String, Entry>,
}

impl Bundle {
    pub fn open(folder: Option<&Path>) -> Result<Self> {
        let mut bundle = Self { folder: folder.map(Into::into), nets: BTreeMap::new() };
        bundle.nets = bundle.read_manifest().with_context(|| bundle.refusal())?.nets;
        Ok(bundle)
    }

    fn read_manifest(&self) -> Result<Manifest> {
        let (bytes, damaged) = (self.read(MANIFEST)?, || format!("{MANIFEST} is damaged"));
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        stored::check_version(json, VERSION).with_context(damaged)??;
        serde_json::from_slice(json).with_context(damaged)
    }

    fn refusal(&self) -> String {
        match &self.folder {
            Some(folder) => format!("cannot use the model bundle {}", folder.display()),
            None => "cannot use the built-in models".into(),
        }
    }

    fn read(&self, name: &str) -> Result<Cow<'static, [u8]>> {
        match &self.folder {
            Some(folder) => {
                fs::read(folder.join(name)).map(Cow::Owned).with_context(|| format!("cannot open {name}"))
            }
            None => {
                EMBEDDED.iter().find(|file| file.0 == name).map(|file| file.1.into()).context("not built in")
            }
        }
    }

    fn checked(&self, name: &str, crc32: u32) -> Result<Cow<'static, [u8]>> {
        let bytes = self.read(name)?;
        ensure!(crc32fast::hash(&bytes) == crc32, "{name} is damaged: its checksum is not the manifest's");
        Ok(bytes)
    }

    pub fn entry(&self, net: Net) -> Option<&Entry> {
        self.nets.get(net.name())
    }

    fn required(&self, net: Net) -> Result<&Entry> {
        self.entry(net).with_context(|| format!("{MANIFEST} lists no {}", net.name()))
    }

    pub fn onnx(&self, net: Net) -> Result<Cow<'static, [u8]>> {
        self.checked(&format!("{}.onnx", net.name()), self.required(net)?.onnx_crc32)
    }

    /// The int8 net, once it has passed its self-test.
    pub fn load(&self, net: Net, kernel: Kernel) -> Result<Network> {
        let (name, load) = (net.name(), |name: &str| {
            let (entry, onnx) = (self.required(net)?, self.onnx(net)?);
            let stored = self.checked(&format!("{name}.selftest"), entry.self_test_crc32)?;
            // A crop is done on the processor before a GPU would have it.
            let gpu = (cfg!(feature = "cuda") && net != Net::Deformation).then(|| Gpu::start(&onnx, "cuda"));
            let network = Network::load(&onnx, kernel).with_context(|| format!("{name}.onnx"))?.with_gpu(gpu);
            let failure = || format!("{name}.onnx failed its self-test on the {kernel:?} kernel");
            network.self_test(entry.self_test_shape, &stored).with_context(failure)?;
            anyhow::Ok(network)
        });
        // Tract panics on some broken graphs.
        let loaded = catch_unwind(AssertUnwindSafe(|| load(name)));
        loaded.unwrap_or_else(|_| bail!("{name}.onnx is no sound graph")).with_context(|| self.refusal())
    }

    /// The net before it was quantized, if the trainer has left it in the folder.
    pub fn load_float(&self, net: Net) -> Result<Option<Network>> {
        let name = format!("{}.float.onnx", net.name());
        let onnx = self.read(&name).ok();
        onnx.map(|onnx| Network::load(&onnx, Kernel::Portable).context(name))
            .transpose()
            .with_context(|| self.refusal())
    }

    /// The bed is resampled once, for all three.
    fn pixel_mm(&self) -> Result<f32> {
        let sizes = Net::ALL.map(|net| self.entry(net).map_or(f32::NAN, |entry| entry.pixel_mm));
        ensure!(
            sizes.iter().all(|size| *size == sizes[0] && PIXEL_LIMITS_MM.contains(size)),
            "the nets must share one pixel_mm within {PIXEL_LIMITS_MM:?}, not {sizes:?}"
        );
        Ok(sizes[0])
    }
}

/// The three nets, tested and ready.
pub struct Nets {
    pub smallnet: SmallNet,
    pub segmenter: Segmenter,
    pub deformation: DeformationNet,
    /// The millimetres a pixel that their inputs must have.
    pub pixel_mm: f32,
    /// Of the manifest, which holds each net's own checksum.
    pub sha256: String,
}

impl Nets {
    /// With no folder, those that are built in.
    pub fn load(folder: Option<&Path>) -> Result<Self> {
        let bundle = Bundle::open(folder)?;
        let load = |net| bundle.load(net, Kernel::fastest());
        let (segmenter, (smallnet, deformation)) =
            rayon::join(|| load(Net::Segmenter), || (load(Net::SmallNet), load(Net::Deformation)));
        let nets = Self {
            smallnet: SmallNet(smallnet?),
            segmenter: Segmenter(segmenter?),
            deformation: DeformationNet(deformation?),
            pixel_mm: bundle.pixel_mm().with_context(|| bundle.refusal())?,
            sha256: stored::sha256(&bundle.read(MANIFEST)?),
        };
        nets.check_roles().with_context(|| bundle.refusal())?;
        Ok(nets)
    }

    pub fn gpu_fault(&self) -> Option<&str> {
        self.smallnet.0.gpu_fault().or(self.segmenter.0.gpu_fault())
    }

    /// A sound file may still be another net's, and that must not come out in the middle of a build.
    fn check_roles(&self) -> Result<()> {
        let (crop, cell_mm) =
            (GrayImage::new(crops::WIDTH, crops::HEIGHT), self.pixel_mm * CELL_PIXELS as f32);
        let [columns, rows] = [crops::WIDTH, crops::HEIGHT].map(|pixels| pixels as usize / CELL_PIXELS);
        self.smallnet.read(&crop, Layout { columns, rows, cell_mm })?;
        self.segmenter.segment(&crop)?;
        self.deformation.score(&[crop]).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use tract_onnx::prelude::{IntoTensor, Tensor};

    use super::{
        super::{Engine, Model},
        *,
    };

    fn shipped() -> Bundle {
        Bundle::open(None).unwrap()
    }

    #[test]
    fn every_net_matches_onnx_runtime_on_every_kernel() {
        for (net, kernel) in
            Net::ALL.into_iter().flat_map(|net| Kernel::available().map(move |kernel| (net, kernel)))
        {
            shipped().load(net, kernel).unwrap();
        }
    }

    #[test]
    fn every_step_of_every_net_is_ours_with_nothing_between_them() {
        for (net, steps) in Net::ALL.into_iter().zip([7, 17, 6]) {
            let names = shipped().load(net, Kernel::Portable).unwrap().model.operator_names();
            let ours = names
                .iter()
                .skip_while(|name| !name.starts_with("Int8"))
                .take_while(|name| name.starts_with("Int8"));
            assert!(ours.count() == steps && names.len() <= steps + 5, "{names:?}");
        }
    }

    fn on_gpu(net: Net, gpu: Gpu) -> Network {
        let (bundle, stored) = (shipped(), shipped().read(&format!("{}.selftest", net.name())).unwrap());
        let network =
            Network::load(&bundle.onnx(net).unwrap(), Kernel::fastest()).unwrap().with_gpu(Some(gpu));
        network.self_test(bundle.entry(net).unwrap().self_test_shape, &stored).unwrap();
        network
    }

    fn answer(network: &Network) -> Vec<f32> {
        let picture = GrayImage::from_fn(104, 72, |x, y| [(100 + (x * x + 7 * y) % 60) as u8].into());
        network.run(&picture, |log_odds| log_odds).unwrap().1
    }

    #[test]
    fn the_gpus_float_form_agrees_when_the_processor_runs_it() {
        for net in [Net::SmallNet, Net::Segmenter] {
            let network = on_gpu(net, Gpu::start(&shipped().onnx(net).unwrap(), "cpu"));
            assert_eq!(network.gpu_fault(), None);
            let (its, ours) = (answer(&network), answer(&shipped().load(net, Kernel::fastest()).unwrap()));
            assert!(its.len() == ours.len() && its.iter().zip(ours).all(|(a, b)| (a - b).abs() <= 0.25));
        }
    }

    #[test]
    fn a_gpu_that_is_missing_wrong_dead_or_hung_is_named_and_the_processor_answers() {
        // Right in the self-test, and then not.
        let failing = |failure: fn() -> Result<Tensor>| {
            Gpu::serving(move || {
                let right = shipped().load(Net::SmallNet, Kernel::fastest())?.model;
                let is_first = std::cell::Cell::new(true);
                Ok(Box::new(move |input| match is_first.replace(false) {
                    true => Ok(right.run(input.shape(), input.as_bytes())?.into_tensor()),
                    false => failure(),
                }))
            })
        };
        let gpus = [
            (Gpu::start(&[], "none"), "not built in"),
            (Gpu::serving(|| Ok(Box::new(Ok))), "not the processor's"),
            (failing(|| anyhow::bail!("out of memory")), "out of memory"),
            (failing(|| panic!("in the driver")), "died"),
            (
                failing(|| {
                    loop {
                        std::thread::park()
                    }
                }),
                "hung",
            ),
        ];
        let right = answer(&shipped().load(Net::SmallNet, Kernel::fastest()).unwrap());
        for (gpu, cause) in gpus {
            let network = on_gpu(Net::SmallNet, gpu);
            assert!(
                answer(&network) == right && network.gpu_fault().unwrap().contains(cause),
                "{:?}",
                network.gpu_fault()
            );
        }
    }

    #[test]
    fn every_kernel_gives_the_same_bits() {
        for (net, (height, width)) in Net::ALL.into_iter().zip([(101, 75), (104, 72), (80, 120)]) {
            let picture: Vec<u8> =
                (0..height * width).map(|index: usize| (index * index / 7) as u8).collect();
            let run = |kernel| {
                let model = Model::load(&shipped().onnx(net).unwrap(), None, Engine::Ours(kernel)).unwrap();
                model.run(&[1, 1, height, width], &picture).unwrap()
            };
            Kernel::available()
                .for_each(|kernel| assert!(run(kernel) == run(Kernel::Portable), "{net:?}, {kernel:?}"));
        }
    }
}
