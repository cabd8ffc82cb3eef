//! One socket's counted traffic in one sample, against the ceiling of the path that the application occupies.

use super::footprint::Footprint;
use super::path::{MemoryPath, Mix, Paths};
use crate::analysis::load::is_other_load;
use crate::record::{Criteria, Sample, SocketSample};
use crate::thresholds::{ABOVE_CEILING, FOREIGN, IDLE_CORES, NEGLIGIBLE};

/// Why a sample may be saturated but cannot be called so.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Doubt {
    Unmeasured,
    NoReference,
    Foreign,
    LowerBound,
    /// Between the ceilings of different mixes or spreads, or in a joined sample that had a higher part.
    Range,
    /// Under the threshold, but where real codes level off.
    Near,
}

#[derive(Default)]
pub struct Assessment {
    pub path: Option<MemoryPath>,
    /// Of the ceiling.
    pub share: f64,
    /// What it could be at most.
    pub possible: f64,
    pub doubt: Option<Doubt>,
}

impl Assessment {
    /// The share that is surely the application's, on a path that is surely a limit.
    pub fn certain(&self) -> f64 {
        match self.doubt {
            None | Some(Doubt::Range | Doubt::Near) => self.share,
            Some(_) => 0.0,
        }
    }

    fn unknown(doubt: Doubt) -> Self {
        Self { possible: 1.0, doubt: Some(doubt), ..Self::default() }
    }
}

/// Where the application is, seen from one socket.
#[derive(Clone, Copy, PartialEq)]
enum Presence {
    Here,
    /// It was seen on other sockets, or may not use this one.
    Elsewhere,
    /// It was seen nowhere.
    Unseen,
}

fn presence(paths: &Paths, footprint: &Footprint, socket: u32) -> Presence {
    let topology = &paths.record.machine.topology;
    let has_threads = footprint.busy_cores(|group| group.socket == socket) >= IDLE_CORES;
    if has_threads || paths.has_memory_on(socket, footprint) {
        Presence::Here
    } else if footprint.occupied().is_empty() && topology.sockets_in(&topology.allowed).contains(&socket) {
        Presence::Unseen
    } else {
        Presence::Elsewhere
    }
}

/// Whether other processes keep enough cores busy, or the socket moved enough before the run, to matter.
fn has_foreign_traffic(paths: &Paths, footprint: &Footprint, socket: &SocketSample, total_gbs: f64) -> bool {
    let id = socket.traffic.socket;
    let own_cores = footprint.busy_cores(|group| group.socket == id);
    let idle = paths.record.counters.idle.iter().find(|idle| idle.socket == id);
    let idle_gbs = idle.and_then(|idle| idle.total_gbs).unwrap_or(0.0);
    is_other_load(socket.foreign_cores, FOREIGN, own_cores + socket.foreign_cores) || idle_gbs > FOREIGN * total_gbs
}

fn path_taken(paths: &Paths, footprint: &Footprint, socket: &SocketSample, total_gbs: f64) -> Option<MemoryPath> {
    let on = |footprint: &Footprint| paths.on_socket(socket.traffic.socket, footprint, Mix::counted(&socket.traffic));
    let path = on(footprint)?;
    // Above a link's or a domain's ceiling, the traffic must be taking a wider path.
    if total_gbs > ABOVE_CEILING * path.ceiling.high {
        return on(&Footprint { own_cores: vec![1.0; paths.groups.len()], ..footprint.clone() }).or(Some(path));
    }
    Some(path)
}

/// A look at the pages at another time convicts nothing, but they may still have been where it saw them.
fn ceiling_by_nearest_look(
    paths: &Paths,
    footprint: &Footprint,
    sample: &Sample,
    socket: &SocketSample,
) -> Option<f64> {
    let pages = footprint.pages.is_empty().then(|| paths.pages.nearest(sample)).filter(|pages| !pages.is_empty())?;
    let total_gbs = socket.traffic.total_gbs?;
    let ceiling = path_taken(paths, &Footprint { pages, ..footprint.clone() }, socket, total_gbs)?.ceiling;
    Some(ceiling.low).filter(|_| total_gbs <= ABOVE_CEILING * ceiling.high)
}

/// `index` is the socket's place in the sample.
pub fn assess(paths: &Paths, footprint: &Footprint, sample: &Sample, index: usize, criteria: &Criteria) -> Assessment {
    let Some(socket) = sample.sockets.get(index) else { return Assessment::unknown(Doubt::Unmeasured) };
    let presence = presence(paths, footprint, socket.traffic.socket);
    let unknown =
        |doubt| if presence == Presence::Elsewhere { Assessment::default() } else { Assessment::unknown(doubt) };
    let Some(total_gbs) = socket.traffic.total_gbs else { return unknown(Doubt::Unmeasured) };
    let Some(mut path) = path_taken(paths, footprint, socket, total_gbs) else { return unknown(Doubt::NoReference) };
    if let Some(low) = ceiling_by_nearest_look(paths, footprint, sample, socket) {
        path.ceiling.low = path.ceiling.low.min(low);
    }

    let could_hide_a_phase = sample.seconds > 2.0 * criteria.phase_seconds;
    let peak_gbs = if could_hide_a_phase { socket.peak_gbs.unwrap_or(total_gbs) } else { total_gbs };
    let (share, possible) = (total_gbs / path.ceiling.high, peak_gbs / path.ceiling.low);
    let is_foreign = has_foreign_traffic(paths, footprint, socket, total_gbs);
    if presence == Presence::Elsewhere && (is_foreign || possible < criteria.near_share()) {
        return Assessment { path: Some(path), ..Assessment::default() };
    }
    let doubt = if share > NEGLIGIBLE && (is_foreign || presence != Presence::Here) {
        Some(Doubt::Foreign)
    } else if share >= criteria.ceiling_share && !path.is_limit {
        Some(Doubt::LowerBound)
    } else if share > ABOVE_CEILING {
        Some(Doubt::NoReference)
    } else if share >= criteria.ceiling_share {
        None
    } else if share >= criteria.near_share() {
        Some(Doubt::Near)
    } else {
        (possible >= criteria.near_share()).then_some(Doubt::Range)
    };
    // A total that includes other load is an upper bound, but only on a path that the application is known to take.
    let possible =
        if doubt == Some(Doubt::Foreign) && presence != Presence::Here { possible.max(1.0) } else { possible };
    Assessment { path: Some(path), share, possible, doubt }
}
