//! Carries plans out on a [`Bench`], and watches applications. It observes, and neither decides nor prints.

mod bench;
pub mod check;
mod cores;
mod curves;
pub mod gpu;
pub mod health;
pub mod live;
pub mod markers;
#[cfg(any(test, feature = "model"))]
pub mod model;
mod profile;
mod retest;
mod roofs;
mod rounds;
mod run;
pub mod sampler;
mod session;
pub mod snapshot;
#[cfg(test)]
mod tests;
mod trial;

pub use bench::Bench;
pub use retest::retest;
pub use run::{Measured, carry_out};
pub use session::{Activity, Observer};
