//! The roofs for the cores in use. Each is the lesser of so many single cores and of the whole node.

use crate::record::{Domain, Peaks, Record};
use crate::stats::most;

fn on_cores(one: &Peaks, all: &Peaks, cores: usize) -> Peaks {
    // Cores that share a clock may each be faster together than the one that was timed alone.
    let between =
        |one: f64, of_all: f64| (one.max(of_all / all.cores.max(1) as f64) * cores as f64).min(of_all.max(one));
    let gflops = |value: fn(&Peaks) -> f64| between(value(one), value(all));
    Peaks {
        cores,
        peak_gflops: gflops(|it| it.peak_gflops),
        peak_single_gflops: gflops(|it| it.peak_single_gflops),
        scalar_gflops: gflops(|it| it.scalar_gflops),
        scalar_single_gflops: gflops(|it| it.scalar_single_gflops),
        cache_gbs: one.cache_gbs.iter().zip(&all.cache_gbs).map(|(&one, &all)| between(one, all)).collect(),
    }
}

/// The most that any kernel loaded. One core was timed only on triad, so it may load all of that one's traffic.
fn memory_gbs(record: &Record, cores: usize) -> Option<f64> {
    let node = record.fit_reference(Domain::Node)?;
    let of_node = most(node.kernels.iter().map(|it| it.model_gbs * it.timing.element_bytes.read_share()))?;
    let check = record.check.as_ref();
    let scanned = record.stream.iter().flat_map(|it| &it.scan).filter(|it| it.cores == 1).map(|it| it.model_gbs);
    let probed = check.and_then(|check| check.sampling.as_ref()?.contention_alone_gbs);
    let of_core = most(scanned.chain(probed).chain([of_node / node.threads.max(1) as f64]))?;
    // Its threads may occupy only some of the node's domains.
    let of_path = check.and_then(|check| check.estimate.as_ref()?.ceiling_gbs).filter(|_| cores < node.threads);
    Some((of_core * cores as f64).min(of_path.map_or(of_node, |gbs| gbs.min(of_node))))
}

pub fn conclude(record: &mut Record) {
    let Some(mut roofs) = record.roofs.take() else { return };
    if let Some((one, all)) = roofs.measured.first().zip(roofs.measured.last()) {
        let of_application = record.check.as_ref().and_then(|check| Some(check.estimate.as_ref()?.cores));
        let cores = of_application.unwrap_or(all.cores).clamp(1, all.cores.max(1));
        roofs.in_use = on_cores(one, all, cores);
        roofs.memory_gbs = memory_gbs(record, cores);
    }
    record.roofs = Some(roofs);
}
