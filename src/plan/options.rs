//! What the user asked to have measured.

use crate::record::{self, Domain, FillOrder, Level};
use memsat_stream::{Kernel, Stores};

/// The kernels of a reference, STREAM's own four first.
pub const STREAM_KERNELS: &[Kernel] = &[
    Kernel::Copy,
    Kernel::Scale,
    Kernel::Add,
    Kernel::Triad,
    Kernel::Load,
    Kernel::Store,
    Kernel::Update,
    Kernel::Axpy,
];

/// Those that span the mixes of reads and writes, which is all that ceilings and the self-check need.
pub const KEY_KERNELS: &[Kernel] = &[Kernel::Copy, Kernel::Triad, Kernel::Load, Kernel::Update];

/// Beside the scan's triad, these give a ceiling for each mix. Copy and the other stores only show what write-allocate costs.
pub const CEILING_LOOPS: [Loop; 4] = [
    Loop::TRIAD,
    Loop::LOAD,
    Loop { kernel: Kernel::Update, stores: Some(Stores::Regular) },
    Loop { kernel: Kernel::Axpy, stores: Some(Stores::Regular) },
];

pub const JACOBI: Loop = Loop { kernel: Kernel::Jacobi2d, stores: Some(Stores::Regular) };

/// A kernel with its kind of store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Loop {
    pub kernel: Kernel,
    pub stores: Option<Stores>,
}

impl Loop {
    pub const LOAD: Self = Self { kernel: Kernel::Load, stores: None };
    /// As users' own code would run it.
    pub const TRIAD: Self = Self { kernel: Kernel::Triad, stores: Some(Stores::Regular) };
}

/// Every kind of store of these kernels.
pub fn loops(kernels: &[Kernel]) -> Vec<Loop> {
    kernels.iter().flat_map(|&kernel| kernel.store_kinds().iter().map(move |&stores| Loop { kernel, stores })).collect()
}

impl From<Stores> for record::Stores {
    fn from(stores: Stores) -> Self {
        if stores == Stores::Regular { Self::Regular } else { Self::Nontemporal }
    }
}

/// Which references to measure.
#[derive(Clone, Debug, Default)]
pub enum Coverage {
    /// Every domain, with every kernel.
    #[default]
    Everything,
    /// Every domain, with these kernels.
    Kernels(Vec<Loop>),
    /// Each socket, with these kernels.
    Sockets(Vec<Loop>),
    /// The whole node alone, with these kernels.
    Node(Vec<Loop>),
    /// What the sweeps and the self-check need.
    ForSweeps,
}

#[derive(Clone, Copy, Debug)]
pub struct SweepRequest {
    pub kernel: Loop,
    pub level: Level,
}

/// How much time a run spends on repeats.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Depth {
    #[default]
    Full,
    Quick,
    /// Someone waits for a check's report: plain loops, and few samples of each.
    Brief,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub depth: Depth,
    /// Of each array in each NUMA domain.
    pub array_bytes: Option<u64>,
    /// The only thread count to measure at.
    pub threads: Option<usize>,
    /// The CPUs in the user's own order, in place of a placement.
    pub order: Option<Vec<u32>>,
    pub placement: FillOrder,
    pub coverage: Coverage,
    pub sweeps: Vec<SweepRequest>,
    pub sweep_counts: Option<Vec<usize>>,
    pub sweep_domain: Option<Domain>,
    /// Sweep identical domains too.
    pub all_domains: bool,
    /// Add the size curve, the roofs, latency and the NUMA matrix.
    pub profile: bool,
    /// Add the matrix if some memory has no cores, since nothing else measures that.
    pub coreless_memory: bool,
}

impl Options {
    /// What `memsat run` measures on this machine; with `full`, the whole picture.
    pub fn for_run(self, topology: &record::Topology, full: bool) -> Self {
        let mut levels = vec![Level::Memory];
        for (number, level) in [(3, Level::L3), (2, Level::L2)] {
            if full && topology.cache_bytes(number, &topology.allowed) > 0 {
                levels.push(level);
            }
        }
        let sweeps = levels.into_iter().map(|level| SweepRequest { kernel: JACOBI, level }).collect();
        Self { sweeps, profile: full, ..self }
    }

    pub fn wants_matrix(&self, topology: &record::Topology) -> bool {
        self.profile || self.coreless_memory && topology.numa_nodes.iter().any(|node| node.cpus.is_empty())
    }

    /// The reference that a check measures for itself. `coreless_memory` is whether the application used any.
    pub fn for_check(coreless_memory: bool) -> Self {
        let coverage = Coverage::Kernels(loops(&[KEY_KERNELS, &[Kernel::Axpy]].concat()));
        Self { depth: Depth::Brief, coverage, coreless_memory, ..Self::default() }
    }
}
