//! Output that never makes its writer wait. What a stalled reader has no room for is dropped, and counted.

use std::{
    io::{self, Write},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
        mpsc::{self, SyncSender},
    },
    thread,
    time::Duration,
};

const QUEUED_WRITES: usize = 256;

#[derive(Clone)]
pub struct Spool {
    queue: SyncSender<Vec<u8>>,
    counts: Arc<Counts>,
}

#[derive(Default)]
struct Counts {
    /// Queued or under way.
    pending: AtomicUsize,
    /// Since the last write that got through.
    dropped: AtomicUsize,
}

impl Spool {
    pub fn to(mut output: impl Write + Send + 'static) -> Self {
        let (queue, queued) = mpsc::sync_channel::<Vec<u8>>(QUEUED_WRITES);
        let counts = Arc::<Counts>::default();
        let own = counts.clone();
        thread::spawn(move || {
            for bytes in queued {
                _ = output.write_all(&bytes);
                own.pending.fetch_sub(1, Relaxed);
                if let dropped @ 1.. = own.dropped.swap(0, Relaxed) {
                    log::warn!("{dropped} lines were dropped, because their reader was too slow");
                }
            }
        });
        Self { queue, counts }
    }

    pub fn send(&self, bytes: Vec<u8>) {
        self.counts.pending.fetch_add(1, Relaxed);
        if self.queue.try_send(bytes).is_err() {
            self.counts.pending.fetch_sub(1, Relaxed);
            self.counts.dropped.fetch_add(1, Relaxed);
        }
    }

    /// Gives what is queued half a second to get out, before the program ends.
    pub fn drain(&self) {
        (0..50)
            .take_while(|_| self.counts.pending.load(Relaxed) > 0)
            .for_each(|_| thread::sleep(Duration::from_millis(10)));
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.send(bytes.to_vec());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
