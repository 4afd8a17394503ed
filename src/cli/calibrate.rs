//! `layerguard calibrate`

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use super::places::{ConfigFile, Runtime};
use crate::{
    bed::SIDE_LIMITS_MM,
    calibration::{Calibration, CameraPictures, Corners, MOST_CLEAN_PICTURES, Plate, sheet},
    camera::{Frame, Front, Snapshot, file::read_frame, folder::pictures_under},
    checkup::Check,
    config::Config,
    devices::Board,
    net::Nets,
    service,
    trigger::Spreads,
};

#[derive(clap::Args)]
pub struct Calibrate {
    /// Saved pictures of clean coats, or a folder of them [default: take them with the cameras]
    #[arg(value_name = "IMG")]
    pictures: Vec<PathBuf>,
    /// The same coats, from a second camera
    #[arg(long, value_name = "IMG", num_args = 1.., requires = "pictures")]
    second: Vec<PathBuf>,
    /// Measure with the printed grid: a saved picture from each camera, or none to take them
    #[arg(long, value_name = "IMG", num_args = 0..=2, conflicts_with = "corners")]
    grid: Option<Vec<PathBuf>>,
    /// The plate's corners in pixels; again for a second camera, each around its own share [default: find them]
    #[arg(long, value_name = "X,Y,X,Y,X,Y,X,Y", allow_hyphen_values = true)]
    corners: Vec<Corners>,
    /// The plate, from left to right and from front to back, in mm [default: the configuration's, else 250x250]
    #[arg(long, value_name = "WIDTHxDEPTH", value_parser = size)]
    size: Option<(f32, f32)>,
    /// The side of the picture at which the technician stands [default: the configuration's, else bottom]
    #[arg(long)]
    front: Option<Front>,
    /// Only write the grid, to be printed
    #[arg(long, value_name = "SVG", conflicts_with_all = ["pictures", "grid", "corners", "output"])]
    print_grid: Option<PathBuf>,
    /// [default: calibration.json, beside the configuration if there is one]
    #[arg(long, short, value_name = "JSON")]
    output: Option<PathBuf>,
    #[command(flatten)]
    file: ConfigFile,
    #[command(flatten)]
    runtime: Runtime,
}

fn size(text: &str) -> Result<(f32, f32), String> {
    let text = text.trim().trim_end_matches("mm");
    let (width, depth) = text.split_once(['x', 'X', '×']).unwrap_or((text, text));
    let side = |text: &str| text.trim().parse().ok().filter(|mm| SIDE_LIMITS_MM.contains(mm));
    side(width).zip(side(depth)).ok_or(format!(
        "expected millimetres from {} to {}, such as 250x250",
        SIDE_LIMITS_MM.start(),
        SIDE_LIMITS_MM.end()
    ))
}

impl Calibrate {
    pub fn run(self, board: &dyn Board) -> Result<()> {
        let is_live = self.pictures.is_empty() && self.print_grid.is_none();
        let config = (is_live || self.file.is_given_or_there())
            .then(|| Config::read(&self.file.config))
            .transpose()?;
        let usual = config
            .as_ref()
            .map_or(Plate { width_mm: 250.0, depth_mm: 250.0, front: Front::Bottom }, Config::plate);
        let (width_mm, depth_mm) = self.size.unwrap_or((usual.width_mm, usual.depth_mm));
        let plate = Plate { width_mm, depth_mm, front: self.front.unwrap_or(usual.front) };
        if let Some(path) = &self.print_grid {
            fs::write(path, sheet::svg((width_mm, depth_mm)))
                .with_context(|| format!("cannot write {}", path.display()))?;
            println!(
                "Wrote {}, {width_mm} x {depth_mm} mm. Print it at 100 %, and check that ten steps are 100 mm.",
                path.display()
            );
            return Ok(());
        }
        let beside_config = config.as_ref().map(|_| Config::calibration_path(&self.file.config));
        let output = self.output.clone().or(beside_config.clone()).unwrap_or("calibration.json".into());
        // The service would refuse to start with it.
        ensure!(
            Some(&output) != beside_config.as_ref() || plate == usual,
            "--size or --front differs from the configuration's [bed]: change it there"
        );
        let picture_path = output.with_extension("png");
        let inputs = self.pictures.iter().chain(&self.second).chain(self.grid.iter().flatten());
        ensure!(
            picture_path != output
                && !inputs
                    .filter_map(|path| path.canonicalize().ok())
                    .any(|path| picture_path.canonicalize().is_ok_and(|own| own == path)),
            "writing {} would destroy a file: give --output another name, ending in .json",
            picture_path.display()
        );
        tempfile::tempfile_in(output.with_file_name("."))
            .with_context(|| format!("cannot write {}; is sudo needed?", output.display()))?;

        let nets = Nets::load(config.as_ref().and_then(|config| config.models.as_deref()))?;
        let mut cameras = match config.as_ref().filter(|_| is_live) {
            Some(config) => self.take(board, config, &output)?,
            None => self.open()?,
        };
        ensure!([0, cameras.len()].contains(&self.corners.len()), "give --corners once for each camera");
        cameras.iter_mut().zip(&self.corners).for_each(|(camera, &corners)| camera.corners = Some(corners));
        let (join, zones) =
            config.as_ref().map(|config| (config.bed.join, config.zones.as_slice())).unwrap_or_default();
        let (calibration, picture) = Calibration::measure(&cameras, plate, join, zones, &nets)?;

        picture.save(&picture_path).with_context(|| format!("cannot write {}", picture_path.display()))?;
        calibration.checks.iter().for_each(|check| println!("{check}"));
        println!("Look at {}: the bed is taken to be {width_mm} x {depth_mm} mm.", picture_path.display());
        ensure!(
            !calibration.checks.iter().any(Check::has_failed),
            "not good enough, so {} is as it was",
            output.display()
        );
        config
            .iter()
            .filter(|_| Some(&output) == beside_config.as_ref())
            .try_for_each(|config| config.check_fits(&calibration))?;
        calibration.write(&output)?;
        println!("Wrote {}. The service takes up a calibration when it starts.", output.display());
        Ok(())
    }

