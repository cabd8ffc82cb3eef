//! Pure functions from records to conclusions: no I/O, and no sentences.

pub mod before_after;
pub mod ceiling;
pub mod channels;
pub mod comparable;
mod derive;
pub mod doubts;
mod fitness;
pub mod fleet;
pub mod gpu;
pub mod health;
pub mod imported;
pub mod job;
pub mod knee;
pub mod load;
pub mod logs;
pub mod peak;
pub mod petsc;
mod phases;
pub mod rates;
pub mod references;
mod roofs;
pub mod runs;
mod saturation;
mod self_check;
pub mod sizes;
pub mod slow_cores;
pub mod staleness;
mod sweeps;
pub mod verdict;
pub mod warnings;

pub use derive::derive;
pub use fitness::{is_better_reference, is_fit};
