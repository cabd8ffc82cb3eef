//! Generated machines and records for tests. None of their figures is a measurement.

pub mod models;
mod tree;

pub use models::reference_record;
pub use tree::{Node, Tree};

use proptest::test_runner::{Config, RngSeed};

pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
