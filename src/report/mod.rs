//! A build's journal for the quality engineer: one HTML file, tables, and an export with checksums.

mod charts;
mod events;
mod export;
mod page;
mod parts;
mod pictures;
mod slider;
mod story;
mod tables;
mod unseen;
mod verdict;

pub use self::{export::export, page::page, story::Story, tables::write_tables, verdict::Headline};
