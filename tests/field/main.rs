//! Checks against real data, an emulated node and other people's programs. They need more than a Rust toolchain,
//! so `cargo test` leaves this program out; `.ci/run` and `.ci/full` run its parts.

mod admin;
mod cancelled;
#[path = "../common/mod.rs"]
mod common;
mod data;
mod estimate;
mod foreign;
mod gains;
mod gpu;
mod growth;
mod harm;
#[cfg(feature = "hwloc")]
mod hwloc;
mod launch;
mod markers;
mod mpi;
mod roofline;
mod signals;
mod simnode;
mod slow;
mod system;
mod tutorial;
mod unknown;
mod watchpoints;
mod wheels;
