//! One socket's counted traffic in one sample, against the ceiling of the path that the application occupies.

use super::path::{MemoryPath, Paths};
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
            None | Some(Doubt::Range) => self.share,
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

fn presence(paths: &Paths, sample: &Sample, socket: u32) -> Presence {
    let topology = &paths.record.machine.topology;
    let occupied = paths.occupied(&sample.own_cores);
    let has_threads = paths.busy_cores(&sample.own_cores, |group| group.socket == socket) >= IDLE_CORES;
    if has_threads || !paths.domains(socket, &occupied).is_empty() {
        Presence::Here
    } else if occupied.is_empty() && topology.sockets_in(&topology.allowed).contains(&socket) {
        Presence::Unseen
    } else {
        Presence::Elsewhere
    }
}

/// Whether other processes keep enough cores busy, or the socket moved enough before the run, to matter.
fn has_foreign_traffic(paths: &Paths, sample: &Sample, socket: &SocketSample, total_gbs: f64) -> bool {
    let id = socket.traffic.socket;
    let own_cores = paths.busy_cores(&sample.own_cores, |group| group.socket == id);
    let idle = paths.record.counters.idle.iter().find(|idle| idle.socket == id);
    let idle_gbs = idle.and_then(|idle| idle.total_gbs).unwrap_or(0.0);
    is_other_load(socket.foreign_cores, FOREIGN, own_cores + socket.foreign_cores) || idle_gbs > FOREIGN * total_gbs
}

fn path_taken(paths: &Paths, sample: &Sample, socket: &SocketSample, total_gbs: f64) -> Option<MemoryPath> {
    let on = |own_cores: &[f64]| paths.on_socket(socket.traffic.socket, own_cores, true, socket.traffic.read_share());
    let path = on(&sample.own_cores)?;
    // Above a link's or a domain's ceiling, the traffic must be taking a wider path.
    if total_gbs > ABOVE_CEILING * path.ceiling.high {
        return on(&vec![1.0; paths.groups.len()]).or(Some(path));
    }
    Some(path)
}

/// `index` is the socket's place in the sample.
pub fn assess(paths: &Paths, sample: &Sample, index: usize, criteria: &Criteria) -> Assessment {
    let Some(socket) = sample.sockets.get(index) else { return Assessment::unknown(Doubt::Unmeasured) };
    let presence = presence(paths, sample, socket.traffic.socket);
    let unknown =
        |doubt| if presence == Presence::Elsewhere { Assessment::default() } else { Assessment::unknown(doubt) };
    let Some(total_gbs) = socket.traffic.total_gbs else { return unknown(Doubt::Unmeasured) };
    let Some(path) = path_taken(paths, sample, socket, total_gbs) else { return unknown(Doubt::NoReference) };

    let could_hide_a_phase = sample.seconds > 2.0 * criteria.phase_seconds;
    let peak_gbs = if could_hide_a_phase { socket.peak_gbs.unwrap_or(total_gbs) } else { total_gbs };
    let (share, possible) = (total_gbs / path.ceiling.high, peak_gbs / path.ceiling.low);
    let is_foreign = has_foreign_traffic(paths, sample, socket, total_gbs);
    if presence == Presence::Elsewhere && (is_foreign || possible < criteria.ceiling_share) {
        return Assessment { path: Some(path), ..Assessment::default() };
    }
    let doubt = if share > NEGLIGIBLE && (is_foreign || presence != Presence::Here) {
        Some(Doubt::Foreign)
    } else if share >= criteria.ceiling_share && !path.is_limit {
        Some(Doubt::LowerBound)
    } else if share > ABOVE_CEILING {
        Some(Doubt::NoReference)
    } else if share < criteria.ceiling_share && possible >= criteria.ceiling_share {
        Some(Doubt::Range)
    } else {
        None
    };
    // A total that includes other load is an upper bound, but only on a path that the application is known to take.
    let possible =
        if doubt == Some(Doubt::Foreign) && presence != Presence::Here { possible.max(1.0) } else { possible };
    Assessment { path: Some(path), share, possible, doubt }
}
