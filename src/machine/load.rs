//! How busy each CPU has been, from `/proc/stat`, and how much of that was memsat and its children.

use super::Root;
use crate::record::CpuSet;
use rustix::time::{ClockId, clock_gettime};
use std::collections::BTreeMap;
use std::mem::MaybeUninit;
use std::time::Duration;

#[derive(Clone, Copy, Default)]
struct Seconds {
    busy: f64,
    stolen: f64,
}

/// Running totals by CPU.
#[derive(Clone, Default)]
pub struct CpuTimes(BTreeMap<u32, Seconds>);

pub fn ticks_to_seconds(ticks: u64) -> f64 {
    ticks as f64 / rustix::param::clock_ticks_per_second() as f64
}

impl CpuTimes {
    pub fn read(root: &Root) -> Self {
        let entry = |line: &str| {
            let mut words = line.split_whitespace();
            let cpu = words.next()?.strip_prefix("cpu")?.parse().ok()?;
            let seconds: Vec<f64> = words.filter_map(|ticks| ticks.parse().ok()).map(ticks_to_seconds).collect();
            // User, nice and system; interrupts belong to no process.
            Some((
                cpu,
                Seconds { busy: seconds.get(..3)?.iter().sum(), stolen: seconds.get(7).copied().unwrap_or(0.0) },
            ))
        };
        Self(root.text("proc/stat").unwrap_or_default().lines().filter_map(entry).collect())
    }

    fn since(&self, earlier: &Self, cpus: &CpuSet, part: fn(&Seconds) -> f64) -> f64 {
        cpus.iter()
            .filter_map(|cpu| Some(part(self.0.get(&cpu)?) - earlier.0.get(&cpu).map_or(0.0, part)))
            .sum::<f64>()
            .max(0.0)
    }

    /// Seconds that processes ran on these CPUs.
    pub fn busy_since(&self, earlier: &Self, cpus: &CpuSet) -> f64 {
        self.since(earlier, cpus, |seconds| seconds.busy)
    }

    /// Seconds that a hypervisor took from these CPUs.
    pub fn stolen_since(&self, earlier: &Self, cpus: &CpuSet) -> f64 {
        self.since(earlier, cpus, |seconds| seconds.stolen)
    }
}

fn clock_seconds(clock: ClockId) -> f64 {
    Duration::try_from(clock_gettime(clock)).unwrap_or_default().as_secs_f64()
}

/// The calling thread's CPU time.
pub fn thread_seconds() -> f64 {
    clock_seconds(ClockId::ThreadCPUTime)
}

/// The CPU time of this process, and of the children that it has waited for.
pub fn own_seconds() -> f64 {
    clock_seconds(ClockId::ProcessCPUTime) + children_usage().cpu_seconds
}

pub struct ChildrenUsage {
    pub cpu_seconds: f64,
    pub largest_resident_bytes: u64,
}

/// Of the children that have been waited for.
pub fn children_usage() -> ChildrenUsage {
    let mut usage = MaybeUninit::<libc::rusage>::zeroed();
    // SAFETY: the pointer is valid for the call, and zeros are a valid `rusage`.
    let usage = unsafe {
        libc::getrusage(libc::RUSAGE_CHILDREN, usage.as_mut_ptr());
        usage.assume_init()
    };
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    ChildrenUsage {
        cpu_seconds: seconds(usage.ru_utime) + seconds(usage.ru_stime),
        largest_resident_bytes: usage.ru_maxrss as u64 * 1024,
    }
}
