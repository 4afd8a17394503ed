//! The product's tests, in one binary so that tract is linked once.

mod bad_input;
mod bed;
mod bundle;
mod commands;
mod deformation;
mod exposure;
mod lab;
mod panel;
mod parts;
mod policy_properties;
mod real_builds;
mod rules;
mod sketch;
mod stop_line;
mod support;
