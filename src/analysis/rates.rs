//! From raw timings to rates. This is arithmetic, done once, when a step's result enters the record.

use super::load::{disturbs, is_spoilt};
use crate::record::{Counted, KernelResult, Point, SocketTraffic, Stores, Timing};
use crate::stats::{least, mean, median, spread};

/// The seconds for one pass in each sample of the quiet visits, or of all if none was quiet.
pub fn samples(timing: &Timing) -> Vec<f64> {
    if timing.visits.is_empty() || is_spoilt(timing) {
        return timing.seconds.clone();
    }
    let (mut all, mut kept) = (timing.seconds.iter().copied(), Vec::new());
    for visit in &timing.visits {
        let own: Vec<f64> = all.by_ref().take(visit.samples).collect();
        if !disturbs(&visit.load) {
            kept.extend(own);
        }
    }
    kept
}

/// The counters' windows of the same visits.
pub fn windows(timing: &Timing) -> impl Iterator<Item = &Counted> {
    let takes_all = is_spoilt(timing);
    let is_kept = move |index: usize| takes_all || timing.visits.get(index).is_none_or(|visit| !disturbs(&visit.load));
    timing.counted.iter().enumerate().filter(move |(index, _)| is_kept(*index)).map(|(_, window)| window)
}

/// Elements per nanosecond, so that times bytes per element it is GB/s.
fn element_rate(timing: &Timing, seconds: Option<f64>) -> f64 {
    seconds.map_or(0.0, |seconds| timing.elements as f64 / seconds / 1e9)
}

fn typical_rate(timing: &Timing) -> f64 {
    element_rate(timing, median(samples(timing)))
}

/// In STREAM's counting, from the median sample.
pub fn named_gbs(timing: &Timing) -> f64 {
    typical_rate(timing) * timing.element_bytes.named()
}

/// In STREAM's counting, from the shortest sample.
pub fn best_gbs(timing: &Timing) -> f64 {
    element_rate(timing, least(samples(timing))) * timing.element_bytes.named()
}

/// In STREAM's counting, from the median sample of the best visit. That is steadier than the shortest sample.
pub fn best_round_gbs(timing: &Timing) -> Option<f64> {
    let mut all = timing.seconds.iter().copied();
    let seconds = least(timing.visits.iter().filter_map(|visit| median(all.by_ref().take(visit.samples))))?;
    Some(element_rate(timing, Some(seconds)) * timing.element_bytes.named())
}

/// The relative standard error of the median sample, roughly.
pub fn error(timing: &Timing) -> Option<f64> {
    let samples = samples(timing);
    Some(spread(&samples)? / (samples.len() as f64).sqrt())
}

/// One part of the counted traffic, summed over `sockets`: the median of the windows that have it.
pub fn counted(timing: &Timing, sockets: &[u32], part: fn(&SocketTraffic) -> Option<f64>) -> Option<f64> {
    let of = |window: &Counted, id: u32| window.sockets.iter().find(|traffic| traffic.socket == id).and_then(part);
    median(windows(timing).filter_map(|window| sockets.iter().map(|&id| of(window, id)).sum::<Option<f64>>()))
}

pub fn kernel_result(name: &str, stores: Option<Stores>, timing: Timing, sockets: &[u32]) -> KernelResult {
    let seconds = samples(&timing);
    KernelResult {
        name: name.into(),
        stores,
        best_gbs: best_gbs(&timing),
        mean_gbs: element_rate(&timing, mean(seconds.iter().copied())) * timing.element_bytes.named(),
        model_gbs: typical_rate(&timing) * timing.element_bytes.traffic(),
        measured_gbs: counted(&timing, sockets, |traffic| traffic.total_gbs),
        spread: spread(&seconds),
        timing,
    }
}

/// Fills in the rates of points that have their threads and timing.
pub fn complete_points(points: &mut [Point], is_stencil: bool, sockets: &[u32]) {
    points.sort_by_key(|point| point.threads);
    let single = points.first().filter(|point| point.threads == 1).map(|point| typical_rate(&point.timing));
    for point in points {
        let rate = typical_rate(&point.timing);
        point.speedup = single.map(|single| rate / single);
        point.efficiency = point.speedup.map(|speedup| speedup / point.cores as f64);
        point.mlups = is_stencil.then_some(rate * 1e3);
        point.model_gbs = rate * point.timing.element_bytes.traffic();
        point.measured_gbs = counted(&point.timing, sockets, |traffic| traffic.total_gbs);
        point.spread = spread(&samples(&point.timing));
    }
}
