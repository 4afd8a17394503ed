//! Writes the current build's records and pictures. A record is on the disk when the call that wrote it returns.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{
    BuildFolder, Entry, Line, Loss, Setup, Thumbnail,
    archive::encode,
    pruning::{disk_bytes, free_bytes, prune, used_bytes},
    reel::{Reel, Shot},
};
use crate::{
    bed::resize,
    camera::{Frame, file::encode_jpeg},
    monitor::Verdict,
    policy::Action,
    stored,
};

const THUMBNAIL_PIXELS: u32 = 288;
const THUMBNAIL_QUALITY: u8 = 55;
const FRAME_QUALITY: u8 = 85;
/// Of the journal's room. Full frames end first, so that the thumbnails last.
const FRAMES_UP_TO_PERCENT: u64 = 90;

/// The counts are since the start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub build: u32,
    pub used_bytes: u64,
    pub lost_records: u64,
    pub lost_pictures: u64,
    pub builds_stripped_of_pictures: u64,
    pub builds_pruned: u64,
}

pub struct Journal {
    root: PathBuf,
    setup: Setup,
    /// `None` for a replay's journal, which can be made again, and so is neither pruned nor synced.
    budget_bytes: Option<u64>,
    build: BuildFolder,
    reel: Reel,
    pub tally: Tally,
    /// The last layer's pictures found no room.
    pub is_full: bool,
}

impl Journal {
    /// The service goes on with its last build, if it can. A replay is a build of its own.
    pub fn open(root: &Path, setup: Setup, budget_bytes: Option<u64>, tally: Tally) -> Result<Self> {
        fs::create_dir_all(root)?;
        stored::sync_folder(root)?;
        let last = BuildFolder::all(root)?.into_iter().rfind(|build| !build.is_replay());
        let last = last.filter(|last| budget_bytes.is_some() && last.lines().is_ok());
        let build = last.map_or_else(|| next_build(root), Ok)?;
        let tally = Tally { used_bytes: used_bytes(root), ..tally };
        let mut journal = Self {
            root: root.into(),
            setup,
            budget_bytes,
            build,
            reel: Reel::default(),
            tally,
            is_full: false,
        };
        journal.introduce().map(|()| journal)
    }

    /// With the mode as it is now.
    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    pub fn build(&self) -> &BuildFolder {
        &self.build
    }

    pub fn begin_build(&mut self) -> Result<()> {
        (self.build, self.reel) = (next_build(&self.root)?, Reel::default());
        self.introduce()
    }

    fn introduce(&mut self) -> Result<()> {
        self.tally.build = self.build.number().unwrap_or_default();
        // On a full disk, even this needs room.
        self.make_room(0, 100)?;
        for (name, bytes) in &self.setup.copies {
            if !self.build.0.join(name).exists() {
                stored::replace(&self.build.0.join(name), bytes)?;
                self.tally.used_bytes += bytes.len() as u64;
            }
        }
        self.write(&Entry::Setup(self.setup.clone().into()).into())
    }

    pub fn write(&mut self, line: &Line) -> Result<()> {
        let (bytes, entry) = (encode(line), || serde_json::to_vec(&line.entry));
        let held = || {
            BuildFolder::all(&self.root)
                .map(|all| all.into_iter().filter(|build| build.hold().exists() && build.lines().is_ok()))
        };
        match &line.entry {
            // After a restart the stop is told again, though another build may have begun since.
            Entry::Stopped { .. } if held()?.any(|build| fs::read(build.hold()).ok() == entry().ok()) => {
                return Ok(());
            }
            Entry::Acknowledged(acknowledgement) if acknowledgement.stop.is_some() => {
                for build in held()? {
                    if build != self.build {
                        build.append(line)?;
                    }
                    fs::remove_file(build.hold())?;
                }
            }
            &Entry::Mode(mode) => self.setup.mode = Some(mode),
            _ => {}
        }
        // A full disk may have taken a part of the last record, and this one must not run on from that.
        let mut records = self.build.open_records()?;
        records.write_all(&bytes)?;
        self.tally.used_bytes += bytes.len() as u64;
        self.sync(&records)?;
        if let Entry::Stopped { .. } = line.entry {
            stored::replace(&self.build.hold(), &entry()?)?;
        }
        Ok(())
    }

