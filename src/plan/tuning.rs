//! Which code variants to try, and which one won. That differs from CPU to CPU.

use super::options::Loop;
use crate::record::Variant;
use crate::stats::median;
use memsat_stream::{Isa, Job, Kernel, Stores, Tuning};

const MOST_ROUNDS: usize = 3;
/// Where one round takes longer, its passes are long enough to tell by themselves.
const TRIAL_SECONDS: f64 = 0.6;
/// What a variant must gain over the plain loop to be believed.
const MARGIN: f64 = 1.01;

/// The widest instruction set, with no tricks. Without non-temporal stores, the job is a regular one.
pub fn plain(Loop { kernel, stores }: Loop) -> Job {
    let isa = Isa::available()[0];
    let stores = stores.map(|stores| if isa.has_nontemporal_stores() { stores } else { Stores::Regular });
    Job { kernel, stores, tuning: Tuning::plain(isa) }
}

/// As a record names it.
pub fn variant(tuning: Tuning) -> Variant {
    Variant {
        isa: tuning.isa().name().into(),
        streams: tuning.streams(),
        prefetch_bytes: tuning.prefetch_bytes(),
        band_rows: tuning.band_rows(),
    }
}

/// The kernel with the same streams of loads and stores, whose trial stands for this one.
pub fn stand_in(kernel: Kernel) -> Option<Kernel> {
    match kernel {
        Kernel::Copy | Kernel::Scale => Some(Kernel::Copy),
        Kernel::Add | Kernel::Triad => Some(Kernel::Triad),
        Kernel::Update | Kernel::Axpy => Some(Kernel::Update),
        Kernel::Load | Kernel::Jacobi2d => Some(kernel),
        _ => None,
    }
}

/// The plain one first.
pub fn candidates(job: &Job) -> Vec<Tuning> {
    let mut candidates = Tuning::candidates(job.kernel, job.tuning.isa());
    // Full-width vectors lower the clock of some CPUs and gain nothing on others.
    candidates.extend(Isa::available().get(1).filter(|isa| isa.name() == "avx2").map(|&isa| Tuning::plain(isa)));
    candidates
}

/// How often to go round the candidates, if once takes this long.
pub fn rounds(round_seconds: f64) -> usize {
    ((TRIAL_SECONDS / round_seconds) as usize).clamp(1, MOST_ROUNDS)
}

/// About what a trial takes, with its warm-up and its check.
pub fn trial_seconds(pass_seconds: f64) -> f64 {
    let round = 8.0 * pass_seconds;
    rounds(round) as f64 * round + 2.0 * pass_seconds
}

/// The index of the fastest. Each round holds every candidate's seconds.
pub fn winner(rounds: &[Vec<f64>]) -> usize {
    let gain = |index: usize| median(rounds.iter().map(|seconds| seconds[0] / seconds[index])).unwrap_or(0.0);
    let best = (1..rounds.first().map_or(0, Vec::len)).max_by(|&a, &b| gain(a).total_cmp(&gain(b)));
    best.filter(|&index| gain(index) > MARGIN).unwrap_or(0)
}
