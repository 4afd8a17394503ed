//! The three lines to the printer's controller: GPIO contacts, a Modbus relay, and `docs/controller.md`.

mod codec;
mod contacts;
mod modbus;
mod read_back;
mod relay;
mod sender;
mod serial;

pub use self::{
    codec::{BadLine, Decoder, Line, Message, Notice, Packet, Text},
    contacts::Contacts,
    modbus::Request,
    relay::Relay,
    sender::{HEARTBEAT, Sender},
    serial::SerialLine,
};
