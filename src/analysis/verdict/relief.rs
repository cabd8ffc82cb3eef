//! What could be done about a saturated memory.

use super::path::{MemoryPath, Paths};
use crate::record::timeline::join_all;
use crate::record::{Advice, Check, Phase, Sample, Verdict};
use crate::thresholds::{IDLE_CORES, NEARLY_ALL, SOME_CORES};

/// The longest saturated phase, unless it is the whole run.
pub fn when_it_ran(check: &Check, phases: &[Phase]) -> Option<Advice> {
    let saturated = || phases.iter().filter(|phase| phase.verdict == Verdict::Saturated);
    let longest = saturated().max_by(|a, b| a.seconds.total_cmp(&b.seconds))?;
    let (start_seconds, end_seconds) = (longest.start_seconds, longest.start_seconds + longest.seconds);
    (longest.seconds < NEARLY_ALL * check.seconds).then(|| Advice::LookAtPhase {
        start_seconds,
        end_seconds,
        phases: saturated().count(),
    })
}

pub fn fewer_cores(path: &MemoryPath, busy_cores: f64) -> Option<Advice> {
    let (enough, busy) = (path.knee_cores?, busy_cores.round() as usize);
    (enough < busy).then(|| Advice::UseFewerCores { path: path.name.clone(), enough, busy })
}

/// The sockets on which nothing ran during these samples.
pub fn idle_sockets(paths: &Paths, samples: &[Sample]) -> Option<Advice> {
    let (footprint, whole) = (paths.footprint(samples), join_all(samples)?);
    let unshared = whole.sockets.iter().filter(|it| it.foreign_cores < SOME_CORES).map(|it| it.traffic.socket);
    let is_idle = |&socket: &u32| {
        footprint.busy_cores(|group| group.socket == socket) < IDLE_CORES && !paths.has_memory_on(socket, &footprint)
    };
    let sockets: Vec<u32> = unshared.filter(is_idle).collect();
    (!sockets.is_empty() && !footprint.occupied().is_empty()).then_some(Advice::UseIdleSockets(sockets))
}
