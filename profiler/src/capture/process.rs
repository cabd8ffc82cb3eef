//! What `/proc` says of a process: its memory, who traces it, and how often its threads are switched.

use super::MemoryMap;
use std::fs::{File, read};
use std::ops::Range;
use std::os::unix::fs::FileExt;

/// In an entry of `pagemap`. Any user may read this bit of their own processes.
const PRESENT: u64 = 1 << 63;

fn text(pid: u32, file: &str) -> Option<String> {
    Some(String::from_utf8_lossy(&read(format!("/proc/{pid}/{file}")).ok()?).into())
}

fn data_range(line: &str) -> Option<Range<u64>> {
    let mut fields = line.split(' ');
    let (from, to) = fields.next()?.split_once('-')?;
    // Some runtimes make their whole heap executable.
    let holds_data = fields.next().is_some_and(|mode| mode.starts_with("rw") || mode.starts_with("r--"));
    holds_data.then_some(u64::from_str_radix(from, 16).ok()?..u64::from_str_radix(to, 16).ok()?)
}

pub fn map(pid: u32) -> Option<MemoryMap> {
    let ranges = Vec::from_iter(text(pid, "maps")?.lines().filter_map(data_range));
    let pages: u64 = text(pid, "statm")?.split(' ').nth(1)?.parse().ok()?;
    (!ranges.is_empty()).then(|| MemoryMap { ranges, resident_bytes: pages * rustix::param::page_size() as u64 })
}

pub fn present(pid: u32, addresses: &[u64]) -> Vec<u64> {
    let Ok(pagemap) = File::open(format!("/proc/{pid}/pagemap")) else { return Vec::new() };
    let has_page = |address: &u64| {
        let mut entry = [0; 8];
        let offset = address / rustix::param::page_size() as u64 * 8;
        pagemap.read_exact_at(&mut entry, offset).is_ok() && u64::from_ne_bytes(entry) & PRESENT != 0
    };
    addresses.iter().copied().filter(has_page).collect()
}

pub fn is_traced(pid: u32) -> bool {
    let status = text(pid, "status").unwrap_or_default();
    status.lines().filter_map(|line| line.strip_prefix("TracerPid:")).any(|tracer| tracer.trim() != "0")
}

/// A thread's CPU time so far, and how often it has gone to sleep. One that yields was only spinning, and loses no work.
pub fn switches(pid: u32, thread: u32) -> Option<(f64, f64)> {
    let nanos: f64 = text(pid, &format!("task/{thread}/schedstat"))?.split(' ').next()?.parse().ok()?;
    let status = text(pid, &format!("task/{thread}/status"))?;
    let count = status.lines().find_map(|line| line.strip_prefix("voluntary_ctxt_switches:"))?.trim().parse().ok()?;
    Some((nanos / 1e9, count))
}
