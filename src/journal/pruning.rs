//! Keeps the journal within its budget (rule 20). Old builds lose their pictures first, and their records much later.

use std::{fs, path::Path};

use anyhow::{Result, ensure};
use nix::sys::statvfs::statvfs;
use walkdir::WalkDir;

use super::{BuildFolder, Entry, Loss};

/// Left free on a disk that others fill, for the memory's file and the system; a quarter of a small disk.
const RESERVE_BYTES: u64 = 250_000_000;

pub fn used_bytes(path: &Path) -> u64 {
    let sizes = WalkDir::new(path).into_iter().filter_map(|entry| entry.ok()?.metadata().ok());
    sizes.filter(fs::Metadata::is_file).map(|file| file.len()).sum()
}

pub fn disk_bytes(path: &Path) -> Result<u64> {
    Ok(statvfs(path).map(|disk| disk.blocks() * disk.fragment_size())?)
}

/// What the journal may still take of the disk; negative if it should give some back.
pub fn free_bytes(path: &Path) -> Result<i64> {
    let free = statvfs(path).map(|disk| disk.blocks_available() * disk.fragment_size())?;
    Ok(free as i64 - RESERVE_BYTES.min(disk_bytes(path)? / 4) as i64)
}

fn picture_bytes(build: &BuildFolder) -> u64 {
    used_bytes(&build.frames()) + used_bytes(&build.thumbnails())
}

/// Takes one old build's pictures, or one whole build, and says which. `None` if nothing may be taken.
pub fn prune(
    journal: &Path,
    current: &BuildFolder,
    allowance: u64,
    takes_records: bool,
) -> Result<Option<Loss>> {
    let builds = BuildFolder::all(journal)?;
    let are_pictures_many = builds.iter().map(picture_bytes).sum::<u64>() > allowance / 4 * 3;
    let may_go = |build: &&BuildFolder| *build != current && !build.hold().exists() && build.lines().is_ok();
    let Some(oldest) = builds.iter().find(may_go) else { return Ok(None) };
    let has_pictures = |build: &&BuildFolder| picture_bytes(build) > 0;
    let stripped = builds
        .iter()
        .filter(may_go)
        .find(has_pictures)
        .filter(|build| are_pictures_many || !takes_records || *build == oldest);
    let Some(build) = stripped else {
        // Nor must one build's pictures cost the others their records.
        if !takes_records || are_pictures_many {
            return Ok(None);
        }
        // In one step, so that a power cut leaves no half of a build.
        let doomed = journal.join("pruned");
        _ = fs::remove_dir_all(&doomed);
        fs::rename(&oldest.0, &doomed)?;
        fs::remove_dir_all(doomed)?;
        return Ok(Some(Loss::PrunedBuilds));
    };
    let frames = fs::read_dir(build.frames()).map_or(0, Iterator::count) as u64;
    let lines = build.lines()?.map_while(Result::ok);
    let thumbnails = lines
        .filter(|line| matches!(&line.entry, Entry::Layer(layer) if layer.thumbnail.is_some()))
        .count() as u64;
    // Either may be gone already, after a power cut.
    _ = (fs::remove_dir_all(build.frames()), fs::remove_file(build.thumbnails()));
    ensure!(picture_bytes(build) == 0, "cannot prune {}", build.0.display());
    let loss = Entry::Lost { what: Loss::PrunedPictures, count: frames + thumbnails };
    build.append(&loss.into())?;
    Ok(Some(Loss::PrunedPictures))
}
