//! The control socket's threads. Only the service's user and group may open it.

use std::{
    fs::{self, Permissions},
    io::ErrorKind,
    os::unix::{
        fs::PermissionsExt,
        net::{UnixListener, UnixStream},
    },
    path::PathBuf,
    sync::{Arc, mpsc::Sender},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use nix::{
    sys::{
        socket::{getsockopt, setsockopt, sockopt},
        time::{TimeVal, TimeValLike},
    },
    unistd::User,
};

use super::{
    Bulletin,
    crew::{Crew, IDLE},
    scribe::Scribe,
};
use crate::{
    clock,
    control::{self, PATIENCE, Reply, Request, Snapshot},
    guard::{Device, Event, Status},
    journal::Witness,
};

const CALLERS: usize = 8;
const REQUEST_WITHIN: Duration = Duration::from_secs(2);

pub struct Reception {
    pub bulletin: Bulletin,
    pub events: Sender<Event>,
    pub scribe: Scribe,
}

impl Reception {
    pub fn start(self, crew: &mut Crew, path: PathBuf) -> Result<()> {
        let reception = Arc::new(self);
        let open = move || {
            _ = fs::remove_file(&path);
            let listener = UnixListener::bind(&path).with_context(|| path.display().to_string())?;
            fs::set_permissions(&path, Permissions::from_mode(0o660))?;
            setsockopt(&listener, sockopt::ReceiveTimeout, &TimeVal::milliseconds(IDLE.as_millis() as i64))?;
            Ok(listener)
        };
        let step = move |listener: &mut UnixListener| {
            match listener.accept() {
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                Ok((stream, _)) if Arc::strong_count(&reception) > CALLERS => {
                    _ = control::send(&stream, &Reply::Err("too many are asking at once: try again".into()))
                }
                caller => {
                    let (reception, (stream, _)) = (reception.clone(), caller?);
                    thread::Builder::new().spawn(move || {
                        control::send(
                            &stream,
                            &reception.answer(&stream).map_err(|error| format!("{error:#}")),
                        )
                    })?;
                }
            }
            Ok(None)
        };
        crew.hire(Device::Control, false, move |pulse| pulse.tend(open, step)).map(drop)
    }

    fn answer(&self, stream: &UnixStream) -> Result<Snapshot> {
        let (request, before): (Request, _) =
            (control::receive(stream, REQUEST_WITHIN)?, self.bulletin.load_full());
        request.check()?;
        match request {
            Request::Status => {}
            Request::Acknowledge { stop, who, why } => {
                ensure!(before.latch.stop.is_some(), "no stop stands");
                ensure!(
                    before.latch.stops == stop,
                    "the stop that stands is {}, not {stop}: {before}",
                    before.latch.stops
                );
                let uid = getsockopt(stream, sockopt::PeerCredentials)?.uid();
                let account =
                    User::from_uid(uid.into()).ok().flatten().map_or(format!("uid {uid}"), |user| user.name);
                let witness = Witness { who, account: Some(account), why };
                self.carry_out(Event::Acknowledge(stop, witness.clone()), |now| {
                    now.latch.stop.is_none() || now.latch.stops != stop
                })?;
                let counted = self.bulletin.load().acknowledgement.clone();
                ensure!(
                    counted.is_some_and(|counted| counted.witness == witness),
                    "somebody else has just acknowledged stop {stop}"
                );
            }
            Request::Job { name, is_new } => {
                ensure!(
                    !(is_new && before.running),
                    "the controller says that a job is running, and a new build would clear its evidence"
                );
                let is_done = |now: &Status| {
                    !Arc::ptr_eq(&now.outcome, &before.outcome) && now.outcome.job.as_ref() == Some(&name)
                };
                self.carry_out(Event::Job(name.clone(), is_new), is_done)?;
            }
        }
        Ok(Snapshot::of(&self.bulletin.load(), self.scribe.tally(), clock::now()))
    }

    /// Returns once it has taken effect, and is in the journal.
    fn carry_out(&self, event: Event, is_done: impl Fn(&Status) -> bool) -> Result<()> {
        let deadline = clock::now() + PATIENCE;
        self.events.send(event).ok().context("the service is ending")?;
        loop {
            match (is_done(&self.bulletin.load()), self.scribe.has_caught_up()) {
                (true, true) => return Ok(()),
                _ if clock::now() < deadline => thread::sleep(Duration::from_millis(10)),
                (true, false) => {
                    bail!("it is done, but could not be written to the journal yet: run `layerguard doctor`")
                }
                (false, _) => bail!("the service has not acted on it: run `layerguard doctor`"),
            }
        }
    }
}
