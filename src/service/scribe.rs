//! The journal's thread. Nobody waits for it: what it has no time for is dropped, pictures first, and counted.

use std::{
    cell::Cell,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
        mpsc::{self, Sender},
    },
};

use anyhow::{Context, Result};
use arc_swap::ArcSwap;

use super::crew::{Crew, IDLE};
use crate::{
    guard::{Device, Fault, Status, Trouble},
    journal::{Circumstances, Entry, Journal, Layer, Line, Loss, Moment, Setup, Tally},
    monitor::Verdict,
    policy::{Action, State},
};

/// How many may wait: layers with their pictures, layers at all, and anything.
const WITH_PICTURES: usize = 3;
const LAYERS: usize = 200;
const NOTES: usize = 5000;

enum Task {
    NewBuild,
    Note(Line),
    Layer(Moment, Box<Verdict>, Circumstances),
}

#[derive(Default)]
struct Desk {
    waiting: AtomicUsize,
    waiting_layers: AtomicUsize,
    /// Not yet written down: of records, and of pictures.
    losses: [AtomicU64; 2],
    tally: ArcSwap<Tally>,
}

#[derive(Clone)]
pub struct Scribe {
    tasks: Sender<Task>,
    desk: Arc<Desk>,
}

impl Scribe {
    pub fn start(crew: &mut Crew, root: PathBuf, setup: Setup, budget_bytes: u64) -> Result<Self> {
        let ((tasks, queue), desk) = (mpsc::channel(), Arc::<Desk>::default());
        let own = desk.clone();
        crew.hire(Device::Journal, false, move |pulse| {
            let (mut unwritten, mode) = (None, Cell::new(setup.mode));
            let failed = || root.display().to_string();
            let open = || {
                let setup = Setup { mode: mode.get(), ..setup.clone() };
                Journal::open(&root, setup, Some(budget_bytes), **own.tally.load())
                    .with_context(failed)
                    .context(Trouble::Unwritable)
            };
            pulse.tend(open, |journal| {
                unwritten = unwritten.take().or_else(|| queue.recv_timeout(IDLE).ok());
                while let Some(task) = &mut unwritten {
                    pulse.beat();
                    own.carry_out(task, journal).with_context(failed).context(Trouble::Unwritable)?;
                    mode.set(journal.setup().mode);
                    unwritten = queue.try_recv().ok();
                }
                own.tally.store(journal.tally.into());
                Ok(journal.is_full.then_some(Trouble::Full))
            });
        })?;
        Ok(Self { tasks, desk })
    }

    pub fn tally(&self) -> Tally {
        let (tally, [records, pictures]) =
            (**self.desk.tally.load(), self.desk.losses.each_ref().map(|count| count.load(Relaxed)));
        Tally {
            lost_records: tally.lost_records + records,
            lost_pictures: tally.lost_pictures + pictures,
            ..tally
        }
    }

    /// Whether all that it was given is on the disk.
    pub fn has_caught_up(&self) -> bool {
        self.desk.waiting.load(Relaxed) == 0
    }

    /// Never dropped, or two builds would pass for one.
    pub fn new_build(&self) {
        self.send(Task::NewBuild);
    }

    pub fn note(&self, entry: Entry) {
        let is_vital = matches!(entry, Entry::Stopped { .. } | Entry::Acknowledged(_));
        if is_vital || self.desk.waiting.load(Relaxed) < NOTES {
            self.send(Task::Note(entry.into()))
        } else {
            self.lose(Loss::Records)
        }
    }

    pub fn layer(&self, mut verdict: Verdict, circumstances: Circumstances) {
        match self.desk.waiting_layers.load(Relaxed) {
            _ if verdict.decision.actions.contains(&Action::Stop) && !circumstances.is_unarmed => {}
            ..WITH_PICTURES => {}
            WITH_PICTURES..LAYERS => {
                verdict.picture.take().or(verdict.frame.take()).iter().for_each(|_| self.lose(Loss::Pictures))
            }
            _ => return self.lose(Loss::Records),
        }
        self.desk.waiting_layers.fetch_add(1, Relaxed);
        self.send(Task::Layer(Moment::now(), verdict.into(), circumstances));
    }

    fn lose(&self, what: Loss) {
        self.desk.losses[what as usize].fetch_add(1, Relaxed);
    }

    fn send(&self, task: Task) {
        self.desk.waiting.fetch_add(1, Relaxed);
        _ = self.tasks.send(task);
    }

    /// `before` is `None` at the start.
    pub fn note_changes(&self, before: Option<&Status>, now: &Status) {
        let acknowledgement = |status: &Status| status.acknowledgement.as_ref().map(Arc::as_ptr);
        if let Some(new) =
            now.acknowledgement.as_ref().filter(|_| before.and_then(acknowledgement) != acknowledgement(now))
        {
            self.note(Entry::Acknowledged((**new).clone()));
        }
        if let Some(stop) = now
            .latch
            .stop
            .as_ref()
            .filter(|_| before.is_none_or(|before| before.latch.stops != now.latch.stops))
        {
            self.note(Entry::Stopped {
                stop: now.latch.stops,
                layer: stop.layer,
                reason: stop.reason.clone(),
            });
        }
        let Some(before) = before else { return };
        if before.mode != now.mode {
            self.note(Entry::Mode(now.mode));
        }
        let blindness = |status: &Status| (status.state == State::Blind).then(|| status.reason.cause.clone());
        if blindness(before) != blindness(now) && now.state != State::Stop {
            self.note(if now.state == State::Blind {
                Entry::Blind(now.reason.clone())
            } else {
                Entry::Seeing
            });
        }
        // The journal's own faults would only fill its queue.
        let is_other = |fault: &&Fault| fault.device != Device::Journal;
        now.faults_since(before)
            .filter(is_other)
            .for_each(|fault| self.note(Entry::Fault(fault.to_string())));
        now.mended_since(before)
            .filter(is_other)
            .for_each(|fault| self.note(Entry::Mended(fault.device.to_string())));
    }
}

impl Desk {
    /// A task that fails is tried again once the journal has been reopened.
    fn carry_out(&self, task: &mut Task, journal: &mut Journal) -> Result<()> {
        for what in [Loss::Records, Loss::Pictures] {
            let count = self.losses[what as usize].load(Relaxed);
            journal.count(what, count)?;
            self.losses[what as usize].fetch_sub(count, Relaxed);
        }
        match task {
            Task::NewBuild => journal.begin_build()?,
            Task::Note(line) => journal.write(line)?,
            Task::Layer(moment, verdict, circumstances) => {
                let entry = Entry::Layer(Layer::of(verdict, *circumstances).into());
                journal.write_layer(moment.of(entry), verdict)?;
                self.waiting_layers.fetch_sub(1, Relaxed);
            }
        }
        self.tally.store(journal.tally.into());
        self.waiting.fetch_sub(1, Relaxed);
        Ok(())
    }
}
