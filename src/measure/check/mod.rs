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
mod watch;

pub use family::{Ended, Family, Launch};
pub use relay::asked_to_end;
pub use signals::{act_by_default, is_ignored};
pub use watch::{Job, Keeper, Start, watch_command, watch_process};
