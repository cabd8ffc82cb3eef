//! The brief test of a saved reference: one of its timings, taken again with the same code.

use super::options::Options;
use super::sizing::{self, BufferPlan, Extent};
use super::step::Workload;
use super::{Effort, Loop, tuning};
use crate::machine::memory::Room;
use crate::record::{CpuSet, Domain, Flaw, Machine, Record, Reference, Stores, Timing};
use memsat_stream::Kernel;

pub struct RetestPlan {
    pub buffers: Vec<BufferPlan>,
    pub workload: Workload,
    /// What the reference got from it.
    pub earlier: Timing,
}

/// The reference's triad on its whole team, if all of those CPUs may be used.
fn of_team(reference: &Reference, allowed: &CpuSet) -> Option<(Vec<u32>, Timing)> {
    let triad = reference.kernels.iter().find(|it| it.name == "triad" && it.stores == Some(Stores::Regular))?;
    let is_usable = reference.cpus.is_within(allowed) && !triad.timing.seconds.is_empty();
    is_usable.then(|| (reference.cpus.iter().collect(), triad.timing.clone()))
}

/// Its triad on one core, for a rank that is bound to a part of the node.
fn of_one_core(reference: &Reference, cpu: u32) -> Option<(Vec<u32>, Timing)> {
    let point = reference.scan.iter().find(|point| point.threads == 1 && !point.timing.seconds.is_empty())?;
    reference.allowed.contains(cpu).then(|| (vec![cpu], point.timing.clone()))
}

impl RetestPlan {
    pub const EFFORT: Effort = Effort::new(1, 5, 0.15);
    /// A result that differs is confirmed, since a moment's noise is no change.
    pub const MOST_ROUNDS: usize = 4;

    /// `None` if the reference has nothing that can be repeated here.
    pub fn new(machine: &Machine, room: Room, reference: &Record) -> Option<Self> {
        let allowed = &machine.topology.allowed;
        // The test streams from memory, so beside a rate of the cache it would look like a change of the node.
        let node = reference.reference(Domain::Node).filter(|it| !it.flaws.contains(&Flaw::InCache))?;
        // Domains of unequal size were never timed together.
        let mut teams = [node].into_iter().chain(node.sum_of.iter().filter_map(|&part| reference.reference(part)));
        let fast_cpu = machine.topology.core_kinds.first().unwrap_or(allowed).and(allowed).first();
        let on_one_core = || reference.stream.iter().find_map(|it| of_one_core(it, fast_cpu?));
        let (cpus, earlier) = teams.find_map(|it| of_team(it, allowed)).or_else(on_one_core)?;
        let stores = if earlier.element_bytes.allocates() {
            memsat_stream::Stores::Regular
        } else {
            memsat_stream::Stores::Nontemporal
        };
        let mut job = tuning::plain(Loop { kernel: Kernel::Triad, stores: Some(stores) });
        job.tuning = tuning::named(job.kernel, &earlier.variant)?;
        let buffers = sizing::buffers(machine, room, &Options::default()).ok()?;
        // Arrays that had to be made smaller would be served by the cache.
        buffers.concern.is_none().then_some(Self {
            buffers: buffers.plans,
            workload: Workload { job, cpus, extent: Extent::WHOLE },
            earlier,
        })
    }
}
