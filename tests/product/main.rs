//! The product's tests, in one binary so that tract is linked once.

mod accepting;
mod bad_input;
mod bed;
mod bundle;
mod calibration;
mod cameras;
mod commands;
mod config;
mod deformation;
mod exposure;
mod guard;
mod journal;
mod lab;
mod mounting;
mod panel;
mod parts;
mod policy_properties;
mod real_builds;
mod report;
mod rules;
mod sketch;
mod stop_line;
mod support;
