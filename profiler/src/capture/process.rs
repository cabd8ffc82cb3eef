//! What `/proc` says of a process: its memory, who traces it, and how often its threads are switched.

use super::MemoryMap;
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::os::unix::fs::FileExt;

/// In an entry of `pagemap`. Any user may read this bit of their own processes.
const PRESENT: u64 = 1 << 63;
const PAGES_A_READ: usize = 512;
/// Of a list of mappings, which may have millions of lines.
const MOST_BYTES: u64 = 32 << 20;

/// A line of `maps`.
pub struct MapEntry<'a> {
    pub addresses: Range<u64>,
    pub permissions: &'a str,
    pub offset: u64,
    pub inode: &'a str,
    pub path: &'a str,
}

pub fn text(pid: u32, file: &str) -> Option<String> {
    let mut bytes = Vec::new();
    File::open(format!("/proc/{pid}/{file}")).ok()?.take(MOST_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into())
}

impl<'a> MapEntry<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let hex = |text| u64::from_str_radix(text, 16).ok();
        let mut fields = line.splitn(6, ' ');
        let (from, to) = fields.next()?.split_once('-')?;
        Some(Self {
            addresses: hex(from)?..hex(to)?,
            permissions: fields.next()?,
            offset: hex(fields.next()?)?,
            inode: fields.nth(1)?,
            path: fields.next().unwrap_or_default().trim(),
        })
    }

    /// Some runtimes make their whole heap executable.
    pub fn holds_data(&self) -> bool {
        self.permissions.starts_with("rw") || self.permissions.starts_with("r--")
    }
}

/// Reads a process's memory, without making the kernel give it a page.
pub struct Reader {
    memory: File,
    pagemap: File,
}

fn has_page(pagemap: &File, address: u64) -> bool {
    let mut entry = [0; 8];
    let offset = address / rustix::param::page_size() as u64 * 8;
    pagemap.read_exact_at(&mut entry, offset).is_ok() && u64::from_ne_bytes(entry) & PRESENT != 0
}

impl Reader {
    pub fn open(pid: u32) -> Option<Self> {
        let open = |name| File::open(format!("/proc/{pid}/{name}")).ok();
        Some(Self { memory: open("mem")?, pagemap: open("pagemap")? })
    }

    /// The first of these pages that is present. A thread's stack has few, and is passed in a few reads.
    pub fn first_present(&self, addresses: Range<u64>) -> Option<u64> {
        let page_bytes = rustix::param::page_size() as u64;
        addresses.clone().step_by(PAGES_A_READ * page_bytes as usize).find_map(|start| {
            let mut entries = [0u64; PAGES_A_READ];
            self.pagemap.read_at(bytemuck::cast_slice_mut(&mut entries), start / page_bytes * 8).ok()?;
            let present = start + page_bytes * entries.iter().position(|entry| entry & PRESENT != 0)? as u64;
            Some(present).filter(|it| addresses.contains(it))
        })
    }

    pub fn two_words(&self, address: u64) -> Option<[u64; 2]> {
        let mut words = [0; 2];
        let bytes = bytemuck::cast_slice_mut(&mut words);
        (has_page(&self.pagemap, address) && self.memory.read_exact_at(bytes, address).is_ok()).then_some(words)
    }
}

/// The NUMA node of the page at each address.
pub fn page_nodes(pid: u32, addresses: &[u64]) -> Vec<Option<u32>> {
    let mut nodes: Vec<libc::c_int> = vec![-1; addresses.len()];
    let no_targets = std::ptr::null::<libc::c_int>();
    // SAFETY: without target nodes the call moves nothing. It reads the addresses, and writes a status for each.
    let result = unsafe {
        libc::syscall(
            libc::SYS_move_pages,
            pid as libc::c_long,
            addresses.len(),
            addresses.as_ptr(),
            no_targets,
            nodes.as_mut_ptr(),
            0usize,
        )
    };
    nodes.into_iter().map(|node| u32::try_from(node).ok().filter(|_| result == 0)).collect()
}

/// The number by which a process in a container knows itself.
pub fn own_pid(pid: u32) -> Option<u32> {
    let status = text(pid, "status")?;
    status.lines().find_map(|line| line.strip_prefix("NSpid:"))?.split_whitespace().last()?.parse().ok()
}

pub fn age_seconds(pid: u32) -> Option<f64> {
    // The start time is field 22, and the name is field 2.
    let ticks: f64 = text(pid, "stat")?.rsplit_once(')')?.1.split_whitespace().nth(19)?.parse().ok()?;
    Some(super::read_clock(rustix::time::ClockId::Boottime) - ticks / rustix::param::clock_ticks_per_second() as f64)
}

pub fn map(pid: u32) -> Option<MemoryMap> {
    let maps = text(pid, "maps")?;
    let ranges =
        Vec::from_iter(maps.lines().filter_map(MapEntry::parse).filter(MapEntry::holds_data).map(|it| it.addresses));
    let pages: u64 = text(pid, "statm")?.split(' ').nth(1)?.parse().ok()?;
    (!ranges.is_empty()).then(|| MemoryMap { ranges, resident_bytes: pages * rustix::param::page_size() as u64 })
}

pub fn present(pid: u32, addresses: &[u64]) -> Vec<u64> {
    let Ok(pagemap) = File::open(format!("/proc/{pid}/pagemap")) else { return Vec::new() };
    addresses.iter().copied().filter(|&address| has_page(&pagemap, address)).collect()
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
