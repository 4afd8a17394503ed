//! The serial protocol, from both ends.

use std::time::Duration;

use layerguard::{
    inspect::Kind,
    policy::State,
    sim::{Controller, Halt},
    stop_line::{Decoder, Fault, HEARTBEAT, Message, Notice, Packet, Sender, Text},
};
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

use crate::sketch::{Bench, MIDDLE, Sketch};

fn decode(bytes: &[u8]) -> Vec<Result<Packet, Fault>> {
    let mut decoder = Decoder::default();
    bytes.iter().filter_map(|&byte| decoder.push(byte)).collect()
}

fn stop(text: &str) -> Packet {
    let notice = Notice { layer: u32::MAX, place: Some((u16::MAX, u16::MAX)), text: Text::new(text) };
    Packet { sequence: u16::MAX, message: Message::Stop(notice) }
}

#[test]
fn every_example_in_the_manual_decodes_and_encodes_to_itself() {
    let examples: Vec<&str> = include_str!("../../docs/serial-protocol.md")
        .lines()
        .filter(|line| line.starts_with("$LG,") && !line.contains('<'))
        .collect();
    assert!(examples.len() >= 4);
    for example in examples {
        let line = format!("{example}\r\n");
        assert_eq!(decode(line.as_bytes()).remove(0).unwrap().encode(), line.as_str());
    }
}

#[test]
fn no_flipped_bit_turns_into_another_message() {
    let packet = stop("edge rising");
    let line = packet.encode();
    for bit in 0..line.len() * 8 {
        let mut bytes = line.as_bytes().to_vec();
        bytes[bit / 8] ^= 1 << (bit % 8);
        assert!(decode(&bytes).into_iter().flatten().all(|decoded| decoded == packet), "bit {bit}");
    }
}

#[test]
fn an_endless_line_is_dropped_once() {
    assert_eq!(decode(&[b"$".as_slice(), &[b'x'; 5000], b"\r\n"].concat()), [Err(Fault::TooLong)]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_stays_text_after_any_noise(text in "[$*,%\r\n²é日a-z ]{0,300}", noise in vec(any::<u8>(), 0..400)) {
        let packet = stop(&text);
        let line = packet.encode();
        prop_assert!(line.is_ascii() && line.matches(['$', '*', '\n']).count() == 3);
        let decoded: Vec<Packet> = decode(&[&noise, line.as_bytes()].concat()).into_iter().flatten().collect();
        prop_assert_eq!(decoded, [packet]);
    }
}

#[test]
fn heartbeats_keep_time_and_sequence_numbers_wrap() {
    let mut sender = Sender::default();
    let beats: Vec<Packet> = (0..140_000).filter_map(|tick| sender.tick(HEARTBEAT / 2 * tick)).collect();
    assert_eq!(beats.len(), 70_000);
    assert!(beats.windows(2).all(|pair| pair[1].sequence == pair[0].sequence.wrapping_add(1)));
    assert_eq!(beats[0].message, Message::Heartbeat { layer: 0, state: State::Idle });
}

#[test]
fn the_controller_halts_on_a_stop_even_if_its_line_is_lost() {
    let mut sender = Sender::default();
    let packets =
        sender.report(50, &Bench::default().decide(50, &Sketch::clean().spot(Kind::Debris, MIDDLE, 90.0)));
    let halt_after = |packet: &Packet| {
        let mut controller = Controller::default();
        controller.receive(packet.encode().as_bytes(), Duration::ZERO);
        controller.recoat(Duration::ZERO).unwrap_err()
    };
    assert!(
        matches!(halt_after(&packets[0]), Halt::Told(notice) if notice.layer == 50 && notice.place == Some((53, 53)))
    );
    assert_eq!(halt_after(&sender.tick(Duration::ZERO).unwrap()), Halt::SawStopState);
}

#[test]
fn the_controller_recoats_again_when_asked_and_halts_on_silence() {
    let (mut controller, now) = (Controller::default(), Duration::ZERO);
    let layer = (0..30).map(|_| controller.recoat(now).unwrap()).last().unwrap();
    for packet in Sender::default()
        .report(layer, &Bench::default().decide(layer, &Sketch::clean().strip(Kind::ShortFeed, 60.0)))
    {
        controller.receive(packet.encode().as_bytes(), now);
    }
    assert_eq!([controller.recoat(now), controller.recoat(now)], [Ok(layer), Ok(layer + 1)]);
    assert_eq!(controller.recoat(HEARTBEAT * 4), Err(Halt::Silence));
}
