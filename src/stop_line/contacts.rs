//! The GPIO outputs' driver.
//!
//! A pin may keep its level when the program dies. So the heartbeat toggles only while `permit` is closed, and a
//! watchdog relay in series with it opens when either the toggling or the box stops.

use std::time::Duration;

use anyhow::Result;

use super::read_back::ReadBack;
use crate::{
    config,
    devices::{Board, Input, Output},
    guard::{Roles, Trouble},
};

const TOGGLE: Duration = Duration::from_millis(100);

pub struct Contacts {
    roles: Vec<Option<Box<dyn Output>>>,
    heartbeat: Option<Box<dyn Output>>,
    high: bool,
    next_toggle: Duration,
    read_back: Option<(Box<dyn Input>, ReadBack)>,
}

impl Contacts {
    /// Every output starts open.
    pub fn open(board: &dyn Board, config: &config::Contacts) -> Result<Self> {
        let output = |pin: Option<&config::Pin>| pin.map(|pin| board.output(pin)).transpose();
        Ok(Self {
            roles: config.roles().into_iter().map(output).collect::<Result<_>>()?,
            heartbeat: output(config.heartbeat.as_ref())?,
            high: false,
            next_toggle: Duration::ZERO,
            read_back: config
                .read_back
                .as_ref()
                .map(|pin| board.input(pin))
                .transpose()?
                .map(|pin| (pin, ReadBack::default())),
        })
    }

    /// Gives the time until it must be called again, and what is wrong.
    pub fn step(&mut self, roles: Roles, now: Duration) -> Result<(Duration, Option<Trouble>)> {
        for (output, closed) in self.roles.iter_mut().zip(roles.in_order()) {
            output.as_mut().map_or(Ok(()), |output| output.set(closed))?;
        }
        if now >= self.next_toggle {
            (self.high, self.next_toggle) = (!self.high, now + TOGGLE);
        }
        self.heartbeat.as_mut().map_or(Ok(()), |heartbeat| heartbeat.set(self.high && roles.permit))?;
        let trouble = match &mut self.read_back {
            Some((contact, read_back)) => read_back.check(roles.permit, contact.is_active()?, now),
            None => None,
        };
        Ok((self.next_toggle - now, trouble))
    }
}
