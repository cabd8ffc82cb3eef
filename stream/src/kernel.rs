//! The kernel table: what each kernel computes and how many bytes that moves.

use crate::Tuning;

/// The scalar `s` of the formulas. Whole numbers keep every result exact.
pub(crate) const SCALAR: f64 = 3.0;
/// Doubles in a Jacobi row: three rows take 12 KiB, which leaves room in any L1 cache for the lines that are prefetched.
pub(crate) const ROW: usize = 504;

/// A loop over arrays of doubles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kernel {
    /// `c = a`
    Copy,
    /// `c = s * a`
    Scale,
    /// `c = a + b`
    Add,
    /// `c = a + s * b`
    Triad,
    /// `sum += a`
    Load,
    /// `a = s`
    Store,
    /// `a += s`
    Update,
    /// `c += s * a`
    Axpy,
    /// `c = (north + south + east + west) / 4` on a grid whose rows join end to end.
    Jacobi2d,
}

/// How results are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stores {
    /// Through the cache, which first reads the line (write-allocate).
    Regular,
    /// Past the cache.
    Nontemporal,
}

/// Bytes that the memory controller should see for each element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Traffic {
    /// Reads that the code names.
    pub read: u32,
    /// Reads that regular stores add, unless the CPU avoids them.
    pub write_allocate: u32,
    /// Writes.
    pub write: u32,
}

struct Row {
    name: &'static str,
    inputs: usize,
    output: Output,
}

#[derive(Clone, Copy, PartialEq)]
enum Output {
    None,
    Fresh,
    InPlace,
}

impl Kernel {
    /// Every kernel, STREAM's four first.
    pub const ALL: &[Kernel] = &[
        Self::Copy,
        Self::Scale,
        Self::Add,
        Self::Triad,
        Self::Load,
        Self::Store,
        Self::Update,
        Self::Axpy,
        Self::Jacobi2d,
    ];

    const fn row(self) -> Row {
        let (name, inputs, output) = match self {
            Self::Copy => ("copy", 1, Output::Fresh),
            Self::Scale => ("scale", 1, Output::Fresh),
            Self::Add => ("add", 2, Output::Fresh),
            Self::Triad => ("triad", 2, Output::Fresh),
            Self::Load => ("load", 1, Output::None),
            Self::Store => ("store", 0, Output::Fresh),
            Self::Update => ("update", 0, Output::InPlace),
            Self::Axpy => ("axpy", 1, Output::InPlace),
            Self::Jacobi2d => ("jacobi2d", 1, Output::Fresh),
        };
        Row { name, inputs, output }
    }

    /// The name used on the command line and in records.
    pub const fn name(self) -> &'static str {
        self.row().name
    }

    /// The kinds of store that it can run with. Writing past the cache a line just read into it gains nothing.
    pub fn store_kinds(self) -> &'static [Option<Stores>] {
        match self.row().output {
            Output::None => &[None],
            Output::InPlace => &[Some(Stores::Regular)],
            Output::Fresh => &[Some(Stores::Regular), Some(Stores::Nontemporal)],
        }
    }

    /// How many of the three arrays one pass goes over. One-array kernels visit all three in turn, because a
    /// cache with adaptive replacement would serve up to a quarter of a single one.
    pub fn arrays_touched(self) -> usize {
        if self.operands() == 1 { 3 } else { self.operands() }
    }

    pub(crate) const fn inputs(self) -> usize {
        self.row().inputs
    }

    pub(crate) fn operands(self) -> usize {
        self.inputs() + usize::from(self.row().output != Output::None)
    }

    /// Elements at each end of the arrays that are read but not updated.
    pub(crate) const fn halo(self) -> usize {
        if matches!(self, Self::Jacobi2d) { ROW } else { 0 }
    }
}

/// A kernel and the way to run it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Job {
    /// The loop.
    pub kernel: Kernel,
    /// One of [`Kernel::store_kinds`].
    pub stores: Option<Stores>,
    /// The code variant.
    pub tuning: Tuning,
}

impl Job {
    /// Memory traffic for each element. STREAM counts `read + write`.
    pub fn traffic(&self) -> Traffic {
        let Row { inputs, output, .. } = self.kernel.row();
        Traffic {
            read: 8 * (inputs as u32 + u32::from(output == Output::InPlace)),
            write_allocate: 8 * u32::from(output == Output::Fresh && !self.bypasses_cache()),
            write: 8 * u32::from(output != Output::None),
        }
    }

    pub(crate) fn bypasses_cache(&self) -> bool {
        self.stores == Some(Stores::Nontemporal) && self.tuning.isa.has_nontemporal_stores()
    }
}
