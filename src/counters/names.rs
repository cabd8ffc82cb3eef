//! The rules for the names of PMUs and events, which a live node and perf's logs share.

use regex::Regex;
use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};

/// Pairs of aliases that mean reads and writes, the most trustworthy first.
pub const READ_WRITE_NAMES: [[&str; 2]; 4] = [
    [r"cas_count_read(_sch\d)?", r"cas_count_write(_sch\d)?"],
    ["data_reads?", "data_writes?"],
    ["(read|rd)_bytes", "(write|wr)_bytes"],
    ["reads?", "writes?"],
];
pub const CONTROLLER_NAMES: &str = ".*(imc|umc|dmc|ddr|mcu|dram).*";

/// Whether the whole of a name fits a pattern of the tables, in any letter case.
pub fn matches(pattern: &'static str, name: &str) -> bool {
    static COMPILED: LazyLock<Mutex<HashMap<&str, Regex>>> = LazyLock::new(Mutex::default);
    let compile = || {
        Regex::new(&format!("^(?i-u:{})$", pattern.replace(".*", "[!-~]*"))).expect("the tables hold valid patterns")
    };
    COMPILED.lock().is_ok_and(|mut all| all.entry(pattern).or_insert_with(compile).is_match(name))
}

/// A raw event's terms. Each further channel of AMD's fabric has its code 0x40 higher.
pub fn raw_terms(code: u64, umask: u64, channel: u64) -> String {
    format!("event={},umask={umask}", code + 0x40 * channel)
}

/// In one count of an alias that gives no scale: a byte if its name says so, and otherwise a cache line.
pub fn usual_bytes(alias: &str) -> f64 {
    if alias.ends_with("bytes") { 1.0 } else { 64.0 }
}
