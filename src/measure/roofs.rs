//! Peak flops and the caches' bandwidth, on one core and on all.

use super::rounds::{go_round, unvisited, was_visited};
use super::session::Session;
use crate::analysis::rates;
use crate::plan::{Effort, Extent, Loop, Target, Workload, tuning};
use crate::record::Peaks;
use crate::stats::most;
use anyhow::Result;
use memsat_stream::{PeakKernel, Precision};

const CACHE_EFFORT: Effort = Effort::new(1, 4, 0.02);
/// Of about 4 ms each, so that a noisy node has some that nothing disturbs.
const PEAK_SAMPLES: usize = 8;
const RUNS_IN_SAMPLE: usize = 30;

fn peak_gflops(session: &mut Session, cpus: &[u32], precision: Precision, is_vector: bool) -> Result<f64> {
    let mut samples = Vec::new();
    for kernel in PeakKernel::available(precision, is_vector) {
        samples.extend(session.bench.compute(cpus, kernel, PEAK_SAMPLES, RUNS_IN_SAMPLE)?);
    }
    Ok(most(samples).unwrap_or(0.0))
}

fn cache_gbs(session: &mut Session, cpus: &[u32], bytes_per_thread: u64) -> Result<Option<f64>> {
    let mut runs = [Loop::LOAD, Loop::TRIAD].map(|kernel| {
        let elements = bytes_per_thread as usize / 8 / kernel.kernel.arrays_touched() / 64 * 64;
        unvisited(Workload {
            job: tuning::plain(kernel),
            cpus: cpus.into(),
            extent: Extent::ElementsPerThread(elements),
        })
    });
    go_round(session, &mut runs, CACHE_EFFORT, session.seconds())?;
    Ok(most(runs.iter().filter(|run| was_visited(run)).map(|run| rates::best_gbs(&run.timing))))
}

/// `working_sets` has one thread's bytes for each cache level.
pub fn measure(session: &mut Session, node: &Target, working_sets: &[u64]) -> Result<Vec<Peaks>> {
    let mut teams = vec![&node.order[..1], &node.order[..]];
    teams.dedup();
    let peaks = |cpus: &[u32]| {
        let cache = |&bytes: &u64| cache_gbs(session, cpus, bytes).transpose();
        Ok(Peaks {
            cores: cpus.len(),
            cache_gbs: working_sets.iter().map_while(cache).collect::<Result<_>>()?,
            scalar_gflops: peak_gflops(session, cpus, Precision::Double, false)?,
            scalar_single_gflops: peak_gflops(session, cpus, Precision::Single, false)?,
            peak_gflops: peak_gflops(session, cpus, Precision::Double, true)?,
            peak_single_gflops: peak_gflops(session, cpus, Precision::Single, true)?,
        })
    };
    teams.into_iter().map(peaks).collect()
}
