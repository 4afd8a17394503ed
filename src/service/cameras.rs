//! Asks the cameras' threads for a picture of the whole bed.

use std::{
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError, Sender},
    },
    time::Duration,
};

use anyhow::Result;

use super::{
    capture::{self, Request},
    crew::{Crew, IDLE, Pulse},
};
use crate::{
    bed::Blindness,
    camera::Frame,
    clock,
    config::{self, Config},
    devices::Board,
    guard::{Device, Trouble},
    trigger::{Rest, Thumbnail},
};

/// Frames closer together than this would not show a slow recoater moving.
const APART: Duration = Duration::from_millis(80);

#[derive(Clone)]
struct Camera {
    config: &'static config::Camera,
    requests: Sender<Request>,
    pulse: Arc<Pulse>,
}

#[derive(Clone)]
pub struct Cameras {
    cameras: Vec<Camera>,
    config: &'static Config,
}

impl Cameras {
    pub fn start(crew: &mut Crew, board: &'static dyn Board, config: &'static Config) -> Result<Self> {
        let start = |(number, config)| {
            let (requests, received) = mpsc::channel();
            let (pulse, _) = crew.hire(Device::Camera(number), true, move |pulse| {
                capture::work(pulse, board, config, &received)
            })?;
            Ok(Camera { config, requests, pulse })
        };
        Ok(Self { cameras: (1..).zip(&config.cameras).map(start).collect::<Result<_>>()?, config })
    }

    /// The share of a camera that has failed is black, so that the other's can still stop the build.
    /// The caller's `pulse` beats while it waits.
    pub fn frame(&self, stamped_after: Duration, until: Duration, pulse: &Pulse) -> Result<Frame, Blindness> {
        let ask = |camera: &Camera| {
            let (reply, replies) = mpsc::sync_channel(1);
            _ = camera.requests.send(Request { stamped_after, until, reply });
            replies
        };
        let replies: Vec<_> = self.cameras.iter().map(ask).collect();
        let wait = |(camera, replies): (&Camera, mpsc::Receiver<Frame>)| loop {
            pulse.beat();
            camera.pulse.trouble().is_none().then_some(())?;
            let left = until.saturating_sub(clock::now());
            match replies.recv_timeout(left.min(IDLE)) {
                Err(RecvTimeoutError::Timeout) if left > IDLE => {}
                reply => return reply.ok(),
            }
        };
        let frames: Vec<Option<Frame>> = self.cameras.iter().zip(replies).map(wait).collect();
        if frames.iter().all(Option::is_none) {
            let is_frozen = self.cameras.iter().all(|camera| camera.pulse.trouble() == Some(Trouble::Frozen));
            return Err(if is_frozen { Blindness::Frozen } else { Blindness::NoFrame });
        }
        let shares = frames.into_iter().zip(&self.cameras).map(|(frame, camera)| {
            frame.unwrap_or_else(|| Frame::new(camera.config.crop().width, camera.config.crop().height))
        });
        shares.reduce(|first, second| self.config.joined(first, second)).ok_or(Blindness::NoFrame)
    }

    /// The later of two frames between which nothing moved. So its whole exposure came after `stamped_after`,
    /// whichever end of it the driver stamps.
    pub fn frame_at_rest(
        &self,
        stamped_after: Duration,
        until: Duration,
        pulse: &Pulse,
    ) -> Result<Frame, Blindness> {
        let first = self.frame(stamped_after, until, pulse)?;
        let (mut taken, mut earlier) = (clock::now(), Thumbnail::of(&first));
        let (mut rest, mut has_moved) = (Rest::default(), false);
        loop {
            let frame = self
                .frame(taken + APART, until, pulse)
                .map_err(|cause| if has_moved { Blindness::Moving } else { cause })?;
            taken = clock::now();
            let thumbnail = Thumbnail::of(&frame);
            if rest.has_come(thumbnail.since(&earlier))? {
                return Ok(frame);
            }
            (earlier, has_moved) = (thumbnail, true);
        }
    }
}
