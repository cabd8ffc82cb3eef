//! Chooses how to estimate traffic here, and tries that method on a kernel whose traffic is known.

use super::Probe;
use super::hotspots::HotspotProbe;
use super::touched::{self, TouchedProbe};
use super::usage::{self, CacheShare};
use super::witness::WitnessProbe;
use crate::counters::timer::{Burst, Schedule};
use crate::machine::Root;
use crate::machine::load::thread_seconds;
use crate::measure::loops::Siblings;
use crate::measure::programs::{Detail, Programs};
use crate::plan::{Loop, tuning};
use crate::record::{Gauge, KernelLimit, Sampling, Topology};
use crate::thresholds::GAUGE_RIGHT;
use memmap2::Advice;
use memsat_stream::{Arrays, Team};

/// The method is told of a cache far smaller than these arrays, so it must find all their bytes wherever they are.
const ELEMENTS: usize = 1 << 20;
const CACHE: CacheShare = CacheShare { fair_bytes: 1e6, whole_bytes: 1e6 };
/// Its period is short, so that a fast core is seen several times in each pass.
const SCHEDULE: Schedule = Schedule { period_seconds: 80e-6, samples: 128 };
const ATTEMPTS: usize = 3;
/// The kernel pauses an event that exceeds its limit within one scheduler tick, so bursts stay this far under it.
const RATE_MARGIN: f64 = 1.25;
/// With samples further apart, loops can no longer be followed.
const LONGEST_PERIOD_SECONDS: f64 = 650e-6;

/// The shortest period that `kernel.perf_event_max_sample_rate` allows. The kernel may lower that at any time.
pub fn shortest_period(root: &Root) -> f64 {
    root.value::<f64>("proc/sys/kernel/perf_event_max_sample_rate").map_or(0.0, |rate| RATE_MARGIN / rate)
}

/// What timer samples find of a triad, over what it loads.
fn try_addresses(cpu: u32, shortest_period: f64) -> Option<f64> {
    let schedule = Schedule { period_seconds: SCHEDULE.period_seconds.max(shortest_period), ..SCHEDULE };
    let team = Team::new(&[cpu]).ok()?;
    let mut arrays =
        Arrays::map(ELEMENTS * (schedule.period_seconds / SCHEDULE.period_seconds).round() as usize).ok()?;
    team.fill(vec![arrays.whole(1)]);
    let thread = team.each(|_| rustix::thread::gettid().as_raw_pid() as u32)[0];
    let cpu_seconds = || team.each(|_| thread_seconds())[0];
    let job = tuning::plain(Loop::TRIAD);
    let attempt = |timer: &mut memsat_stream::Timer| {
        let (burst, started, mut passes) = (Burst::start(thread, schedule).ok()?, cpu_seconds(), 0.0);
        while cpu_seconds() - started < schedule.samples as f64 * schedule.period_seconds {
            timer.sample(1, 4);
            passes += 4.0;
        }
        let true_gbs = passes * 24.0 * timer.elements() as f64 / (cpu_seconds() - started) / 1e9;
        let taken = burst.finish();
        let located = Programs::default().locate(std::process::id(), "", &taken.ticks, Detail::Loops);
        Some(
            usage::of_loops(&taken.ticks, located, Siblings::default(), CACHE)
                .iter()
                .map(|it| it.share * it.loaded_gbs)
                .sum::<f64>()
                / true_gbs,
        )
    };
    let ratio = team.measure(vec![arrays.whole(1)], job, |timer| {
        let mut last = None;
        (0..ATTEMPTS)
            .filter_map(|_| attempt(timer))
            .inspect(|&it| last = Some(it))
            .find(|it| GAUGE_RIGHT.contains(it))
            .or(last)
    });
    ratio.ok()?
}

pub fn choose_gauge(topology: &Topology) -> Sampling {
    let period = shortest_period(&Root::live());
    let mut sampling = Sampling::default();
    // A job needs two bursts at once.
    let idle = Schedule { period_seconds: 1.0, ..SCHEDULE };
    match Burst::start(0, idle).and_then(|_first| Burst::start(0, Schedule { samples: idle.samples / 2, ..idle })) {
        Err(error) if error.kind() == std::io::ErrorKind::QuotaExceeded => {
            sampling.kernel_limit = Some(KernelLimit::LockedMemory)
        }
        Err(error) => sampling.refusal = Some(error.raw_os_error().unwrap_or(0)),
        Ok(_) if period > LONGEST_PERIOD_SECONDS => sampling.kernel_limit = Some(KernelLimit::SampleRate),
        Ok(_) => sampling.method = Some(Gauge::Addresses),
    }
    if sampling.method.is_some() {
        sampling.self_check = topology.allowed.first().and_then(|cpu| try_addresses(cpu, period));
    } else {
        sampling.self_check = touched::try_pages(Advice::NoHugePage);
        sampling.method = sampling.self_check.filter(|ratio| GAUGE_RIGHT.contains(ratio)).map(|_| Gauge::Pages);
        sampling.sees_huge_pages =
            touched::try_pages(Advice::HugePage).is_some_and(|ratio| GAUGE_RIGHT.contains(&ratio));
    }
    // A child starts with its parent's largest resident size, which this resets.
    let _ = std::fs::write("/proc/self/clear_refs", "5");
    sampling
}

pub fn gauge_probes(topology: &Topology, sampling: &Sampling) -> Vec<Box<dyn Probe>> {
    let gauge: Box<dyn Probe> = match sampling.method {
        Some(Gauge::Addresses) => Box::new(HotspotProbe::new(topology)),
        Some(Gauge::Pages) => Box::new(TouchedProbe::new(
            sampling.sees_huge_pages,
            topology.cache_reach(&topology.allowed.iter().take(1).collect()) as f64,
        )),
        None => return Vec::new(),
    };
    vec![Box::new(WitnessProbe::new(topology)), gauge]
}
