//! Single channels and cores that have failed.

use crate::analysis::channels;
use crate::record::{CoreSpeed, CpuSet, Domain, Fault, Health, Package, Record, Sign, SocketChannels};
use crate::stats::{least, most, quantile};
use crate::thresholds::{CONFIRMING_ROUNDS, FAULTY_CORE};

/// Many nodes are bought with empty channels, so the CPU's own count is the last resort.
fn intended_channels(record: &Record, health: &Health, view: &SocketChannels, live: usize) -> Option<usize> {
    let of_baseline = health.baseline.iter().find(|it| it.domain == Domain::Socket(view.socket));
    let filling = record.peak.of_socket(view.socket).and_then(|peak| peak.filling.as_ref());
    // Some CPUs count half channels, or pairs.
    let of_table = filling.filter(|it| it.possible_channels == view.expected && view.expected.is_some());
    let of_twins = record.counters.channels.iter().filter_map(channels::live).map(|live| live.len()).max();
    // Makers support one channel, or an even number.
    let of_cpu = view.expected.filter(|_| live > 1 && live % 2 == 1);
    of_baseline.and_then(|it| it.live_channels).or(of_table.map(|it| it.channels).or(of_cpu).max(of_twins))
}

pub fn dead_channels(record: &Record, health: &Health) -> Vec<Fault> {
    let fault = |view: &SocketChannels| {
        let live = channels::live(view)?.len();
        let expected = intended_channels(record, health, view, live).filter(|&expected| live < expected)?;
        Some(Fault { domain: Domain::Socket(view.socket), sign: Sign::DeadChannel { live, expected } })
    };
    record.counters.channels.iter().filter_map(fault).collect()
}

/// For each socket, those whose best round is far under their kind's.
pub fn slow_cores(record: &Record, health: &Health) -> Vec<Fault> {
    let topology = &record.machine.topology;
    let best = |core: &CoreSpeed| most(core.gflops.iter().copied()).filter(|_| core.gflops.len() >= CONFIRMING_ROUNDS);
    let mut slow: Vec<(u32, f64)> = Vec::new();
    for kind in &topology.core_kinds {
        let peers = health.cores.iter().filter(|core| kind.contains(core.cpu));
        let Some(usual) = quantile(peers.clone().filter_map(best), 0.75) else { continue };
        slow.extend(peers.filter_map(|core| Some((core.cpu, best(core)? / usual))).filter(|it| it.1 < FAULTY_CORE));
    }
    let fault = |package: &Package| {
        let own = slow.iter().filter(|(cpu, _)| package.cpus.contains(*cpu));
        let sign =
            Sign::SlowCores { share: least(own.clone().map(|it| it.1))?, cpus: CpuSet::from_iter(own.map(|it| it.0)) };
        Some(Fault { domain: Domain::Socket(package.id), sign })
    };
    topology.packages.iter().filter_map(fault).collect()
}
