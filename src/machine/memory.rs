//! How much memory can be taken without being killed or pushed to another NUMA node.

use super::cgroup;
use super::root::{Root, kib_field};
use crate::record::MemoryLimit;
use rustix::process::{Resource, getrlimit};

/// An amount of memory, and what limits it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Room {
    pub bytes: u64,
    pub limit: MemoryLimit,
}

/// The tightest limit on the whole process.
pub fn room(root: &Root) -> Room {
    let under_rlimit = |resource, key| {
        let limit = getrlimit(resource).current.filter(|_| root.is_live())?;
        Some(limit.saturating_sub(root.kib("proc/self/status", key).unwrap_or(0)))
    };
    let unused = root
        .is_live()
        .then(rustix::system::sysinfo)
        .map(|info| (info.freeram as f64 * f64::from(info.mem_unit)) as u64);
    let limits = [
        (root.kib("proc/meminfo", "MemAvailable:").or(unused), MemoryLimit::Available),
        (cgroup::memory_left(root), MemoryLimit::Cgroup),
        (under_rlimit(Resource::As, "VmSize:"), MemoryLimit::AddressSpace),
        (under_rlimit(Resource::Data, "VmData:"), MemoryLimit::Data),
    ];
    let known = limits.into_iter().filter_map(|(bytes, limit)| Some(Room { bytes: bytes?, limit }));
    known.min_by_key(|room| room.bytes).unwrap_or(Room { bytes: u64::MAX, limit: MemoryLimit::Available })
}

/// The tighter of that and what one NUMA domain has free or can take from the page cache.
pub fn room_in_domain(root: &Root, numa: u32) -> Room {
    let file = format!("sys/devices/system/node/node{numa}/meminfo");
    let parts = ["MemFree:", "Active(file):", "Inactive(file):"].map(|key| root.kib(&file, key));
    let whole = room(root);
    match parts.into_iter().sum::<Option<u64>>() {
        Some(bytes) if bytes < whole.bytes && root.numbered("sys/devices/system/node", "node").len() > 1 => {
            Room { bytes, limit: MemoryLimit::NumaDomain }
        }
        _ => whole,
    }
}

/// What all of the node's processes hold outside files on disk.
#[derive(Clone, Copy, Default)]
pub struct Held {
    pub bytes: u64,
    /// The node's memory on huge pages of any kind.
    pub huge_bytes: Option<u64>,
}

/// Since the node started.
pub fn numa_hint_faults(root: &Root) -> Option<u64> {
    root.text("proc/vmstat")?.lines().find_map(|line| line.strip_prefix("numa_hint_faults ")?.parse().ok())
}

pub fn held(root: &Root) -> Held {
    let text = root.text("proc/meminfo").unwrap_or_default();
    let sum = |keys: &[&str]| keys.iter().filter_map(|key| kib_field(&text, key)).reduce(u64::saturating_add);
    Held {
        bytes: sum(&["AnonPages:", "Shmem:"]).unwrap_or(0),
        huge_bytes: sum(&["AnonHugePages:", "ShmemHugePages:", "Hugetlb:"]),
    }
}
