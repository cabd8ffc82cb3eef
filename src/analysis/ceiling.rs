//! The traffic that a reference reached with a given mix of reads and writes.

use super::rates::counted;
use crate::record::{Ceiling, Domain, ElementBytes, Peak, Point, Record, Reference, SocketTraffic, Timing};
use crate::stats::{least, most};
use crate::thresholds::{ABOVE_CEILING, ABOVE_PEAK, FASTEST_SOCKET_GBS, SAME_MIX};

/// One kernel at one thread count.
#[derive(Clone, Copy)]
struct Timed<'a> {
    timing: &'a Timing,
    model_gbs: f64,
    measured_gbs: Option<f64>,
}

impl Timed<'_> {
    fn allocates(&self) -> bool {
        self.timing.element_bytes.allocates()
    }
}

struct Mix {
    read_share: f64,
    gbs: f64,
}

fn rates(reference: &Reference) -> impl Iterator<Item = Timed<'_>> {
    let kernels = reference.kernels.iter();
    let kernels =
        kernels.map(|it| Timed { timing: &it.timing, model_gbs: it.model_gbs, measured_gbs: it.measured_gbs });
    // Only the scan's peaks: on few cores it may be counted at another mix, which it would then understate.
    let peak = |rate: fn(&Point) -> f64| reference.scan.iter().max_by(|a, b| rate(a).total_cmp(&rate(b)));
    let scan = [peak(|it| it.model_gbs), peak(|it| it.measured_gbs.unwrap_or(it.model_gbs))].into_iter().flatten();
    kernels.chain(scan.map(|it| Timed { timing: &it.timing, model_gbs: it.model_gbs, measured_gbs: it.measured_gbs }))
}

/// The modelled share where the counters have no split.
pub fn counted_read_share(timing: &Timing, sockets: &[u32]) -> f64 {
    match (counted(timing, sockets, |it| it.read_gbs), counted(timing, sockets, |it| it.total_gbs)) {
        (Some(read), Some(total)) if total > 0.0 => read / total,
        _ => timing.element_bytes.read_share(),
    }
}

/// Each mix with the highest rate of its kernels, by their share of reads.
fn knots(mut mixes: Vec<Mix>) -> Vec<Mix> {
    mixes.sort_by(|a, b| b.gbs.total_cmp(&a.gbs));
    let mut knots: Vec<Mix> = Vec::new();
    for mix in mixes.into_iter().filter(|mix| mix.gbs > 0.0) {
        if knots.iter().all(|knot| (knot.read_share - mix.read_share).abs() > SAME_MIX) {
            knots.push(mix);
        }
    }
    knots.sort_by(|a, b| a.read_share.total_cmp(&b.read_share));
    knots
}

/// On the line between the two knots around `read_share`.
fn interpolate(knots: &[Mix], read_share: f64) -> Option<f64> {
    let (below, above) = knots.split_at(knots.partition_point(|knot| knot.read_share <= read_share));
    match (below.last(), above.first()) {
        (Some(a), Some(b)) => {
            Some(a.gbs + (b.gbs - a.gbs) * (read_share - a.read_share) / (b.read_share - a.read_share))
        }
        (a, b) => a.or(b).map(|knot| knot.gbs),
    }
}

/// The ceiling for a share of reads, or the range over all mixes that read at least as much as they write.
pub fn for_mix(reference: &Reference, sockets: &[u32], use_counts: bool, read_share: Option<f64>) -> Option<Ceiling> {
    if reference.imported {
        let triad = reference.best("triad")?;
        if triad.stores.is_some() {
            // MLC's rates are the memory's own, and other mixes lie between its triad and its reads.
            let rates = reference.kernels.iter().map(|kernel| kernel.best_gbs);
            return Some(Ceiling { low: least(rates.clone())?, high: most(rates)? });
        }
        // STREAM counts 24 bytes for each element of triad, where the memory moved 24 or 32.
        return Some(Ceiling { low: triad.best_gbs, high: triad.best_gbs * 32.0 / 24.0 });
    }
    // Some CPUs skip the write-allocate read, so a model that includes it may not exceed what is certain.
    let certain = most(rates(reference).filter(|rate| !rate.allocates()).map(|rate| rate.model_gbs));
    let mix = |rate: Timed| {
        if use_counts {
            return Some(Mix { read_share: counted_read_share(rate.timing, sockets), gbs: rate.measured_gbs? });
        }
        let gbs = rate.model_gbs.min(certain.unwrap_or(rate.model_gbs));
        Some(Mix { read_share: rate.timing.element_bytes.read_share(), gbs })
    };
    let knots = knots(rates(reference).filter_map(mix).collect());
    let shares = read_share.map_or(vec![0.5, 2.0 / 3.0, 0.75, 1.0], |share| vec![share]);
    let ceilings = shares.into_iter().filter_map(|share| interpolate(&knots, share));
    Some(Ceiling { low: least(ceilings.clone())?, high: most(ceilings)? })
}

/// The modelled ceiling for one of our own kernels, from those that the model treats the same way.
pub fn modelled_alike(reference: &Reference, bytes: ElementBytes) -> Option<f64> {
    let alike = rates(reference).filter(|rate| rate.allocates() == bytes.allocates());
    let mix = |rate: Timed| Mix { read_share: rate.timing.element_bytes.read_share(), gbs: rate.model_gbs };
    interpolate(&knots(alike.map(mix).collect()), bytes.read_share())
}

/// A socket's counted traffic over its reference, if that is fit: the counted one if there is one, else the modelled.
pub fn share_of_socket(record: &Record, traffic: &SocketTraffic) -> Option<f64> {
    let reference = record.fit_reference(Domain::Socket(traffic.socket))?;
    let of = |counted| for_mix(reference, &[traffic.socket], counted, traffic.read_share());
    Some(traffic.total_gbs? / of(true).or(of(false))?.high)
}

/// Whether a socket's counts are more than its memory could move.
pub fn is_impossible(traffic: &SocketTraffic, reference_share: Option<f64>, peak: &Peak) -> bool {
    let most_gbs = peak.of_socket(traffic.socket).map_or(FASTEST_SOCKET_GBS, |socket| ABOVE_PEAK * socket.peak_gbs);
    traffic.total_gbs > Some(most_gbs) || reference_share > Some(ABOVE_CEILING)
}
