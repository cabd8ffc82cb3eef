//! Rendering, which never measures. A page turns results into a [`Document`]; a writer turns that into a format.

mod document;
pub mod figures;
pub mod notes;
pub mod pages;
mod privacy;
mod sentences;
mod sources;
mod wording;
pub mod writers;

pub use document::{Block, Document};
pub use privacy::hide_hosts;
pub use sources::Sources;
