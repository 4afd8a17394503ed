//! An in-process monitor for laser powder-bed fusion. It looks at each layer's fresh powder, says what it sees, and
//! stops the printer before the recoater hits a part.
//!
//! [`monitor::Monitor::step`] is the whole path from a frame to a verdict; `docs/architecture.md` has the map.

pub mod bed;
pub mod camera;
pub mod cli;
pub mod config;
pub mod geometry;
pub mod grid;
pub mod inspect;
pub mod lab;
pub mod monitor;
pub mod net;
pub mod panel;
pub mod policy;
pub mod sim;
pub mod stop_line;