    fn open(&self) -> Result<Vec<CameraPictures>> {
        let read =
            |path: &PathBuf| read_frame(path).with_context(|| format!("cannot read {}", path.display()));
        let cameras: Vec<_> =
            [&self.pictures, &self.second].into_iter().filter(|paths| !paths.is_empty()).collect();
        ensure!(
            self.grid.as_ref().is_none_or(|grids| grids.len() == cameras.len()),
            "with saved pictures, --grid needs one picture from each camera"
        );
        let camera = |(index, given): (usize, &Vec<PathBuf>)| {
            let listed =
                |path: &PathBuf| if path.is_dir() { pictures_under(path) } else { Ok(vec![path.clone()]) };
            let paths = given.iter().map(listed).collect::<Result<Vec<_>>>()?.concat();
            ensure!(
                paths.len() <= MOST_CLEAN_PICTURES,
                "{} pictures are too many: give up to {MOST_CLEAN_PICTURES}, of clean coats with no parts. Whatever shows in them will be ignored for good",
                paths.len()
            );
            let grid = self.grid.as_ref().map(|grids| read(&grids[index])).transpose()?;
            Ok(CameraPictures { clean: paths.iter().map(read).collect::<Result<_>>()?, grid, corners: None })
        };
        cameras.into_iter().enumerate().map(camera).collect()
    }

    /// The pictures are kept beside the output, so that it can be made again without the machine.
    fn take(&self, board: &dyn Board, config: &Config, output: &Path) -> Result<Vec<CameraPictures>> {
        ensure!(
            self.grid.as_ref().is_none_or(Vec::is_empty),
            "with a saved picture of the grid, give saved pictures of the clean coats too"
        );
        let _lock = service::lock_if_allowed(&self.runtime.runtime_folder)?
            .context("the service has the cameras: between builds, `systemctl stop layerguard` first")?;
        let take = |name: &str, request: &str| {
            eprint!("{request}, close the door, and press Enter. ");
            io::stdin().read_line(&mut String::new())?;
            let frame = |(number, camera)| {
                let Snapshot { frame, .. } = Snapshot::take(board, camera)
                    .with_context(|| format!("camera {number}; `layerguard doctor` may say more"))?;
                let path = output.with_extension(format!("camera{number}-{name}.png"));
                frame.save(&path).with_context(|| format!("cannot write {}", path.display()))?;
                eprintln!("Kept {}", path.display());
                Ok(frame)
            };
            (1..).zip(&config.cameras).map(frame).collect::<Result<Vec<Frame>>>()
        };
        let grid = self
            .grid
            .as_ref()
            .map(|_| take("grid", "Lay the grid flat and square on the plate, at the powder's height"));
        let grid = grid.transpose()?;
        let is_one_way = config.trigger.spreads.is_some_and(|spreads| spreads != Spreads::BothWays);
        let clean = [
            take("clean1", "With nothing else on the plate, spread a full coat")?,
            take(
                "clean2",
                if is_one_way {
                    "Spread another"
                } else {
                    "Spread another, the other way if the recoater goes both ways"
                },
            )?,
        ];
        let camera = |index: usize| CameraPictures {
            clean: clean.iter().map(|frames| frames[index].clone()).collect(),
            grid: grid.as_ref().map(|frames| frames[index].clone()),
            corners: None,
        };
        Ok((0..config.cameras.len()).map(camera).collect())
    }
}
