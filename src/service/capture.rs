//! One camera's thread. It drains the driver all the time, and converts only the frames that are asked for.

use std::{
    sync::mpsc::{Receiver, SyncSender},
    time::Duration,
};

use anyhow::{Result, ensure};

use super::crew::{IDLE, Pulse};
use crate::{
    camera::{Frame, Source},
    clock, config,
    devices::Board,
    guard::Trouble,
};

/// A camera that has given no good frame for this long, or only the same one, has failed.
const PATIENCE: Duration = Duration::from_secs(2);
/// Its first frame may take longer, and it is not reopened before then.
const REOPEN_AFTER: Duration = Duration::from_secs(5);
const FINGERPRINTS: Duration = Duration::from_millis(450);

pub struct Request {
    pub stamped_after: Duration,
    pub until: Duration,
    pub reply: SyncSender<Frame>,
}

struct Capture {
    source: Box<dyn Source>,
    opened: Duration,
    last_frame: Option<Duration>,
    last_good: Option<Duration>,
    /// The last fingerprint, when it was taken, and when it was first seen.
    fingerprint: Option<(u32, Duration, Duration)>,
}

pub fn work(pulse: &Pulse, board: &dyn Board, config: &config::Camera, requests: &Receiver<Request>) {
    let open = || {
        requests.try_iter().for_each(drop);
        Ok(Capture {
            source: board.camera(config)?,
            opened: clock::now(),
            last_frame: None,
            last_good: None,
            fingerprint: None,
        })
    };
    let mut waiting = Vec::new();
    pulse.tend(open, |capture| capture.step(config, requests, &mut waiting, pulse.trouble()));
}

impl Capture {
    /// Until a reopened camera has shown a change, what was wrong with it `before` still is.
    fn step(
        &mut self,
        config: &config::Camera,
        requests: &Receiver<Request>,
        waiting: &mut Vec<Request>,
        before: Option<Trouble>,
    ) -> Result<Option<Trouble>> {
        let format = self.source.format();
        let buffer = self.source.next(IDLE)?;
        let (now, mut has_changed) = (clock::now(), false);
        waiting.extend(requests.try_iter());
        waiting.retain(|request| now < request.until);
        self.last_frame = buffer.as_ref().map(|_| now).or(self.last_frame);
        if let Some(buffer) = buffer.filter(|buffer| !buffer.damaged) {
            let is_wanted = |request: &Request| buffer.stamp > request.stamped_after;
            let is_unproven = self.last_good.is_none_or(|last| now - last > PATIENCE / 4);
            let frame = (is_unproven || waiting.iter().any(is_wanted))
                .then(|| format.grey(buffer.bytes, config.crop()));
            match frame {
                Some(Ok(frame)) => {
                    let served: Vec<_> = waiting.extract_if(.., |request| is_wanted(request)).collect();
                    let copies = std::iter::repeat_n(frame, served.len());
                    served
                        .into_iter()
                        .zip(copies)
                        .for_each(|(request, frame)| _ = request.reply.try_send(frame));
                    self.last_good = Some(now);
                }
                Some(Err(error)) => log::debug!("a frame was dropped: {error:#}"),
                None => {}
            }
            // A live sensor's noise never repeats.
            if self.fingerprint.is_none_or(|(_, taken, _)| now - taken >= FINGERPRINTS) {
                let print = crc32fast::hash(buffer.bytes);
                has_changed = self.fingerprint.is_some_and(|(last, ..)| last != print);
                let since = self.fingerprint.filter(|_| !has_changed).map_or(now, |(.., since)| since);
                self.fingerprint = Some((print, now, since));
            }
        }
        let silence = |last: Option<Duration>| now - last.unwrap_or(self.opened);
        let (trouble, lasted) = if silence(self.last_frame) > PATIENCE {
            (Trouble::NoFrames, silence(self.last_frame))
        } else if silence(self.last_good) > PATIENCE {
            (Trouble::BadFrames, silence(self.last_good))
        } else {
            (Trouble::Frozen, self.fingerprint.map_or(Duration::ZERO, |(_, taken, since)| taken - since))
        };
        ensure!(lasted < REOPEN_AFTER, trouble);
        let is_proven = has_changed && self.last_good.is_some();
        Ok(if lasted > PATIENCE { Some(trouble) } else { before.filter(|_| !is_proven) })
    }
}
