//! An in-process monitor for laser powder-bed fusion. It looks at each layer's fresh powder, says what it sees, and
//! stops the printer before the recoater hits a part.
//!
//! [`monitor::Monitor::step`] is the whole path from a frame to a verdict; `docs/architecture.md` has the map.

pub mod bed;
pub mod calibration;
pub mod camera;
pub mod checkup;
pub mod cli;
pub mod clock;
pub mod config;
pub mod control;
pub mod devices;
pub mod doctor;
pub mod geometry;
pub mod grid;
pub mod guard;
pub mod inspect;
pub mod journal;
pub mod lab;
pub mod monitor;
pub mod net;
pub mod panel;
pub mod policy;
pub mod report;
pub mod service;
pub mod sim;
pub mod statistics;
pub mod stop_line;
pub mod stored;
pub mod text;
pub mod trigger;
pub mod vectors;
