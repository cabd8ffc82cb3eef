//! Watching an application.

pub mod command;
mod family;
pub mod markers;
mod processes;
pub mod ranks;
mod regions;
mod sampler;
pub mod scale;
#[cfg(test)]
mod scale_tests;
mod system;
mod watch;

pub use family::{Family, Launch};
pub use processes::is_running;
pub use system::{Inherited, asked_to_end, is_ignored};
pub use watch::{Watched, watch};
