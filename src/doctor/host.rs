//! The box itself: whose rights the service has, its disk and its clock.

use std::{ffi::CString, path::Path};

use anyhow::{Context, Result, ensure};
use nix::unistd::{Group, User, geteuid, getgrouplist, setgid, setgroups, setuid};

use crate::{
    checkup::{Check, Grade},
    clock,
    config::Config,
    journal::{BuildFolder, Entry, Files, Latch, Saved, Setup, free_bytes, used_bytes},
};

/// As in the service's unit.
const USER: &str = "layerguard";
const GROUPS: [&str; 2] = ["video", "dialout"];

/// Root may open what the service may not, so it gives up its rights for the service's.
pub fn become_the_service() -> Check {
    let become_it = |user: User| {
        let mut groups = getgrouplist(&CString::new(USER)?, user.gid)?;
        groups.extend(GROUPS.iter().filter_map(|name| Some(Group::from_name(name).ok()??.gid)));
        setgroups(&groups).and_then(|()| setgid(user.gid)).and_then(|()| setuid(user.uid))?;
        Ok(format!("everything is tried as the user {USER}"))
    };
    match User::from_name(USER).ok().flatten() {
        Some(user) if geteuid().is_root() => Check::of("permissions", become_it(user), "run this with sudo"),
        Some(_) => Check::note(
            "permissions",
            "everything is tried with your rights, not the service's",
            "run this with sudo",
        ),
        None => Check::note(
            "permissions",
            format!("there is no user {USER}, so everything is tried with your rights"),
            "install the package",
        ),
    }
}

pub fn checks(config: &Config, state: &Path) -> [Check; 3] {
    let time = clock::utc().map(|utc| format!("{}; is that right?", utc.strftime("%F %R UTC")));
    let clock = Check::new(
        Grade::by(time.is_some(), true),
        "clock",
        time.unwrap_or(
            "it has not been set, so reports will have no dates; their order is right all the same".into(),
        ),
        "fit the clock's battery, or let it reach a time server; or `timedatectl set-time`",
    );
    [
        disk(config, state),
        Check::of(
            "stored state",
            stored(state),
            "starting the service sets that file aside and latches a stop, to be acknowledged",
        ),
        clock,
    ]
}

fn disk(config: &Config, state: &Path) -> Check {
    let room = || {
        // systemd makes the folder at the first start.
        if state.exists() {
            tempfile::tempfile_in(state)
                .and_then(|file| file.sync_all())
                .with_context(|| format!("cannot write in {}", state.display()))?;
        }
        let free = free_bytes(state.ancestors().find(|folder| folder.exists()).unwrap_or(Path::new(".")))?;
        ensure!(free > 0, "it is nearly full");
        Ok((free as u64 + used_bytes(&Files::within(state).journal)) / 1_000_000)
    };
    let budget = config.journal.budget_mb;
    match room() {
        Ok(room) => Check::new(
            Grade::by(room >= budget.into(), true),
            "disk",
            format!("room for {room} MB of journal, whose budget is {budget} MB"),
            "old builds will be pruned early: free some space, or lower journal.budget_mb",
        ),
        Err(error) => Check::fail(
            "disk",
            error,
            "free some space; the folder must be the user layerguard's, on a disk that is not read-only",
        ),
    }
}

fn stored(state: &Path) -> Result<String> {
    let Files { latch, memory, .. } = Files::within(state);
    let latch = Latch::read(&latch).with_context(|| latch.display().to_string())?.unwrap_or_default();
    let saved = Saved::read(&memory).with_context(|| memory.display().to_string())?.unwrap_or_default();
    Ok(latch.stop.map_or(format!("at layer {}, with no stop", saved.outcome.layer), |stop| {
        format!("stop {} stands: {}", latch.stops, stop.reason.on(stop.plate))
    }))
}

/// The last build's last set-up, and its slowest layer.
pub fn last_recorded(state: &Path) -> (Option<Box<Setup>>, Option<u32>) {
    let last = BuildFolder::all(&Files::within(state).journal)
        .ok()
        .and_then(|mut builds| builds.pop()?.lines().ok());
    last.into_iter().flatten().map_while(Result::ok).fold(
        (None, None),
        |(setup, slowest_ms), line| match line.entry {
            Entry::Setup(setup) => (Some(setup), slowest_ms),
            Entry::Layer(layer) => (setup, slowest_ms.max(Some(layer.circumstances.judged_ms))),
            _ => (setup, slowest_ms),
        },
    )
}
