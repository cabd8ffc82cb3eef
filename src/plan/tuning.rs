//! Which code variants to try, and which one won. That differs from CPU to CPU.

use super::options::Loop;
use crate::record::Variant;
use crate::stats::median;
use memsat_stream::{Isa, Job, Kernel, Stores, Tuning};

/// Where two rounds take longer, their passes are long enough to tell by themselves.
const TRIAL_SECONDS: f64 = 0.6;
const MOST_PASSES: f64 = 48.0;
/// No variant is dropped for one slow pass.
const FULL_ROUNDS: usize = 2;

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

/// About what a trial takes, with its warm-up and its check.
pub fn trial_seconds(pass_seconds: f64) -> f64 {
    const USUAL_CANDIDATES: f64 = 8.0;
    ((TRIAL_SECONDS / pass_seconds).clamp(USUAL_CANDIDATES, MOST_PASSES) + 2.0) * pass_seconds
}

/// Rounds of one pass for each variant. The slower ones drop out, so that the time goes into telling the best apart.
pub struct Contest {
    /// Each variant that is still in, the fastest first, with its time in every round.
    contenders: Vec<(Tuning, Vec<f64>)>,
    passes_left: usize,
}

impl Contest {
    pub fn new(candidates: Vec<Tuning>, pass_seconds: f64) -> Self {
        let passes_left = ((TRIAL_SECONDS / pass_seconds).min(MOST_PASSES) as usize).max(candidates.len());
        Self { contenders: candidates.into_iter().map(|tuning| (tuning, Vec::new())).collect(), passes_left }
    }

    /// Those to time next, or `None` if it is decided.
    pub fn next_round(&self) -> Option<Vec<Tuning>> {
        let goes_on = (2..=self.passes_left).contains(&self.contenders.len());
        goes_on.then(|| self.contenders.iter().map(|(tuning, _)| *tuning).collect())
    }

    /// Takes the seconds of the round, in its order.
    pub fn enter(&mut self, seconds: &[f64]) {
        // Against the round's own pace, which drifts on a shared machine.
        let usual = median(seconds.iter().copied()).unwrap_or(1.0);
        self.contenders.iter_mut().zip(seconds).for_each(|((_, own), seconds)| own.push(seconds / usual));
        let score = |(_, own): &(Tuning, Vec<f64>)| median(own.iter().copied()).unwrap_or(1.0);
        self.contenders.sort_by(|a, b| score(a).total_cmp(&score(b)));
        self.passes_left -= seconds.len();
        let is_early = self.contenders[0].1.len() < FULL_ROUNDS && self.passes_left >= 2 * seconds.len();
        if !is_early {
            self.contenders.truncate(seconds.len().div_ceil(2).max(2));
        }
    }

    pub fn winner(&self) -> Tuning {
        self.contenders[0].0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_winner_is_nearly_the_best_under_noise_and_drift() {
        let all = Tuning::candidates(Kernel::Triad, Isa::available()[0]);
        let true_seconds =
            |tuning: Tuning| [1.1, 1.3, 1.2, 1.04, 1.08, 1.0, 1.15][all.iter().position(|it| *it == tuning).unwrap()];
        let loss = |seed: u64| {
            let (mut contest, mut rng) = (Contest::new(all.clone(), 0.02), fastrand::Rng::with_seed(seed));
            while let Some(round) = contest.next_round() {
                let drift = 1.0 + rng.f64();
                contest.enter(&Vec::from_iter(
                    round.into_iter().map(|it| true_seconds(it) * drift * (1.0 + 0.25 * rng.f64())),
                ));
            }
            true_seconds(contest.winner()) - 1.0
        };
        let mean_loss = (0..200).map(loss).sum::<f64>() / 200.0;
        assert!(mean_loss < 0.02, "{mean_loss}");
    }
}
