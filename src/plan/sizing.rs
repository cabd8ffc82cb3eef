//! How large the arrays are.

use super::options::Options;
use crate::machine::memory::Room;
use crate::record::{Concern, CpuSet, Level, Machine, MemoryLimit, NumaNode, Topology};
use crate::text::size;
use crate::thresholds::BEYOND_CACHE;
use crate::usage;
use anyhow::{Result, ensure};

const MIB: u64 = 1 << 20;
const SMALLEST_ARRAY: u64 = 64 << 10;
/// Shrinking below this would only measure the cache.
const SMALLEST_DEFAULT: u64 = 4 * MIB;
/// For the program itself, and for each thread's stack in two teams at once.
const RESERVE: u64 = 24 * MIB;
const RESERVE_PER_THREAD: u64 = 2 * MIB;
/// The latency chain's length in arrays, so that the cache holds at most an eighth of it.
const CHAIN_ARRAYS: u64 = 2;

#[derive(Clone, Debug, PartialEq)]
pub struct BufferPlan {
    pub numa: u32,
    /// The CPUs that work on it.
    pub cpus: CpuSet,
    pub array_bytes: u64,
    /// Those that write it first, which places its pages.
    pub touchers: Vec<u32>,
    /// Whether the pages are to go to `numa` whoever touches them.
    pub bind: bool,
}

impl BufferPlan {
    pub fn chain_bytes(&self) -> u64 {
        CHAIN_ARRAYS * self.array_bytes
    }
}

/// How much of the arrays to work on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extent {
    /// At most this much of each array in each domain.
    ArrayBytes(u64),
    ElementsPerThread(usize),
}

impl Extent {
    pub const WHOLE: Self = Self::ArrayBytes(u64::MAX);

    /// What each of `threads` threads could take of arrays of `len` elements.
    pub fn elements_per_thread(self, len: usize, threads: usize) -> usize {
        match self {
            Self::ArrayBytes(bytes) => len.min((bytes / 8) as usize) / threads,
            Self::ElementsPerThread(elements) => elements.min(len / threads),
        }
    }
}

/// Four times the cache that these CPUs reach, with a floor for caches that are not listed.
pub fn out_of_cache_bytes(topology: &Topology, cpus: &CpuSet) -> u64 {
    let floor = if topology.cache_bytes(3, cpus) == 0 { 256 * MIB } else { 64 * MIB };
    topology.cache_reach(cpus).saturating_mul(BEYOND_CACHE).max(floor)
}

/// Whether arrays of this size, less what splitting them evenly leaves over, are beyond these CPUs' caches.
pub fn is_out_of_cache(topology: &Topology, cpus: &CpuSet, array_bytes: u64) -> bool {
    array_bytes.saturating_add(8 * cpus.len() as u64) / BEYOND_CACHE >= topology.cache_reach(cpus)
}

/// The most that one array of a domain can take, of `room` for all `domains` and of the domain's own memory.
fn room_for_array(room: Room, domain: &NumaNode, domains: usize, arrays: u64) -> Room {
    let share = Room { bytes: room.bytes / 10 * 8 / arrays / domains as u64, ..room };
    match domain.memory_bytes.map(|total| total / 10 * 8 / arrays) {
        Some(bytes) if bytes > 0 && bytes < share.bytes => Room { bytes, limit: MemoryLimit::NumaDomain },
        _ => share,
    }
}

pub struct Buffers {
    pub plans: Vec<BufferPlan>,
    /// Set if some are too small.
    pub concern: Option<Concern>,
}

/// One buffer for each NUMA domain with an allowed CPU, all of which fit in `room` together.
pub fn buffers(machine: &Machine, room: Room, options: &Options) -> Result<Buffers> {
    let topology = &machine.topology;
    let domains: Vec<_> =
        topology.domains().into_iter().filter(|domain| domain.cpus.meets(&topology.allowed)).collect();
    ensure!(!domains.is_empty(), "this process may use none of the online CPUs");
    let arrays = if options.wants_matrix(topology) { 3 + CHAIN_ARRAYS } else { 3 };
    let reserve = RESERVE + RESERVE_PER_THREAD * topology.cores_in(&topology.allowed) as u64;
    let room = Room { bytes: room.bytes.saturating_sub(reserve), ..room };
    let first_threads = CpuSet::from_iter(topology.one_thread_per_core());
    let most_touchers = machine.settings.cpu_quota.map_or(usize::MAX, |quota| (quota as usize / domains.len()).max(1));
    let mut buffers = Buffers { plans: Vec::new(), concern: None };
    for domain in &domains {
        let cpus = domain.cpus.and(&topology.allowed);
        let fit = room_for_array(room, domain, domains.len(), arrays);
        let usual = out_of_cache_bytes(topology, &cpus).min(fit.bytes).max(SMALLEST_DEFAULT);
        let array_bytes = options.array_bytes.unwrap_or(usual) / 8 * 8;
        ensure!(
            array_bytes >= SMALLEST_ARRAY,
            usage::error(format!("--size must be at least {}", size(SMALLEST_ARRAY)))
        );
        ensure!(
            array_bytes <= fit.bytes,
            "too little memory for arrays of {}: {} leaves {} for each. Give a smaller --size, or allow more memory",
            size(array_bytes),
            fit.limit,
            size(fit.bytes)
        );
        if !is_out_of_cache(topology, &cpus, array_bytes) {
            let cause = if options.array_bytes.is_some() { None } else { Some(fit.limit) };
            buffers.concern = Some(Concern::InCache { cause, array_bytes });
        }
        let on_cores = if cpus.meets(&first_threads) { cpus.and(&first_threads) } else { cpus.clone() };
        let touchers = on_cores.iter().take(most_touchers).collect();
        buffers.plans.push(BufferPlan { numa: domain.id, cpus, array_bytes, touchers, bind: false });
    }
    Ok(buffers)
}

/// One CPU of each allowed core, in the order in which a team has them.
pub fn cores_by_domain(topology: &Topology, buffers: &[BufferPlan]) -> Vec<u32> {
    let first_threads = topology.one_thread_per_core();
    buffers.iter().flat_map(|buffer| first_threads.iter().copied().filter(|&cpu| buffer.cpus.contains(cpu))).collect()
}

/// A thread's working set for a cache level; `None` for memory, where the whole arrays are used.
pub fn bytes_per_thread(topology: &Topology, cpus: &CpuSet, level: Level) -> Result<Option<u64>> {
    let per_core = |level| topology.cache_bytes(level, cpus) / topology.cores_in(cpus).max(1) as u64;
    let (number, bytes) = match level {
        Level::Memory => return Ok(None),
        Level::L2 => (2, per_core(2) / 2),
        // Beyond the core's own L2, and well within its part of L3.
        Level::L3 => (3, per_core(2) + (per_core(3) / 2).min(3 * per_core(2).max(MIB / 2))),
    };
    ensure!(per_core(number) > 0, "this machine lists no L{number} cache, so --level l{number} cannot be sized");
    Ok(Some(bytes))
}

/// A thread's working set for each cache level, from L1 up.
pub fn cache_working_sets(topology: &Topology) -> Vec<u64> {
    let cpus = &topology.allowed;
    let first = topology.cache_bytes(1, cpus) / topology.cores_in(cpus).max(1) as u64 * 3 / 4;
    let others = [Level::L2, Level::L3].map(|level| bytes_per_thread(topology, cpus, level).ok().flatten());
    [Some(first)].into_iter().chain(others).map_while(|bytes| bytes.filter(|&bytes| bytes >= 4 << 10)).collect()
}
