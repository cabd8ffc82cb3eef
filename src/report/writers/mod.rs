//! One writer for each output format.

pub mod classic;
pub mod csv;
pub mod folded;
pub mod html;
pub mod live;
pub mod markdown;
pub mod metrics;
pub mod terminal;
pub mod trace;
