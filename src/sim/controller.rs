//! The printer's side of the serial line. It knows nothing but the bytes that reach it.

use std::time::Duration;

use crate::{
    policy::State,
    stop_line::{Decoder, HEARTBEAT, Line, Message, Notice, Packet},
};

/// Three missed heartbeats, and half of one for jitter.
const SILENCE: Duration = HEARTBEAT.saturating_mul(7).checked_div(2).unwrap();

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Halt {
    Told(Box<Notice>),
    /// A heartbeat withdrew the permit, with this state.
    NoPermit(State),
    Silence,
}

#[derive(Debug, Default)]
pub struct Controller {
    decoder: Decoder,
    next_sequence: u16,
    last_heard: Duration,
    layer: u32,
    recoat_again: bool,
    halt: Option<Halt>,
}

impl Controller {
    /// Gives the packets that these bytes complete, each with the line that acknowledges it.
    pub fn receive(&mut self, bytes: &[u8], now: Duration) -> Vec<(Packet, Line)> {
        let packets: Vec<Packet> = bytes.iter().filter_map(|&byte| self.decoder.push(byte)?.ok()).collect();
        let answered = |packet: Packet| {
            match &packet.message {
                Message::Stop(notice) => self.halt = Some(Halt::Told(notice.clone().into())),
                Message::Heartbeat { permit: true, .. } => (self.halt, self.last_heard) = (None, now),
                &Message::Heartbeat { state, .. } => _ = self.halt.get_or_insert(Halt::NoPermit(state)),
                Message::Recoat(notice) => self.recoat_again = notice.layer == self.layer,
                Message::Ack { .. } => return (packet, Line::new()),
                _ => {}
            }
            let answer = self.say(Message::Ack { sequence: packet.sequence }).encode();
            (packet, answer)
        };
        packets.into_iter().map(answered).collect()
    }

    pub fn say(&mut self, message: Message) -> Packet {
        self.next_sequence = self.next_sequence.wrapping_add(1);
        Packet { sequence: self.next_sequence, message, mode: None }
    }

    /// Why it would not start another recoat now.
    pub fn halt(&self, now: Duration) -> Option<Halt> {
        self.halt.clone().or_else(|| (now.saturating_sub(self.last_heard) > SILENCE).then_some(Halt::Silence))
    }

    /// Recoats, unless it has reason to halt, and gives the layer's number.
    pub fn recoat(&mut self, now: Duration) -> Result<u32, Halt> {
        self.halt(now).map_or(Ok(()), Err)?;
        self.layer += u32::from(!std::mem::take(&mut self.recoat_again));
        Ok(self.layer)
    }
}
