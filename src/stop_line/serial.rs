//! The serial line's driver.

use std::{
    io::{BufReader, ErrorKind, Read, Write},
    path::Path,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use serialport::{ClearBuffer, SerialPort, TTYPort};

use super::{Decoder, Message, Packet, Sender};
use crate::{
    clock,
    guard::{Mode, Status},
    policy::State,
    trigger::Signal,
};

/// A stop waits at most this long for its turn.
const LISTEN: Duration = Duration::from_millis(10);
const SPEAK: Duration = Duration::from_secs(1);

/// 8 data bits, no parity, 1 stop bit and no flow control.
pub(super) fn open(path: &Path, baud: u32) -> Result<TTYPort> {
    let port = serialport::new(path.to_string_lossy(), baud)
        .open_native()
        .with_context(|| path.display().to_string())?;
    // A trigger that was sent while nobody listened is of a layer long gone.
    port.clear(ClearBuffer::All)?;
    Ok(port)
}

pub struct SerialLine(TTYPort);

impl SerialLine {
    pub fn open(path: &Path, baud: u32) -> Result<Self> {
        open(path, baud).map(Self)
    }

    /// Sends what is due, then listens for a moment.
    pub fn exchange(
        &mut self,
        sender: &mut Sender,
        status: &Status,
        mut signalled: impl FnMut(Signal),
    ) -> Result<()> {
        sender.poll(status, clock::now()).iter().try_for_each(|packet| self.send(packet))?;
        let mut bytes = [0; 256];
        self.0.set_timeout(LISTEN)?;
        let count = match self.0.read(&mut bytes) {
            Err(error) if matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::Interrupted) => {
                return Ok(());
            }
            count => count?,
        };
        ensure!(count > 0, "the port has closed");
        for &byte in &bytes[..count] {
            if let Some((answer, signal)) = sender.receive(byte, status, clock::now()) {
                signal.map(&mut signalled);
                self.send(&answer)?;
            }
        }
        Ok(())
    }

    /// Sends one beat that permits nothing, and gives whether the controller acknowledges it.
    pub fn is_answered(&mut self, mode: Mode) -> Result<bool> {
        let message = Message::Heartbeat { layer: 0, state: State::Idle, permit: false, healthy: false };
        self.send(&Packet { sequence: 0, message, mode: Some(mode) })?;
        let (mut decoder, until) = (Decoder::default(), clock::now() + 2 * SPEAK);
        let bytes =
            BufReader::new(&mut self.0).bytes().map_while(Result::ok).take_while(|_| clock::now() < until);
        let mut packets = bytes.filter_map(|byte| decoder.push(byte)?.ok());
        Ok(packets.any(|packet| packet.message == Message::Ack { sequence: 0 } && packet.mode.is_none()))
    }

    fn send(&mut self, packet: &Packet) -> Result<()> {
        self.0.set_timeout(SPEAK)?;
        Ok(self.0.write_all(packet.encode().as_bytes())?)
    }
}
