//! Our side of the serial line: which packets go out and when, and what those that come in mean. Time is an argument.

use std::time::Duration;

use heapless::HistoryBuf;

use super::{Decoder, Message, Notice, Packet, Text};
use crate::{
    guard::{Status, Trouble},
    policy::{Action, State},
    trigger::Signal,
};

pub const HEARTBEAT: Duration = Duration::from_millis(500);
/// A controller that has acknowledged nothing for this long is not listening.
const SILENCE: Duration = Duration::from_secs(2);
/// So many bad lines in so long a time are noise.
const NOISY_LINES: usize = 3;
const NOISY_SPAN: Duration = Duration::from_secs(5);
/// So many stray bytes count as a bad line.
const STRAY_BYTES: u32 = 16;
/// Places among the notices.
const RECOAT: usize = 1;
const JUDGED: usize = 4;

/// What tells one notice of a kind from the next: a stop's number, a layer's time, or whether a warning would stop.
type Occasion = u128;

type Wording = fn(Notice) -> Message;

/// A notice is sent until it is acknowledged, or no longer holds.
#[derive(Debug)]
struct Pending {
    occasion: Occasion,
    packet: Packet,
    /// `None` once it is acknowledged.
    due: Option<Duration>,
}

#[derive(Debug, Default)]
pub struct Sender {
    next_sequence: u16,
    pending: [Option<Pending>; 5],
    last_beat: Option<(Duration, Message)>,
    decoder: Decoder,
    last_signal: Option<Packet>,
    first_poll: Option<Duration>,
    last_answer: Option<Duration>,
    bad_lines: HistoryBuf<Duration, NOISY_LINES>,
    stray_bytes: u32,
}

impl Sender {
    /// The packets that are due, the most urgent first.
    #[must_use]
    pub fn poll(&mut self, status: &Status, now: Duration) -> heapless::Vec<Packet, 6> {
        self.first_poll.get_or_insert(now);
        let layer_time = status.outcome.time.unwrap_or_default().as_nanos();
        let awaits_recoat_ack =
            |sender: &Self| sender.pending[RECOAT].as_ref().is_some_and(|pending| pending.due.is_some());
        let notices: [(bool, Occasion, Wording); 5] = [
            (status.state == State::Stop, status.latch.stops.into(), Message::Stop),
            (status.roles.recoat, layer_time, Message::Recoat),
            (status.outcome.actions.contains(&Action::Alarm), layer_time, Message::Alarm),
            (status.state == State::Warn || status.would_stop, status.would_stop.into(), Message::Warn),
            (status.outcome.time.is_some(), layer_time, |notice| Message::Judged { layer: notice.layer }),
        ];
        let mut packets = heapless::Vec::new();
        for (index, (holds, occasion, message)) in notices.into_iter().enumerate() {
            // The controller starts its laser on JUDGED, so that must not overtake a RECOAT that was lost.
            let holds = holds && !(index == JUDGED && awaits_recoat_ack(self));
            self.pending[index].take_if(|pending| !holds || pending.occasion != occasion);
            if holds && self.pending[index].is_none() {
                let text = Text::new(&status.to_string().replace('²', "2"));
                let packet = self.number(
                    message(Notice { layer: status.layer(), place: status.place_mm(), text }),
                    status,
                );
                self.pending[index] = Some(Pending { occasion, packet, due: Some(now) });
            }
            if let Some(pending) =
                self.pending[index].as_mut().filter(|pending| pending.due.is_some_and(|due| now >= due))
            {
                pending.due = Some(now + HEARTBEAT);
                packets.extend([Packet { mode: Some(status.mode), ..pending.packet.clone() }]);
            }
        }
        packets.extend(self.beat(status, now));
        packets
    }

    /// It repeats the state, so a stop whose own line was lost still arrives. A change does not wait its turn.
    fn beat(&mut self, status: &Status, now: Duration) -> Option<Packet> {
        let Status { state, roles, outcome, .. } = status;
        let beat = Message::Heartbeat {
            layer: outcome.layer,
            state: *state,
            permit: roles.permit,
            healthy: roles.healthy,
        };
        let is_due = self
            .last_beat
            .as_ref()
            .is_none_or(|(at, last)| now.saturating_sub(*at) >= HEARTBEAT || *last != beat);
        (is_due && status.is_live(now)).then(|| {
            self.last_beat = Some((now, beat.clone()));
            self.number(beat, status)
        })
    }

    /// Gives the acknowledgement of a signal that this byte ends, and the signal unless it is a repeat.
    #[must_use]
    pub fn receive(&mut self, byte: u8, status: &Status, now: Duration) -> Option<(Packet, Option<Signal>)> {
        let is_stray = self.decoder.is_between_lines() && !b"$\r\n".contains(&byte);
        self.stray_bytes = (self.stray_bytes + u32::from(is_stray)) % STRAY_BYTES;
        let line = self.decoder.push(byte);
        if matches!(line, Some(Err(_))) || is_stray && self.stray_bytes == 0 {
            self.bad_lines.write(now);
        }
        let packet = line?.ok()?;
        let signal = match packet.message.clone() {
            Message::Layer { layer } => Signal::Recoated { layer: Some(layer) },
            Message::Exposed => Signal::Exposed,
            Message::Running(running) => Signal::Running(running),
            Message::Build { job } => Signal::NewBuild(Some(job.as_str().into())),
            // Ours carry a mode: a line that echoes must not pass for a controller.
            Message::Ack { sequence } if packet.mode.is_none() => {
                self.last_answer = Some(now);
                let named =
                    self.pending.iter_mut().flatten().filter(|pending| pending.packet.sequence == sequence);
                named.for_each(|pending| pending.due = None);
                return None;
            }
            _ => return None,
        };
        let answer = self.number(Message::Ack { sequence: packet.sequence }, status);
        let is_repeat = self.last_signal.replace(packet.clone()) == Some(packet);
        Some((answer, (!is_repeat).then_some(signal)))
    }

    pub fn trouble(&self, now: Duration) -> Option<Trouble> {
        let is_recent = |at: Duration, span: Duration| now.saturating_sub(at) < span;
        if self.bad_lines.is_full() && self.bad_lines.iter().all(|&at| is_recent(at, NOISY_SPAN)) {
            Some(Trouble::Noise)
        } else if self.last_answer.or(self.first_poll).is_some_and(|at| !is_recent(at, SILENCE)) {
            Some(Trouble::NoAnswer)
        } else {
            self.last_answer.is_none().then_some(Trouble::Starting)
        }
    }

    fn number(&mut self, message: Message, status: &Status) -> Packet {
        let sequence = self.next_sequence;
        self.next_sequence = sequence.wrapping_add(1);
        Packet { sequence, message, mode: Some(status.mode) }
    }
}
