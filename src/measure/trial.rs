//! Times a kernel's code variants against each other.

use super::session::{Session, Trial};
use crate::plan::{Extent, Loop, Workload, tuning};
use anyhow::Result;
use memsat_stream::{Job, Tuning};

/// The job for data in memory. Each kind of kernel is tried out once.
pub fn tuned(session: &mut Session, kernel: Loop, cpus: &[u32], extent: Extent) -> Result<Job> {
    let job = tuning::plain(kernel);
    let Some(stand_in) = tuning::stand_in(job.kernel) else { return Ok(job) };
    let trial = Trial { kernel: Loop { kernel: stand_in, stores: job.stores }, on_one_thread: cpus.len() == 1 };
    if !session.winners.contains_key(&trial) && session.goes_on() {
        let winner = fastest(session, &Workload { job: Job { kernel: stand_in, ..job }, cpus: cpus.to_vec(), extent })?;
        session.winners.insert(trial, winner);
        // So that the next visit's load is its own.
        session.look();
    }
    Ok(Job { tuning: session.winners.get(&trial).copied().unwrap_or(job.tuning), ..job })
}

fn fastest(session: &mut Session, workload: &Workload) -> Result<Tuning> {
    let mut winner = workload.job.tuning;
    session.bench.time(workload, &mut |stopwatch| {
        let (pass_seconds, bytes_per_thread) =
            (stopwatch.sample(1, 1)[0], stopwatch.array_bytes() / workload.cpus.len() as u64);
        let mut contest = tuning::Contest::new(Tuning::for_trial(workload.job.kernel), pass_seconds, bytes_per_thread);
        while let Some(slices) = contest.next_pass() {
            contest.enter(&stopwatch.sample_slices(&slices));
        }
        winner = contest.winner().unwrap_or(winner);
    })?;
    Ok(winner)
}
