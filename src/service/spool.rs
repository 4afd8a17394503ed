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
    /// Writes that are queued or under way, and those dropped since the last one that got through.
    counts: Arc<[AtomicUsize; 2]>,
}

impl Spool {
    pub fn to(mut output: impl Write + Send + 'static) -> Self {
        let (queue, queued) = mpsc::sync_channel::<Vec<u8>>(QUEUED_WRITES);
        let counts = Arc::new([const { AtomicUsize::new(0) }; 2]);
        let own = counts.clone();
        thread::spawn(move || {
            for bytes in queued {
                _ = output.write_all(&bytes);
                own[0].fetch_sub(1, Relaxed);
                if let dropped @ 1.. = own[1].swap(0, Relaxed) {
                    log::warn!("{dropped} lines were dropped, because their reader was too slow");
                }
            }
        });
        Self { queue, counts }
    }

    pub fn send(&self, bytes: Vec<u8>) {
        self.counts[0].fetch_add(1, Relaxed);
        if self.queue.try_send(bytes).is_err() {
            self.counts[0].fetch_sub(1, Relaxed);
            self.counts[1].fetch_add(1, Relaxed);
        }
    }

    /// Gives what is queued half a second to get out, before the program ends.
    pub fn drain(&self) {
        (0..50)
            .take_while(|_| self.counts[0].load(Relaxed) > 0)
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
