//! Chooses how to estimate traffic here, and tries that method on a kernel whose traffic is known.

use super::hotspots::{self, CacheShare, HotspotProbe};
use super::touched::TouchedProbe;
use super::witness::WitnessProbe;
use super::Probe;
use crate::counters::timer::{BURST_SAMPLES, Burst, PERIOD_SECONDS};
use crate::machine::load::thread_seconds;
use crate::measure::programs::Programs;
use crate::record::{Gauge, Sampling, Topology};
use crate::thresholds::GAUGE_RIGHT;
use memsat_stream::{Arrays, Isa, Job, Kernel, Stores, Team, Tuning};

/// The method is told of a cache far smaller than these arrays, so it must find all their bytes wherever they are.
const ELEMENTS: usize = 1 << 20;
const CACHE: CacheShare = CacheShare { fair_bytes: 1e6, whole_bytes: 1e6 };
const ATTEMPTS: usize = 3;

/// What timer samples find of a triad, over what it loads.
fn try_addresses(cpu: u32) -> Option<f64> {
    let (team, mut arrays) = (Team::new(&[cpu]).ok()?, Arrays::map(ELEMENTS).ok()?);
    team.fill(vec![arrays.whole(1)]);
    let thread = team.each(|_| rustix::thread::gettid().as_raw_pid() as u32)[0];
    let cpu_seconds = || team.each(|_| thread_seconds())[0];
    let job = Job { kernel: Kernel::Triad, stores: Some(Stores::Regular), tuning: Tuning::plain(Isa::available()[0]) };
    let attempt = |timer: &mut memsat_stream::Timer| {
        let (burst, started, mut passes) = (Burst::start(thread).ok()?, cpu_seconds(), 0.0);
        while cpu_seconds() - started < BURST_SAMPLES as f64 * PERIOD_SECONDS {
            timer.sample(1, 4);
            passes += 4.0;
        }
        let true_gbs = passes * 24.0 * timer.elements() as f64 / (cpu_seconds() - started) / 1e9;
        let (ticks, seconds) = burst.finish();
        let located = Programs::default().locate_all(std::process::id(), "", &ticks);
        Some(hotspots::usage(&ticks, seconds, located, CACHE).iter().map(|it| it.share * it.loaded_gbs).sum::<f64>() / true_gbs)
    };
    let ratio = team.measure(vec![arrays.whole(1)], job, |timer| {
        let mut last = None;
        (0..ATTEMPTS).filter_map(|_| attempt(timer)).inspect(|&it| last = Some(it)).find(|it| GAUGE_RIGHT.contains(it)).or(last)
    });
    ratio.ok()?
}

/// The method, and the probes that carry it out.
pub fn choose_gauge(topology: &Topology) -> (Sampling, Vec<Box<dyn Probe>>) {
    let witness = Box::new(WitnessProbe::new(topology));
    let refusal = Burst::start(0).err().map(|error| error.raw_os_error().unwrap_or(0));
    if refusal.is_none() {
        let self_check = topology.allowed.first().and_then(try_addresses);
        let sampling = Sampling { method: Some(Gauge::Addresses), self_check, ..Sampling::default() };
        return (sampling, vec![witness, Box::new(HotspotProbe::new(topology))]);
    }
    match TouchedProbe::checked() {
        Some((probe, ratio)) => {
            let sampling = Sampling { method: Some(Gauge::Pages), refusal, self_check: Some(ratio), ..Sampling::default() };
            (sampling, vec![witness, Box::new(probe)])
        }
        None => (Sampling { refusal, ..Sampling::default() }, Vec::new()),
    }
}
