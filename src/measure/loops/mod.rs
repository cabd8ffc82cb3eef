//! From timer samples to bytes: finds the loop that a sample lies in, works out where its operands point, and follows
//! them from sample to sample.

mod arm;
mod body;
mod burst;
mod copies;
mod finder;
mod instruction;
mod motion;
mod pace;
mod recent;
mod replay;
mod siblings;
mod stalls;
#[cfg(test)]
mod tests;
mod trails;
mod x86;

pub use finder::Loops;
pub use instruction::Isa;
pub use pace::{Glimpse, Pace, pace};
pub use replay::{State, View};
pub use siblings::Siblings;
