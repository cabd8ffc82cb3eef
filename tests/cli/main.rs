//! The command line, as scripts and users meet it. These need only bash and coreutils, and time nothing.

mod admin;
mod check;
#[path = "../common/mod.rs"]
mod common;
mod files;
mod gains;
mod harm;
mod job;
mod measuring;
mod records;
mod replay;
mod roofline;
mod snapshots;
