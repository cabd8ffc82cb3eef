//! The pinned thread team, and the timing of its work.

use crate::barrier::Barrier;
use crate::part::Part;
use crate::{CpuMask, Error, Job, Kernel, PeakKernel, Share, Tuning};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

const STACK_BYTES: usize = 512 << 10;

/// One thread on each of some CPUs.
pub struct Team {
    pub(crate) pool: rayon::ThreadPool,
}

/// Times passes of one job, inside [`Team::measure`].
pub struct Timer<'a> {
    team: &'a Team,
    parts: Vec<Mutex<Part<'a>>>,
    job: Job,
    passes_done: u64,
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Team {
    /// Starts a thread on each CPU.
    ///
    /// # Panics
    /// If `cpus` is empty.
    pub fn new(cpus: &[u32]) -> Result<Self, Error> {
        assert!(!cpus.is_empty(), "a team needs a CPU");
        let builder = rayon::ThreadPoolBuilder::new().num_threads(cpus.len()).stack_size(STACK_BYTES);
        let team = Self { pool: builder.build().map_err(|error| Error::Spawn(error.to_string()))? };
        let pin = |thread: usize| CpuMask::new([cpus[thread]]).apply().map_err(|error| Error::Pin(cpus[thread], error));
        team.each(pin).into_iter().collect::<Result<(), _>>()?;
        Ok(team)
    }

    /// Runs `work` on every thread, with the thread's number.
    pub fn each<T: Send>(&self, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
        self.pool.broadcast(|context| work(context.index()))
    }

    pub(crate) fn divide<'a>(&self, shares: Vec<Share<'a>>, kernel: Kernel) -> Vec<Mutex<Part<'a>>> {
        let parts = Part::divide(shares, kernel);
        assert_eq!(parts.len(), self.pool.current_num_threads(), "the shares must name every thread once");
        parts.into_iter().map(Mutex::new).collect()
    }

    /// Writes the starting values, each thread its own part, which also places the pages.
    pub fn fill(&self, shares: Vec<Share>) {
        let parts = self.divide(shares, Kernel::Store);
        self.each(|thread| lock(&parts[thread]).fill());
    }

    /// Lets `timing` time the job, then checks every element. A wrong one withholds what `timing` returned.
    ///
    /// # Panics
    /// If the shares' threads do not add up to the team's.
    pub fn measure<T>(&self, shares: Vec<Share>, job: Job, timing: impl FnOnce(&mut Timer) -> T) -> Result<T, Error> {
        let mut timer = Timer { team: self, parts: self.divide(shares, job.kernel), job, passes_done: 0 };
        let result = timing(&mut timer);
        let right = self.each(|thread| lock(&timer.parts[thread]).check_and_restore(job.kernel, timer.passes_done));
        if right.contains(&false) { Err(Error::Invalid(job.kernel.name())) } else { Ok(result) }
    }

    /// The team's Gflop/s in each of `samples` samples of `runs` runs on every thread. A wrong sum withholds them.
    pub fn peak_gflops(&self, kernel: PeakKernel, samples: usize, runs: usize) -> Result<Vec<f64>, Error> {
        let threads = self.pool.current_num_threads();
        let barrier = Barrier::new(threads);
        let results = self.each(|_| {
            let mut is_right = true;
            let sample = |_| {
                barrier.wait();
                let start = Instant::now();
                (0..runs).for_each(|_| is_right &= kernel.run());
                (start, Instant::now())
            };
            (Vec::from_iter((0..samples).map(sample)), is_right)
        });
        let (spans, are_right): (Vec<_>, Vec<_>) = results.into_iter().unzip();
        let gigaflops = kernel.flops() * (runs * threads) as f64 / 1e9;
        let rates = team_seconds(&spans).map(|seconds| gigaflops / seconds).collect();
        if are_right.contains(&false) { Err(Error::Invalid("peak flops")) } else { Ok(rates) }
    }

    /// Seconds that it costs to start the waiting team on a loop and to join it again: two barriers.
    pub fn start_and_join_seconds(&self, repeats: u32) -> f64 {
        let barrier = Barrier::new(self.pool.current_num_threads());
        let seconds = self.each(|_| {
            barrier.wait();
            let start = Instant::now();
            (0..2 * repeats).for_each(|_| barrier.wait());
            start.elapsed().as_secs_f64()
        });
        seconds.into_iter().fold(0.0, f64::max) / f64::from(repeats)
    }
}

