//! Starting and watching an application.

pub mod command;
mod family;
mod front;
mod growth;
mod inheritance;
pub mod ranks;
mod relay;
pub mod scale;
#[cfg(test)]
mod scale_tests;
mod signals;
mod stage;
mod unwatched;
mod watch;

pub use family::{Ended, Family, Launch, Side};
pub use relay::asked_to_end;
pub use signals::{act_by_default, is_ignored};
pub use unwatched::Unwatched;
pub use watch::{Job, Keeper, Markers, Start, watch_command, watch_process};
