//! From a running program to its functions' time and memory traffic, with no PMU and no root.
//!
//! [`Profiler`] captures timer samples and watchpoint hits as [`samples::Turn`]s. [`analysis`] is a pure function of
//! those, so a saved run can be analysed again. `docs/estimate.md` in memsat describes the method.

pub mod analysis;
mod capture;
mod code;
#[cfg(test)]
mod model;
pub mod names;
mod plan;
mod profiler;
pub mod samples;
pub mod self_check;
mod watcher;

pub use capture::{Regions, try_timers};
pub use code::GENERATED;
pub use plan::Thread;
pub use profiler::Profiler;
