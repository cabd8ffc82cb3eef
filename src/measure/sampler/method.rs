//! Finds the best method of estimating traffic that works here, by trying each on loops whose traffic is known.

use super::Probe;
use super::contention::ContentionProbe;
use super::profile::ProfileProbe;
use super::touched::{self, TouchedProbe};
use crate::machine::Root;
use crate::record::{KernelLimit, Method, PageCosts, Record, Sampling, Topology};
use crate::thresholds::PAGES_RIGHT;
use memmap2::Advice;
use memsat_profiler::samples::{Cache, Hardware};
use memsat_profiler::{Regions, self_check};
use std::fs::File;

/// A thread may get a thousand samples a second, and the kernel pauses a timer that exceeds its limit.
const LEAST_SAMPLE_RATE: f64 = 1250.0;
/// Where the kernel does not say.
const USUAL_LINE_BYTES: u64 = 64;
const USUAL_CACHE_BYTES: u64 = 32 << 20;

fn line_bytes(root: &Root) -> u64 {
    let of_cache =
        |index| root.value::<u64>(format!("sys/devices/system/cpu/cpu0/cache/index{index}/coherency_line_size"));
    (0..5)
        .filter_map(of_cache)
        .filter(|bytes| bytes.is_power_of_two() && (32..=512).contains(bytes))
        .max()
        .unwrap_or(USUAL_LINE_BYTES)
}

fn try_watchpoints(sampling: &mut Sampling) -> Method {
    let Some(found) = self_check::run(sampling.line_bytes) else { return Method::Samples };
    [sampling.self_check, sampling.self_check_random, sampling.self_check_cached] = found.ratios.map(Some);
    sampling.watchpoint_costs = Some(found.costs);
    if sampling.failed_loop().is_none() { Method::Watchpoints } else { Method::Samples }
}

fn page_costs(root: &Root) -> Option<PageCosts> {
    let [small, huge] = self_check::page_fault_seconds()?;
    Some(PageCosts {
        page_bytes: rustix::param::page_size() as u64,
        huge_page_bytes: root.value("sys/kernel/mm/transparent_hugepage/hpage_pmd_size"),
        small_gbs: 1e-9 / small.max(1e-15),
        huge_gbs: 1e-9 / huge.max(1e-15),
    })
}

fn try_pages(sampling: &mut Sampling) -> Option<Method> {
    sampling.self_check = touched::try_pages(Advice::NoHugePage);
    sampling.sees_huge_pages = touched::try_pages(Advice::HugePage).is_some_and(|ratio| PAGES_RIGHT.contains(&ratio));
    sampling.self_check.filter(|ratio| PAGES_RIGHT.contains(ratio)).map(|_| Method::Pages)
}

pub fn choose_method() -> Sampling {
    let root = Root::live();
    let sample_rate = root.value::<f64>("proc/sys/kernel/perf_event_max_sample_rate");
    let mut sampling = Sampling { line_bytes: line_bytes(&root), ..Sampling::default() };
    match memsat_profiler::try_timers() {
        Err(error) if error.kind() == std::io::ErrorKind::QuotaExceeded => {
            sampling.kernel_limit = Some(KernelLimit::LockedMemory)
        }
        Err(error) => {
            let is_paranoid = root.value::<i32>("proc/sys/kernel/perf_event_paranoid") > Some(2);
            sampling.refusal = Some(error.raw_os_error().unwrap_or(0));
            // A container's filter answers first, and with another error.
            sampling.kernel_limit =
                (is_paranoid && sampling.refusal == Some(libc::EACCES)).then_some(KernelLimit::Paranoid);
        }
        Ok(()) if sample_rate.is_some_and(|rate| rate < LEAST_SAMPLE_RATE) => {
            sampling.kernel_limit = Some(KernelLimit::SampleRate)
        }
        Ok(()) => {
            sampling.method = Some(try_watchpoints(&mut sampling));
            sampling.page_costs = page_costs(&root);
        }
    }
    if sampling.method.is_none() {
        sampling.method = try_pages(&mut sampling);
    }
    // A child starts with its parent's largest resident size, which this resets.
    let _ = std::fs::write("/proc/self/clear_refs", "5");
    sampling
}

fn hardware(topology: &Topology, sampling: &Sampling) -> Hardware {
    let instances = [4, 3, 2].into_iter().flat_map(|level| topology.caches_at(level));
    let mut caches = Vec::from_iter(
        instances.filter_map(|(cpus, bytes)| Some(Cache { cpus: cpus.iter().collect(), bytes: bytes? })),
    );
    if caches.is_empty() {
        caches.push(Cache { cpus: topology.online.iter().collect(), bytes: USUAL_CACHE_BYTES });
    }
    let watchpoints = sampling.watchpoint_costs.filter(|_| sampling.method == Some(Method::Watchpoints));
    let nodes = topology.numa_nodes.iter().filter(|_| topology.numa_nodes.len() > 1);
    Hardware {
        line_bytes: sampling.line_bytes,
        cpu_count: topology.allowed.len(),
        caches,
        watchpoints,
        numa_of_cpu: nodes.flat_map(|node| node.cpus.iter().map(|cpu| (cpu, node.id))).collect(),
        huge_page_bytes: sampling.page_costs.and_then(|costs| costs.huge_page_bytes),
    }
}

/// Those of the record's method. Its samples are written to `samples_file`.
pub fn estimating_probes(
    record: &Record,
    regions: Option<Box<dyn Regions>>,
    samples_file: Option<&File>,
) -> Vec<Box<dyn Probe>> {
    let topology = &record.machine.topology;
    let Some(sampling) = record.check.as_ref().and_then(|check| check.sampling.as_ref()) else { return Vec::new() };
    let probe: Box<dyn Probe> = match sampling.method {
        None => return Vec::new(),
        Some(Method::Pages) => Box::new(TouchedProbe::new(
            sampling.sees_huge_pages,
            topology.cache_reach(&topology.allowed.iter().take(1).collect()) as f64,
        )),
        Some(_) => Box::new(ProfileProbe::new(record, hardware(topology, sampling), regions, samples_file)),
    };
    vec![Box::new(ContentionProbe::new(topology)), probe]
}