impl Timer<'_> {
    /// Elements that the team goes through in one pass.
    pub fn elements(&self) -> u64 {
        self.parts.iter().map(|part| lock(part).elements() as u64).sum()
    }

    /// Switches to another code variant for the samples to come.
    pub fn retune(&mut self, tuning: Tuning) {
        self.job.tuning = tuning;
    }

    /// Runs `work` on every thread from a common start, for timing each on its own. It is given a function that
    /// reads a number of elements of the thread's part from a position on, wrapping round.
    ///
    /// # Panics
    /// If the job's kernel is not [`Kernel::Load`].
    pub fn each_reading<T: Send>(&mut self, work: impl Fn(&mut dyn FnMut(usize, usize)) -> T + Sync) -> Vec<T> {
        assert_eq!(self.job.kernel, Kernel::Load);
        let barrier = Barrier::new(self.parts.len());
        self.team.each(|thread| {
            let mut part = lock(&self.parts[thread]);
            barrier.wait();
            work(&mut |position, count| part.read_window(&self.job.tuning, position, count))
        })
    }

    /// Takes `samples` samples of `passes` passes each. Returns the seconds per pass of each sample, from the
    /// common start to the last thread's end.
    pub fn sample(&mut self, samples: usize, passes: u64) -> Vec<f64> {
        let barrier = Barrier::new(self.parts.len());
        let spans = self.team.each(|thread| {
            let mut part = lock(&self.parts[thread]);
            let mut spans = Vec::with_capacity(samples);
            barrier.wait();
            for _ in 0..samples {
                let start = Instant::now();
                (0..passes).for_each(|_| part.pass(&self.job));
                spans.push((start, Instant::now()));
                barrier.wait();
            }
            spans
        });
        self.passes_done += samples as u64 * passes;
        team_seconds(&spans).map(|seconds| seconds / passes as f64).collect()
    }

    /// One pass in equal slices, each in its own code variant, and the seconds of each slice. Turns this short
    /// tell variants apart on a machine whose pace drifts from pass to pass.
    pub fn sample_slices(&mut self, tunings: &[Tuning]) -> Vec<f64> {
        if tunings.is_empty() {
            return Vec::new();
        }
        let barrier = Barrier::new(self.parts.len());
        let spans = self.team.each(|thread| {
            let mut part = lock(&self.parts[thread]);
            let mut slices = part.slices(self.job.kernel, tunings.len());
            let mut spans = Vec::with_capacity(tunings.len());
            barrier.wait();
            // Backwards, so that no variant prefetches for the next one.
            for (slice, &tuning) in slices.iter_mut().rev().zip(tunings) {
                let start = Instant::now();
                slice.pass(&Job { tuning, ..self.job });
                spans.push((start, Instant::now()));
                barrier.wait();
            }
            part.sums_right &= slices.iter().all(|slice| slice.sums_right);
            spans
        });
        self.passes_done += 1;
        team_seconds(&spans).collect()
    }
}

/// For each sample, the time from the first thread's start to the last one's end.
fn team_seconds(spans: &[Vec<(Instant, Instant)>]) -> impl Iterator<Item = f64> {
    (0..spans[0].len()).filter_map(|sample| {
        let each = spans.iter().map(|thread| thread[sample]);
        let (start, end) = each.reduce(|all, one| (all.0.min(one.0), all.1.max(one.1)))?;
        Some((end - start).as_secs_f64().max(1e-9))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Arrays, Isa, current_cpus};

    fn three_threads() -> Team {
        Team::new(&current_cpus().unwrap().into_iter().cycle().take(3).collect::<Vec<_>>()).unwrap()
    }

    fn job(kernel: Kernel) -> Job {
        Job { kernel, stores: kernel.store_kinds()[0], tuning: Tuning::plain(Isa::available()[0]) }
    }

    #[test]
    fn every_kernel_validates_over_two_domains_one_after_another() {
        let team = three_threads();
        let (mut first, mut second) = (Arrays::map(50_001).unwrap(), Arrays::map(30_011).unwrap());
        team.fill(vec![first.whole(2), second.whole(1)]);
        for &kernel in Kernel::ALL {
            for &stores in kernel.store_kinds() {
                let shares = vec![first.whole(1), second.whole(2)];
                let timing = |timer: &mut Timer| (timer.elements(), timer.sample(2, 3));
                let (elements, seconds) = team.measure(shares, Job { stores, ..job(kernel) }, timing).unwrap();
                let visits = if kernel.operands() == 1 { 3 } else { 1 };
                assert_eq!(elements as usize, visits * (80_012 - 4 * kernel.halo()), "{kernel:?}");
                assert!(seconds.len() == 2 && seconds.iter().all(|&time| time > 0.0));
            }
        }
    }

    #[test]
    fn every_kernel_validates_on_a_part_of_the_arrays() {
        let (team, mut arrays) = (three_threads(), Arrays::map(50_001).unwrap());
        team.fill(vec![arrays.whole(3)]);
        for (&kernel, len) in Kernel::ALL.iter().flat_map(|kernel| [(kernel, 9_000), (kernel, 49_000)]) {
            let share = Share { arrays: &mut arrays, threads: 3, len };
            assert!(team.measure(vec![share], job(kernel), |timer| timer.sample(1, 2)).is_ok(), "{kernel:?}");
        }
    }

    #[test]
    fn a_pass_in_slices_does_every_element_once_and_is_checked() {
        let (team, mut arrays) = (three_threads(), Arrays::map(90_001).unwrap());
        for &kernel in Kernel::ALL {
            let tunings = Tuning::candidates(kernel, Isa::available()[0]);
            team.fill(vec![arrays.whole(3)]);
            let seconds = team.measure(vec![arrays.whole(3)], job(kernel), |timer| timer.sample_slices(&tunings));
            assert_eq!(seconds.unwrap().len(), tunings.len(), "{kernel:?}");
            arrays.slices()[0][9_999] += 1.0;
            let result = team.measure(vec![arrays.whole(3)], job(kernel), |timer| timer.sample_slices(&tunings));
            assert_eq!(result.is_err(), kernel != Kernel::Store, "{kernel:?}");
        }
    }

    #[test]
    fn a_corrupted_input_withholds_the_timings() {
        let team = three_threads();
        let mut arrays = Arrays::map(20_000).unwrap();
        for &kernel in Kernel::ALL.iter().filter(|&&kernel| kernel != Kernel::Store) {
            team.fill(vec![arrays.whole(3)]);
            arrays.slices()[0][9_999] += 1.0;
            let result = team.measure(vec![arrays.whole(3)], job(kernel), |timer| timer.sample(1, 1));
            assert!(matches!(result, Err(Error::Invalid(_))), "{kernel:?}");
        }
    }

    #[test]
    fn a_cpu_that_does_not_exist_is_an_error() {
        assert!(matches!(Team::new(&[50_000]), Err(Error::Pin(50_000, _))));
    }
}
