//! Messages to lines and back: `$LG,<sequence>,<TYPE>,<fields>*<CRC>` and CR LF.
//!
//! Plain ASCII, so that a PLC can split it and an installer can read it on a terminal. `$` starts a line wherever it
//! comes, so noise costs only the line that it hits.

use std::fmt::{self, Write};

use crc::{CRC_16_MODBUS, Crc};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use crate::{guard::Mode, policy::State};

const LINE_BYTES: usize = 256;
/// Of the text as it is sent, which leaves room for the longest of the other fields.
const TEXT_BYTES: usize = 200;
const ESCAPED: &AsciiSet = &CONTROLS.add(b'$').add(b',').add(b'*').add(b'%');
/// The checksum that every PLC already has.
pub(super) const CRC: Crc<u16> = Crc::<u16>::new(&CRC_16_MODBUS);

pub type Line = heapless::String<LINE_BYTES>;

/// Free text, cut to what fits on a line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Text(heapless::String<TEXT_BYTES>);

impl Text {
    pub fn new(text: &str) -> Self {
        let mut sent = 0;
        let fits = |character: &char| {
            sent +=
                utf8_percent_encode(character.encode_utf8(&mut [0; 4]), ESCAPED).map(str::len).sum::<usize>();
            sent <= TEXT_BYTES
        };
        Self(text.chars().take_while(fits).collect())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    fn parse(field: &str) -> Self {
        Self::new(&percent_decode_str(field).decode_utf8_lossy())
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        utf8_percent_encode(&self.0, ESCAPED).fmt(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    pub layer: u32,
    /// Whole millimetres from the bed's left and from its front.
    pub place: Option<(u16, u16)>,
    pub text: Text,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Message {
    Heartbeat {
        layer: u32,
        state: State,
        permit: bool,
        healthy: bool,
    },
    /// Whatever else this layer's verdict has to say has been sent.
    Judged {
        layer: u32,
    },
    Warn(Notice),
    Recoat(Notice),
    Alarm(Notice),
    Stop(Notice),
    /// From the controller: this layer has been spread, and the recoater is clear of the bed.
    Layer {
        layer: u32,
    },
    Exposed,
    Running(bool),
    Build {
        job: Text,
    },
    /// The packet with this sequence number has arrived.
    Ack {
        sequence: u16,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packet {
    pub sequence: u16,
    pub message: Message,
    /// On each of our packets, and on none of the controller's.
    pub mode: Option<Mode>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadLine {
    #[error("a line was longer than {LINE_BYTES} bytes")]
    TooLong,
    #[error("a line was cut off by the next")]
    CutOff,
    #[error("a line's checksum is wrong")]
    Checksum,
    #[error("a line is no known message")]
    Unknown,
}

impl Packet {
    pub fn encode(&self) -> Line {
        let mut line = Line::new();
        self.write(&mut line).expect("the longest message fits");
        line
    }

    fn write(&self, line: &mut Line) -> fmt::Result {
        write!(line, "$LG,{},", self.sequence)?;
        match &self.message {
            &Message::Heartbeat { layer, state, permit, healthy } => {
                write!(line, "BEAT,{layer},{},{},{}", state.name(), u8::from(permit), u8::from(healthy))
            }
            Message::Layer { layer } => write!(line, "LAYER,{layer}"),
            Message::Judged { layer } => write!(line, "JUDGED,{layer}"),
            Message::Exposed => write!(line, "EXPOSED"),
            &Message::Running(running) => write!(line, "RUN,{}", u8::from(running)),
            Message::Build { job } => write!(line, "BUILD,{job}"),
            Message::Warn(notice) => write!(line, "WARN,{notice}"),
            Message::Recoat(notice) => write!(line, "RECOAT,{notice}"),
            Message::Alarm(notice) => write!(line, "ALARM,{notice}"),
            Message::Stop(notice) => write!(line, "STOP,{notice}"),
            Message::Ack { sequence } => write!(line, "ACK,{sequence}"),
        }?;
        self.mode.map_or(Ok(()), |mode| write!(line, ",{}", mode.name()))?;
        let checksum = CRC.checksum(&line.as_bytes()[1..]);
        write!(line, "*{checksum:04X}\r\n")
    }

    /// `line` is what lies between `$` and the line's end.
    fn decode(line: &[u8]) -> Result<Self, BadLine> {
        let (body, checksum) =
            str::from_utf8(line).ok().and_then(|line| line.rsplit_once('*')).ok_or(BadLine::Checksum)?;
        if checksum.len() != 4 || u16::from_str_radix(checksum, 16) != Ok(CRC.checksum(body.as_bytes())) {
            return Err(BadLine::Checksum);
        }
        Self::parse(body.split(',')).ok_or(BadLine::Unknown)
    }

    /// Fields after the known ones are ignored, so that later versions can add some.
    fn parse<'a>(mut fields: impl Iterator<Item = &'a str>) -> Option<Self> {
        fields.next().filter(|&talker| talker == "LG")?;
        let sequence = fields.next()?.parse().ok()?;
        let message = match fields.next()? {
            "BEAT" => {
                let (layer, name) = (fields.next()?.parse().ok()?, fields.next()?);
                Message::Heartbeat {
                    layer,
                    state: State::ALL.into_iter().find(|state| state.name() == name)?,
                    permit: flag(fields.next()?)?,
                    healthy: flag(fields.next()?)?,
                }
            }
            "WARN" => Message::Warn(Notice::parse(&mut fields)?),
            "RECOAT" => Message::Recoat(Notice::parse(&mut fields)?),
            "ALARM" => Message::Alarm(Notice::parse(&mut fields)?),
            "STOP" => Message::Stop(Notice::parse(&mut fields)?),
            "LAYER" => Message::Layer { layer: fields.next()?.parse().ok()? },
            "JUDGED" => Message::Judged { layer: fields.next()?.parse().ok()? },
            "EXPOSED" => Message::Exposed,
            "RUN" => Message::Running(flag(fields.next()?)?),
            "BUILD" => Message::Build { job: Text::parse(fields.next().unwrap_or_default()) },
            "ACK" => Message::Ack { sequence: fields.next()?.parse().ok()? },
            _ => return None,
        };
        let mode = fields.next().and_then(|name| Mode::ALL.into_iter().find(|mode| mode.name() == name));
        Some(Self { sequence, message, mode })
    }
}

fn flag(field: &str) -> Option<bool> {
    ["0", "1"].contains(&field).then_some(field == "1")
}

impl Notice {
    fn parse<'a>(mut fields: impl Iterator<Item = &'a str>) -> Option<Self> {
        let layer = fields.next()?.parse().ok()?;
        let place = match (fields.next()?, fields.next()?) {
            ("", "") => None,
            (x, y) => Some((x.parse().ok()?, y.parse().ok()?)),
        };
        Some(Self { layer, place, text: Text::parse(fields.next()?) })
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = &self.text;
        match self.place {
            Some((x, y)) => write!(f, "{},{x},{y},{text}", self.layer),
            None => write!(f, "{},,,{text}", self.layer),
        }
    }
}

/// Finds packets in a stream of bytes.
#[derive(Debug, Default)]
pub struct Decoder {
    /// `None` between lines.
    line: Option<heapless::Vec<u8, LINE_BYTES>>,
}

impl Decoder {
    pub fn is_between_lines(&self) -> bool {
        self.line.is_none()
    }

    /// Gives a result once a line has ended, well or badly.
    pub fn push(&mut self, byte: u8) -> Option<Result<Packet, BadLine>> {
        match byte {
            b'$' => self.line.replace(heapless::Vec::new()).map(|_| Err(BadLine::CutOff)),
            b'\r' | b'\n' => self.line.take().map(|line| Packet::decode(&line)),
            _ => {
                self.line.as_mut()?.push(byte).err()?;
                self.line = None;
                Some(Err(BadLine::TooLong))
            }
        }
    }
}
