//! The line to the printer's controller. `docs/serial-protocol.md` specifies it.

mod codec;
mod sender;

pub use self::{
    codec::{Decoder, Fault, Line, Message, Notice, Packet, Text},
    sender::{HEARTBEAT, Sender},
};
