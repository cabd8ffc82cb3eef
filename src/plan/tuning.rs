//! Which code variants to try, and which one won. That differs from CPU to CPU.

use super::options::Loop;
use crate::record::Variant;
use crate::stats::median;
use memsat_stream::{Isa, Job, Kernel, Stores, Tuning};

/// The passes of a trial take about this long, unless so many are done sooner.
const TRIAL_SECONDS: f64 = 0.5;
const MOST_PASSES: f64 = 40.0;
/// What a thread does of each array in one turn, if it has enough: starting up then costs a variant under 1%.
const SLICE_BYTES: u64 = 4 << 20;
/// How many variants take part in the second half of a trial.
const FINALISTS: usize = 5;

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

/// The variant that a record names, if this CPU has it.
pub fn named(kernel: Kernel, name: &Variant) -> Option<Tuning> {
    Tuning::for_trial(kernel).into_iter().find(|&it| variant(it) == *name)
}

fn trial_passes(pass_seconds: f64) -> usize {
    (TRIAL_SECONDS / pass_seconds).clamp(1.0, MOST_PASSES) as usize
}

/// About what a trial takes, with its warm-up and its check.
pub fn trial_seconds(pass_seconds: f64) -> f64 {
    (trial_passes(pass_seconds) + 2) as f64 * pass_seconds
}

/// Rounds in which each variant does one slice of a pass. A round takes milliseconds, so all in it meet the same
/// neighbours, and a node with gigabytes of arrays needs only a pass or two. The slower variants drop out on the way,
/// which leaves more rounds to tell the faster ones apart.
pub struct Contest {
    /// Each variant, with its times over those usual in their rounds.
    contenders: Vec<(Tuning, Vec<f64>)>,
    slices_in_a_pass: usize,
    passes: usize,
    passes_done: usize,
    rng: fastrand::Rng,
}

fn score((_, times): &(Tuning, Vec<f64>)) -> f64 {
    median(times.iter().copied()).unwrap_or(1.0)
}

impl Contest {
    pub fn new(candidates: Vec<Tuning>, pass_seconds: f64, array_bytes_per_thread: u64) -> Self {
        Self {
            contenders: candidates.into_iter().map(|tuning| (tuning, Vec::new())).collect(),
            slices_in_a_pass: (array_bytes_per_thread / SLICE_BYTES) as usize,
            passes: trial_passes(pass_seconds),
            passes_done: 0,
            rng: fastrand::Rng::with_seed(0),
        }
    }

    /// The variant of each slice of the next pass, or `None` if it is decided.
    pub fn next_pass(&mut self) -> Option<Vec<Tuning>> {
        if self.passes_done == self.passes {
            return None;
        }
        if self.passes_done > 0 && self.passes_done == self.passes / 2 {
            self.contenders.sort_by(|a, b| score(a).total_cmp(&score(b)));
            self.contenders.truncate(FINALISTS);
        }
        self.passes_done += 1;
        // Some stretches of an array are faster than others, so no variant may keep its place.
        self.rng.shuffle(&mut self.contenders);
        let rounds = (self.slices_in_a_pass / self.contenders.len()).max(1);
        Some(Vec::from_iter(self.contenders.iter().map(|(tuning, _)| *tuning)).repeat(rounds))
    }

    /// Takes the seconds of that pass's slices.
    pub fn enter(&mut self, seconds: &[f64]) {
        for round in seconds.chunks(self.contenders.len()) {
            let usual = median(round.iter().copied()).unwrap_or(1.0);
            self.contenders.iter_mut().zip(round).for_each(|((_, own), seconds)| own.push(seconds / usual));
        }
    }

    pub fn winner(&self) -> Option<Tuning> {
        self.contenders.iter().min_by(|a, b| score(a).total_cmp(&score(b))).map(|(tuning, _)| *tuning)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How much slower than the best variant the winner is, on average.
    fn mean_loss(pass_seconds: f64, array_bytes_per_thread: u64) -> f64 {
        let all = Tuning::candidates(Kernel::Triad, Isa::available()[0]);
        let times = [1.1, 1.3, 1.2, 1.04, 1.08, 1.0, 1.15, 1.02, 1.06, 1.25, 1.05, 1.12];
        let true_seconds = |tuning: Tuning| times[all.iter().position(|it| *it == tuning).unwrap() % times.len()];
        let loss = |seed: u64| {
            let mut contest = Contest::new(all.clone(), pass_seconds, array_bytes_per_thread);
            let mut rng = fastrand::Rng::with_seed(seed);
            while let Some(slices) = contest.next_pass() {
                let mut seconds = Vec::new();
                for round in slices.chunks(contest.contenders.len()) {
                    let drift = 1.0 + rng.f64();
                    seconds.extend(round.iter().map(|&it| true_seconds(it) * drift * (1.0 + 0.25 * rng.f64())));
                }
                contest.enter(&seconds);
            }
            true_seconds(contest.winner().unwrap()) - 1.0
        };
        (0..100).map(loss).sum::<f64>() / 100.0
    }

    #[test]
    fn the_winner_is_nearly_the_best_under_noise_and_drift() {
        // One thread of a small node and of a large one, and one of a hundred threads.
        for (pass_seconds, bytes) in [(0.02, 160 << 20), (0.4, 2 << 30), (0.012, 16 << 20)] {
            let loss = mean_loss(pass_seconds, bytes);
            assert!(loss < 0.01, "{loss} with passes of {pass_seconds} s");
        }
    }
}
