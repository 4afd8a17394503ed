//! The printer's side of the serial line. It knows nothing but the bytes that reach it.

use std::time::Duration;

use crate::{
    policy::State,
    stop_line::{Decoder, HEARTBEAT, Message, Notice, Packet},
};

/// Three missed heartbeats, and half of one for jitter.
const SILENCE: Duration = HEARTBEAT.saturating_mul(7).checked_div(2).unwrap();

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Halt {
    Told(Box<Notice>),
    /// The stop's own line was lost, but a heartbeat showed the state.
    SawStopState,
    Silence,
}

#[derive(Debug, Default)]
pub struct Controller {
    decoder: Decoder,
    last_heard: Duration,
    layer: u32,
    recoat_again: bool,
    halt: Option<Halt>,
}

impl Controller {
    pub fn receive(&mut self, bytes: &[u8], now: Duration) {
        for Packet { message, .. } in bytes.iter().filter_map(|&byte| self.decoder.push(byte)?.ok()) {
            match message {
                Message::Stop(notice) => self.halt = Some(Halt::Told(notice.into())),
                Message::Heartbeat { state: State::Stop, .. } => {
                    _ = self.halt.get_or_insert(Halt::SawStopState)
                }
                Message::Heartbeat { .. } => self.last_heard = now,
                Message::Recoat(notice) => self.recoat_again = notice.layer == self.layer,
                Message::Warn(_) | Message::Alarm(_) | Message::Ack { .. } => {}
            }
        }
    }

    /// Recoats, unless it has reason to halt, and gives the layer's number.
    pub fn recoat(&mut self, now: Duration) -> Result<u32, Halt> {
        if now.saturating_sub(self.last_heard) > SILENCE {
            self.halt.get_or_insert(Halt::Silence);
        }
        if let Some(halt) = &self.halt {
            return Err(halt.clone());
        }
        self.layer += u32::from(!std::mem::take(&mut self.recoat_again));
        Ok(self.layer)
    }
}
