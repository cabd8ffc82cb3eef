//! Starts an application and follows it to its end: processes, signals and ranks.

mod command;
mod family;
mod front;
mod inheritance;
pub mod ranks;
mod relay;
mod signals;
mod stage;
mod unwatched;

pub use command::{Ended, Launch};
pub use family::{Family, GRACE, Side};
pub use relay::asked_to_end;
pub use signals::{act_by_default, is_ignored};
pub use unwatched::Unwatched;
