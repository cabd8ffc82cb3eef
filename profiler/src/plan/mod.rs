//! What to sample, and when. Nothing here touches the system.

mod budget;
pub mod faults;
mod grants;
mod memory;
pub mod slowdown;
mod split_stores;
mod threads;
mod windows;
mod words;

pub use budget::Budget;
pub use grants::{FULL_GRANT, Grant, hot_pause};
pub use memory::Memory;
pub use split_stores::SplitStores;
pub use threads::{Selection, Selector, Team, TeamId, Thread, TimerChoice};
pub use windows::History;
pub use words::{Chooser, Outcome};
