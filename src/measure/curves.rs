//! One kernel at many thread counts, and many kernels at one.

use super::rounds::{go_round, unvisited, was_visited};
use super::session::Session;
use crate::plan::{Counts, Effort, Extent, KernelRun, Outcome, Target, Workload, points};
use crate::record::{Point, Topology};
use anyhow::Result;
use memsat_stream::Job;

fn raw_points(runs: &[KernelRun], topology: &Topology) -> Vec<Point> {
    let point = |run: &KernelRun| Point {
        cores: topology.cores_in(&run.workload.cpus.iter().copied().collect()),
        threads: run.workload.cpus.len(),
        array_bytes: run.array_bytes,
        timing: run.timing.clone(),
        ..Point::default()
    };
    runs.iter().filter(|run| was_visited(run)).map(point).collect()
}

/// One round over `counts`, more counts near the knee that it shows, then the other rounds over all of them.
pub fn curve(
    session: &mut Session,
    target: &Target,
    job: Job,
    extent: &dyn Fn(usize) -> Extent,
    counts: &Counts,
    effort: Effort,
) -> Result<Outcome> {
    let run =
        |threads: usize| unvisited(Workload { job, cpus: target.order[..threads].to_vec(), extent: extent(threads) });
    let (begun, mut runs) = (session.seconds(), Vec::from_iter(counts.threads.iter().copied().map(run)));
    for _ in 0..if counts.refine { points::REFINEMENTS } else { 0 } {
        go_round(session, &mut runs, Effort { rounds: 1, ..effort }, begun)?;
        runs.extend(points::next_count(target, raw_points(&runs, session.topology)).map(run));
    }
    go_round(session, &mut runs, effort, begun)?;
    // In noise, the first round may have shown the knee in the wrong gap.
    for _ in 0..if counts.refine { points::LATE_REFINEMENTS } else { 0 } {
        let Some(threads) = points::next_count(target, raw_points(&runs, session.topology)) else { break };
        let mut late = [run(threads)];
        go_round(session, &mut late, effort, session.seconds())?;
        runs.extend(late);
    }
    Ok(Outcome::Curve { job, points: raw_points(&runs, session.topology) })
}

pub fn kernels(session: &mut Session, jobs: &[Job], cpus: &[u32], extent: Extent, effort: Effort) -> Result<Outcome> {
    let (begun, mut runs) = (session.seconds(), Vec::<KernelRun>::new());
    for &job in jobs {
        // Where there are no non-temporal stores, both kinds are the same job.
        if runs.iter().all(|run| run.workload.job != job) {
            runs.push(unvisited(Workload { job, cpus: cpus.to_vec(), extent }));
        }
    }
    go_round(session, &mut runs, effort, begun)?;
    runs.retain(was_visited);
    Ok(Outcome::Kernels(runs))
}
