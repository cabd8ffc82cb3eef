//! Validated STREAM-style kernels on a pinned thread team.
//!
//! A [`Team`] runs a [`Job`] on its [`Share`]s of some [`Arrays`], and gives the timings back only if the output is
//! right. This is a tuned variant of STREAM, not the STREAM benchmark itself.
#![deny(missing_docs)]

mod affinity;
mod arrays;
mod barrier;
mod chase;
mod compute;
mod kernel;
mod pages;
mod part;
mod pattern;
mod peak;
mod pressure;
mod simd;
mod team;

pub use affinity::{CpuMask, current_cpus};
pub use arrays::{Arrays, Share};
pub use chase::Chain;
pub use compute::{arithmetic_gflops, estimated_clock_ghz};
pub use kernel::{Job, Kernel, Stores, Traffic};
pub use pages::{Memory, Placement};
pub use peak::{PeakKernel, Precision};
pub use pressure::Pressure;
pub use simd::{Isa, Tuning};
pub use team::{Team, Timer};

/// Why a measurement gave no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A thread could not be pinned.
    #[error("cannot pin a thread to CPU {0}: it is offline or outside this process's cpuset")]
    Pin(u32, #[source] std::io::Error),
    /// The team's threads could not be started.
    #[error("cannot start the measuring threads ({0}); raise the limit on processes or address space")]
    Spawn(String),
    /// The kernel's output was wrong.
    #[error("the {0} kernel failed validation, so it has no result; test this machine's memory")]
    Invalid(&'static str),
}
