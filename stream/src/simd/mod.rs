//! The kernels for each instruction set, behind safe functions. All SIMD `unsafe` is in this module.

#[cfg(target_arch = "aarch64")]
mod arm;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub(crate) mod evict;
mod loops;
mod portable;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86;

use crate::kernel::ROW;
use crate::{Job, Kernel};
use loops::{Lanes, Task};

/// An instruction set. Only [`Isa::available`] hands them out, so holding one proves that this CPU runs it.
#[derive(Clone, Copy, Debug)]
pub struct Isa {
    name: &'static str,
    nontemporal: bool,
    entry: unsafe fn(Task) -> f64,
}

impl PartialEq for Isa {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Isa {}

impl Isa {
    /// What this CPU supports, widest first; the last is always `portable`.
    pub fn available() -> Vec<Isa> {
        let mut found = Vec::new();
        #[cfg(target_arch = "x86_64")]
        found.extend(x86::detect());
        #[cfg(target_arch = "aarch64")]
        found.push(arm::NEON);
        found.push(portable::PORTABLE);
        found
    }

    /// `avx512`, `avx2`, `sse2`, `neon` or `portable`.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Whether it can write past the cache.
    pub fn has_nontemporal_stores(self) -> bool {
        self.nontemporal
    }
}

/// A code variant. All variants of a kernel move the same bytes and give the same result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tuning {
    pub(crate) isa: Isa,
    streams: usize,
    prefetch_bytes: usize,
    banded: bool,
}

impl Tuning {
    /// One stream for each array and no software prefetch.
    pub fn plain(isa: Isa) -> Self {
        Self { isa, streams: 1, prefetch_bytes: 0, banded: false }
    }

    /// The variants worth a trial on data in memory, the plain one of the widest instruction set first.
    pub fn for_trial(kernel: Kernel) -> Vec<Self> {
        let available = Isa::available();
        // Full-width vectors lower the clock of some CPUs, and each of a stencil's shifted loads then spans two lines.
        let narrower = available.get(1).filter(|isa| isa.name == "avx2");
        let of_narrower = |&isa: &Isa| [(1, 0), (1, 8192), (2, 4096), (2, 8192)].map(|it| Self::streamed(isa, it));
        Self::candidates(kernel, available[0]).into_iter().chain(narrower.into_iter().flat_map(of_narrower)).collect()
    }

    fn streamed(isa: Isa, (streams, prefetch_bytes): (usize, usize)) -> Self {
        Self { isa, streams, prefetch_bytes, banded: false }
    }

    /// One instruction set's variants, the plain one first.
    ///
    /// Four streams with a short prefetch win on Skylake, and one or two with a long prefetch on Zen 5. Nothing is
    /// gained by eight streams, by going backwards, by prefetching whole pages, in two stages or for the TLB alone, by
    /// loading a block before storing it, or by `rep movsb`; `clzero` would be faster only by sending no data.
    pub fn candidates(kernel: Kernel, isa: Isa) -> Vec<Self> {
        let near = [(1, 0), (2, 0), (4, 0), (4, 512), (2, 1024), (3, 1024), (1, 2048)];
        let far = [(1, 4096), (2, 4096), (1, 8192), (2, 8192), (1, 16_384)];
        let streamed = near.into_iter().chain(far).map(|it| Self::streamed(isa, it));
        let banded = [512, 2048, 8 * loops::BAND * ROW].map(|prefetch_bytes| Self {
            prefetch_bytes,
            banded: true,
            ..Self::plain(isa)
        });
        streamed.chain(banded.into_iter().filter(|_| kernel == Kernel::Jacobi2d)).collect()
    }

    fn is_plain(self) -> bool {
        self.streams == 1 && self.prefetch_bytes == 0
    }

    /// The instruction set.
    pub fn isa(self) -> Isa {
        self.isa
    }

    /// How many stretches of its slice a thread works through side by side.
    pub fn streams(self) -> usize {
        self.streams
    }

    /// How many adjacent rows of the stencil are updated together, if several are.
    pub fn band_rows(self) -> Option<usize> {
        self.banded.then_some(loops::BAND)
    }

    /// How far ahead inputs are prefetched by software; 0 leaves it to the hardware.
    pub fn prefetch_bytes(self) -> usize {
        self.prefetch_bytes
    }
}

/// Runs a writing kernel over `out`. An input that the kernel reads is as long as `out` plus a halo at each end.
pub(crate) fn apply(job: &Job, out: &mut [f64], inputs: &[&[f64]]) {
    let halo = job.kernel.halo();
    assert!(inputs.len() == job.kernel.inputs() && inputs.iter().all(|input| input.len() == out.len() + 2 * halo));
    let input = |index: usize| inputs.get(index).map_or(std::ptr::null(), |input| input.as_ptr().wrapping_add(halo));
    let operands = loops::Operands { out: out.as_mut_ptr(), x: input(0), y: input(1), len: out.len() };
    // SAFETY: the lengths were checked above, and an `Isa` exists only where the CPU supports it.
    unsafe { (job.tuning.isa.entry)(Task::Apply(job, operands)) };
}

/// The load kernel.
pub(crate) fn sum(tuning: &Tuning, values: &[f64]) -> f64 {
    // SAFETY: an `Isa` exists only where the CPU supports it.
    unsafe { (tuning.isa.entry)(Task::Sum(tuning, values)) }
}

/// Multiplies and adds in registers, and returns the number of operations done.
pub(crate) fn arithmetic(isa: Isa, rounds: usize) -> f64 {
    // SAFETY: an `Isa` exists only where the CPU supports it.
    unsafe { (isa.entry)(Task::Arithmetic(rounds)) }
}
