//! What `status`, `ack` and `job` say to the running service: one line of JSON each way, over a Unix socket.

use std::{
    fmt,
    io::{BufRead, BufReader, ErrorKind, Read, Write},
    os::unix::net::UnixStream,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    config::ROLES,
    guard::{Mode, Roles, Status},
    journal::Tally,
    policy::State,
    text::one_line,
};

const LINE_BYTES: u64 = 16_384;
pub const NAME_CHARACTERS: usize = 200;
pub const NOTE_CHARACTERS: usize = 2000;
/// The longest that the service waits for a request to take effect.
pub const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    Status,
    Acknowledge { stop: u32, who: String, why: String },
    Job { name: String, is_new: bool },
}

pub type Reply = Result<Snapshot, String>;

/// What `status --json` prints.
#[derive(Debug, Serialize, Deserialize)]
pub struct Snapshot {
    pub state: State,
    pub reason: String,
    pub mode: Mode,
    pub job: Option<String>,
    pub layer: u32,
    pub layer_age_s: Option<u64>,
    pub place_mm: Option<(u16, u16)>,
    /// The number that `ack` takes.
    pub stop: Option<u32>,
    pub running: bool,
    pub outputs: Roles,
    pub has_dead_man: bool,
    pub faults: Vec<String>,
    pub journal: Tally,
    pub version: String,
}

#[derive(Debug, thiserror::Error)]
#[error("the service is not running: nothing answers at {}", .0.display())]
pub struct NotRunning(PathBuf);

pub fn socket(runtime: &Path) -> PathBuf {
    runtime.join("control")
}

pub fn send(mut stream: &UnixStream, message: &impl Serialize) -> Result<()> {
    Ok(stream.write_all(format!("{}\n", serde_json::to_string(message)?).as_bytes())?)
}

pub fn receive<T: DeserializeOwned>(stream: &UnixStream, within: Duration) -> Result<T> {
    let mut line = String::new();
    stream.set_read_timeout(Some(within))?;
    BufReader::new(stream.take(LINE_BYTES)).read_line(&mut line).context("no line came")?;
    ensure!(line.ends_with('\n'), "the line is cut off, or longer than {LINE_BYTES} bytes");
    Ok(serde_json::from_str(&line)?)
}

impl Request {
    pub fn check(&self) -> Result<()> {
        let texts = match self {
            Self::Status => vec![],
            Self::Acknowledge { who, why, .. } => {
                vec![("who", who, NAME_CHARACTERS), ("why", why, NOTE_CHARACTERS)]
            }
            Self::Job { name, .. } => vec![("the job's name", name, NAME_CHARACTERS)],
        };
        texts.into_iter().try_for_each(|(what, text, most)| {
            ensure!(
                !text.trim().is_empty() && text.chars().count() <= most,
                "{what} must have from 1 to {most} characters"
            );
            Ok(())
        })
    }

    pub fn ask(&self, runtime: &Path) -> Result<Snapshot> {
        self.check()?;
        let stream = UnixStream::connect(socket(runtime)).map_err(|error| match error.kind() {
            ErrorKind::NotFound | ErrorKind::ConnectionRefused => NotRunning(socket(runtime)).into(),
            ErrorKind::PermissionDenied => {
                anyhow!("only the service's group may ask: use sudo, or join the group layerguard")
            }
            _ => anyhow!("cannot open {}: {error}", socket(runtime).display()),
        })?;
        let reply: Reply = send(&stream, self)
            .and_then(|()| receive(&stream, 2 * PATIENCE))
            .context("the service does not answer")?;
        reply.map_err(anyhow::Error::msg)
    }
}

impl Snapshot {
    pub fn of(status: &Status, journal: Tally, now: Duration) -> Self {
        // An old word of `ok` says nothing of now.
        let is_stale = !status.is_live(now) && status.state != State::Stop;
        Self {
            state: if is_stale { State::Blind } else { status.state },
            reason: if is_stale { "the monitor has hung, or is starting".into() } else { status.to_string() },
            mode: status.mode,
            job: status.outcome.job.clone(),
            layer: status.layer(),
            layer_age_s: status.outcome.time.map(|time| now.saturating_sub(time).as_secs()),
            place_mm: status.place_mm(),
            stop: status.latch.stop.as_ref().map(|_| status.latch.stops),
            running: status.running,
            outputs: status.roles_at(now),
            has_dead_man: status.has_dead_man,
            faults: status.faults.iter().map(ToString::to_string).collect(),
            journal,
            version: env!("CARGO_PKG_VERSION").into(),
        }
    }
}

impl fmt::Display for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {}", self.state.name().to_uppercase(), one_line(&self.reason))?;
        if let Some(stop) = self.stop {
            writeln!(
                f,
                "stop     {stop}: look at the bed, then `layerguard ack {stop} --why \"what you did\"`"
            )?;
        }
        let caveat = match self.mode {
            Mode::Armed if self.has_dead_man => "",
            Mode::Armed => ", with no dead-man output",
            Mode::Observe | Mode::Bypass => ": it never stops the printer",
        };
        writeln!(f, "mode     {}{caveat}", self.mode.name())?;
        writeln!(f, "job      {}", self.job.as_deref().map_or("unnamed".into(), one_line))?;
        writeln!(
            f,
            "layer    {}{}",
            self.layer,
            self.layer_age_s.map(|age| format!(", {age} s ago")).unwrap_or_default()
        )?;
        let outputs = ROLES
            .iter()
            .zip(self.outputs.in_order())
            .map(|(role, closed)| format!("{role} {}", if closed { "closed" } else { "open" }));
        writeln!(f, "outputs  {}", outputs.collect::<Vec<_>>().join(", "))?;
        writeln!(
            f,
            "faults   {}",
            if self.faults.is_empty() { "none".into() } else { self.faults.join("; ") }
        )?;
        let Tally {
            build,
            used_bytes,
            lost_records,
            lost_pictures,
            builds_stripped_of_pictures,
            builds_pruned,
        } = self.journal;
        write!(
            f,
            "journal  build {build}, {} MB in all. Since the start: {lost_records} records and {lost_pictures} pictures lost, \
             {builds_stripped_of_pictures} old builds' pictures and {builds_pruned} whole builds pruned",
            used_bytes / 1_000_000
        )
    }
}
