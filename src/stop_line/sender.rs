//! Which messages go out, and when. Time is an argument.

use std::time::Duration;

use super::{Message, Notice, Packet, Text};
use crate::policy::{Action, Decision, State};

pub const HEARTBEAT: Duration = Duration::from_millis(500);

#[derive(Debug)]
pub struct Sender {
    next_sequence: u16,
    layer: u32,
    state: State,
    last_beat: Option<Duration>,
}

impl Default for Sender {
    fn default() -> Self {
        Self { next_sequence: 0, layer: 0, state: State::Idle, last_beat: None }
    }
}

impl Sender {
    /// The packets for one layer's decision: its actions first, then a warning if one begins.
    #[must_use]
    pub fn report(&mut self, layer: u32, decision: &Decision) -> heapless::Vec<Packet, 3> {
        let notice = || Notice {
            layer,
            place: decision
                .reason
                .place
                .map(|place| place.centre())
                .map(|(x, y)| (x.round() as u16, y.round() as u16)),
            text: Text::new(&decision.reason.to_string().replace('²', "2")),
        };
        let actions = decision.actions.iter().map(|action| match action {
            Action::Stop => Message::Stop(notice()),
            Action::Recoat => Message::Recoat(notice()),
            Action::Alarm => Message::Alarm(notice()),
        });
        let warning =
            (decision.state == State::Warn && self.state != State::Warn).then(|| Message::Warn(notice()));
        (self.layer, self.state) = (layer, decision.state);
        actions.chain(warning).map(|message| self.number(message)).collect()
    }

    /// A heartbeat, if one is due. It repeats the state, so a stop whose own line was lost still arrives.
    #[must_use]
    pub fn tick(&mut self, now: Duration) -> Option<Packet> {
        self.last_beat.is_none_or(|last| now.saturating_sub(last) >= HEARTBEAT).then(|| {
            self.last_beat = Some(now);
            self.number(Message::Heartbeat { layer: self.layer, state: self.state })
        })
    }

    fn number(&mut self, message: Message) -> Packet {
        let sequence = self.next_sequence;
        self.next_sequence = sequence.wrapping_add(1);
        Packet { sequence, message }
    }
}
