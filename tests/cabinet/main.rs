//! The service from outside, as a controller and a technician meet it.
//!
//! The same scenarios run on two hosts: on this machine, with pseudo-terminals and files for devices, and with
//! `LAYERGUARD_RIG` set as the installed aarch64 package under a real kernel and systemd (`make rig`).

mod cabinet;
mod desk;
mod faults;
mod kernel;
mod printer;
mod reading;
mod rig;
mod stopping;
mod timing;
