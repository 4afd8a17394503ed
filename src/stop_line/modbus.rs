//! Modbus RTU frames for a relay module. Its timed close is no legal coil value, so Modbus crates cannot send it.

use std::time::Duration;

use super::codec::CRC;

const READ_COILS: u8 = 1;
const READ_INPUTS: u8 = 2;
const WRITE_COIL: u8 = 5;
/// Coils from here on close their relay for a time, given in tenths of a second.
const TIMED: u16 = 0x0200;

/// Relays are numbered from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    CloseFor(u8, Duration),
    Open(u8),
    ReadRelays,
    ReadInputs,
}

impl Request {
    pub fn encode(self, address: u8) -> [u8; 8] {
        let (function, first, value) = match self {
            Self::CloseFor(relay, time) => {
                (WRITE_COIL, TIMED + u16::from(relay - 1), (time.as_millis() / 100) as u16)
            }
            Self::Open(relay) => (WRITE_COIL, u16::from(relay - 1), 0),
            Self::ReadRelays => (READ_COILS, 0, 8),
            Self::ReadInputs => (READ_INPUTS, 0, 8),
        };
        let ([a, b], [c, d]) = (first.to_be_bytes(), value.to_be_bytes());
        let [low, high] = CRC.checksum(&[address, function, a, b, c, d]).to_le_bytes();
        [address, function, a, b, c, d, low, high]
    }

    pub fn reply_bytes(self) -> usize {
        if matches!(self, Self::ReadRelays | Self::ReadInputs) { 6 } else { 8 }
    }

    /// For a read, the eight bits with number 1 lowest; for a write, 0. `None` if this is no reply to the request.
    pub fn decode(self, address: u8, reply: &[u8]) -> Option<u8> {
        let request = self.encode(address);
        match *reply {
            [.., 1, bits, _, _] if self.reply_bytes() == 6 && reply.len() == 6 => {
                // A frame with its own checksum at its end sums to 0.
                (reply[..2] == request[..2] && CRC.checksum(reply) == 0).then_some(bits)
            }
            _ => (self.reply_bytes() == 8 && reply == request).then_some(0),
        }
    }
}
