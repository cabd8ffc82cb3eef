//! What to measure next: a pure function of the machine, the options, the time left and the samples so far.

mod course;
mod effort;
mod health;
mod options;
mod pace;
pub mod points;
mod repeats;
pub mod reruns;
mod results;
mod retest;
mod schedule;
mod sizing;
mod step;
mod targets;
#[cfg(test)]
mod tests;
pub mod tuning;

pub use course::{Course, Next};
pub use effort::Effort;
pub use health::HealthPlan;
pub use options::{Coverage, Depth, Loop, Options, STREAM_KERNELS, SweepRequest, loops};
#[cfg(any(test, feature = "model"))]
pub use pace::CHECK_PASSES;
pub use retest::RetestPlan;
pub use schedule::Plan;
pub use sizing::{BufferPlan, Extent};
pub use step::{Counts, IdleView, KernelRun, MatrixCell, Outcome, Work, Workload};
pub use targets::Target;