    /// `line` holds the verdict's layer. It is written before the full frames, which take far longer. Pictures that
    /// cannot be written are counted, and do not cost the record.
    pub fn write_layer(&mut self, mut line: Line, verdict: &mut Verdict) -> Result<()> {
        let Entry::Layer(layer) = &mut line.entry else { return self.write(&line) };
        let (is_stop, mut lost) =
            (layer.actions.contains(&Action::Stop) && !layer.circumstances.is_unarmed, 0);
        if let Some(jpeg) = verdict.picture.as_ref().or(verdict.frame.as_ref()).map(thumbnail) {
            layer.thumbnail = self.with_room(&jpeg, 100, is_stop, |journal| journal.append_thumbnail(&jpeg));
            lost += u64::from(layer.thumbnail.is_none());
        }
        self.write(&line)?;

        let shot =
            verdict.frame.take().map(|frame| Shot { layer: verdict.layer, frame, mapping: verdict.mapping });
        let (shots, is_stop) = self.reel.add(verdict, shot);
        for shot in shots {
            let jpeg = encode_jpeg(&shot.frame, FRAME_QUALITY);
            let written = self.with_room(&jpeg, FRAMES_UP_TO_PERCENT, is_stop, |journal| {
                let note = journal.write_frame(shot, &jpeg)?;
                journal.write(&note.into())
            });
            lost += u64::from(written.is_none());
        }
        self.is_full = lost > 0;
        // The layer is safe, and must not be written again if this fails.
        _ = self.count(Loss::Pictures, lost);
        Ok(())
    }

    pub fn count(&mut self, what: Loss, count: u64) -> Result<()> {
        if count > 0 {
            self.write(&Entry::Lost { what, count }.into())?;
        }
        *match what {
            Loss::Records => &mut self.tally.lost_records,
            Loss::Pictures => &mut self.tally.lost_pictures,
            Loss::PrunedPictures => &mut self.tally.builds_stripped_of_pictures,
            Loss::PrunedBuilds => &mut self.tally.builds_pruned,
        } += count;
        Ok(())
    }

    fn with_room<T>(
        &mut self,
        jpeg: &[u8],
        percent: u64,
        is_stop: bool,
        write: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Option<T> {
        let written = self
            .make_room(jpeg.len() as u64, percent)
            .and_then(|has_room| (has_room || is_stop).then(|| write(self)).transpose());
        written.inspect_err(|error| log::warn!("a picture was not kept: {error:#}")).ok()?
    }

    fn append_thumbnail(&mut self, jpeg: &[u8]) -> Result<Thumbnail> {
        let mut file = File::options().create(true).append(true).open(self.build.thumbnails())?;
        let offset = file.metadata()?.len();
        file.write_all(jpeg)?;
        self.tally.used_bytes += jpeg.len() as u64;
        self.sync(&file)?;
        if offset == 0 {
            stored::sync_folder(&self.build.thumbnails())?;
        }
        Ok(Thumbnail { offset, bytes: jpeg.len() as u32, crc32: crc32fast::hash(jpeg) })
    }

    fn write_frame(&mut self, Shot { layer, mapping, .. }: Shot, jpeg: &[u8]) -> io::Result<Entry> {
        let names = [format!("layer-{layer:05}.jpg")]
            .into_iter()
            .chain((2..).map(|take| format!("layer-{layer:05}-{take}.jpg")));
        let file = names
            .into_iter()
            .find(|name| !self.build.frames().join(name).exists())
            .expect("names never run out");
        let path = self.build.frames().join(&file);
        if self.budget_bytes.is_some() { stored::replace(&path, jpeg) } else { fs::write(path, jpeg) }?;
        self.tally.used_bytes += jpeg.len() as u64;
        Ok(Entry::Frame { layer, file, mapping: mapping.map(Box::new) })
    }

    fn sync(&self, file: &File) -> io::Result<()> {
        self.budget_bytes.map_or(Ok(()), |_| file.sync_data())
    }

    /// Gives whether the bytes now fit within this share of the journal's room.
    fn make_room(&mut self, bytes: u64, percent: u64) -> Result<bool> {
        let Some(budget) = self.budget_bytes else { return Ok(true) };
        loop {
            let allowance = budget.min(self.tally.used_bytes.saturating_add_signed(free_bytes(&self.root)?))
                / 100
                * percent;
            if self.tally.used_bytes + bytes <= allowance {
                return Ok(true);
            }
            // Whatever else fills the disk must not wipe out the history.
            let takes_records = self.tally.used_bytes > (budget / 2).min(disk_bytes(&self.root)? / 10);
            let loss = prune(&self.root, &self.build, allowance, takes_records)?;
            self.tally.used_bytes = used_bytes(&self.root);
            match loss {
                Some(Loss::PrunedBuilds) => self.count(Loss::PrunedBuilds, 1)?,
                Some(_) => self.tally.builds_stripped_of_pictures += 1,
                None => return Ok(self.tally.used_bytes + bytes <= allowance),
            }
        }
    }
}

fn next_build(root: &Path) -> io::Result<BuildFolder> {
    let last = BuildFolder::all(root)?.last().and_then(BuildFolder::number).unwrap_or(0);
    BuildFolder::create(root, last.saturating_add(1))
}

fn thumbnail(picture: &Frame) -> Vec<u8> {
    let longest = picture.width().max(picture.height());
    let side = |pixels: u32| (pixels * THUMBNAIL_PIXELS / longest).max(1);
    encode_jpeg(&resize(picture, None, (side(picture.width()), side(picture.height()))), THUMBNAIL_QUALITY)
}
