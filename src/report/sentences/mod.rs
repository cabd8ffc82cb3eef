//! The words for every finding, as its `Display`. The terminal, the pages and the JSON all take them from here.

mod advice;
mod changes;
mod counters;
mod curves;
mod dimms;
pub mod estimate;
mod evidence;
mod fleet;
mod gpu;
mod health;
mod logs;
mod names;
mod reading;
mod warnings;
