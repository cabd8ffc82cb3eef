//! Takes a plan's steps one after another.

use super::bench::Bench;
use super::session::{Activity, Observer, Session};
use super::{cores, curves, profile, roofs, trial};
use crate::plan::{BufferPlan, Course, Extent, IdleView, Loop, Next, Outcome, Plan, Work, tuning};
use crate::record::{Buffer, Record, Repeat};
use anyhow::Result;
use memsat_stream::{Job, Kernel, Stores};

/// Its traffic is certain, since it reads no line that it does not name.
const SCAN: Loop = Loop { kernel: Kernel::Triad, stores: Some(Stores::Nontemporal) };

/// The error with which a run ends when its observer stops it.
#[derive(Debug)]
pub struct Interrupted;

impl std::fmt::Display for Interrupted {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("interrupted; the results so far are marked incomplete")
    }
}

impl std::error::Error for Interrupted {}

/// A record, whole or not, and how its measuring ended.
pub struct Measured {
    pub record: Record,
    pub outcome: Result<()>,
}

/// `blank` describes the bench's machine and counters.
pub fn carry_out(plan: &Plan, blank: Record, bench: &mut dyn Bench, observer: &mut dyn Observer) -> Measured {
    let (start, topology) = (bench.totals(), blank.machine.topology.clone());
    let mut course = Course::new(plan, blank, bench.counts_sockets());
    let outcome = follow(&mut course, &mut Session::new(bench, &topology, observer));
    Measured { record: course.finish(outcome.is_ok(), bench.totals().since(&start)), outcome }
}

fn follow(course: &mut Course, session: &mut Session) -> Result<()> {
    let start = session.seconds();
    while let Some(next) = course.next(session.seconds() - start) {
        let (task, domain) = (next.step.work.task(), next.step.target.domain);
        session.begin(Activity::Step { task, domain, again: next.repeated_for.is_some() }, next.seconds_left);
        anyhow::ensure!(session.goes_on(), Interrupted);
        let begun = session.seconds();
        let outcome = take(session, &next)?;
        session.look();
        course.enter(&next, outcome, session.seconds() - begun, !session.is_stopped());
        anyhow::ensure!(!session.is_stopped(), Interrupted);
    }
    Ok(())
}

fn take(session: &mut Session, next: &Next) -> Result<Outcome> {
    let (target, effort) = (&next.step.target, next.effort);
    let in_memory = |threads: usize| Extent::ArrayBytes(target.array_bytes_for(threads));
    // Whatever spoilt the step may have spoilt its trials too.
    if next.repeated_for == Some(Repeat::Disturbance) && target.domain.is_numa() && target.twin_of.is_none() {
        session.winners.clear();
    }
    match &next.step.work {
        Work::Idle { seconds } => Ok(Outcome::Idle(idle(session, *seconds))),
        Work::Place(plans) => Ok(Outcome::Placed(place(session, plans)?)),
        Work::Scan(counts) => curves::curve(session, target, tuning::plain(SCAN), &in_memory, counts, effort),
        Work::Kernels { kernels, threads, is_tuned } => {
            let threads = threads.unwrap_or(target.cores);
            let (cpus, extent) = (&target.order[..threads], in_memory(threads));
            let job = |&kernel| {
                if *is_tuned { trial::tuned(session, kernel, cpus, extent) } else { Ok(tuning::plain(kernel)) }
            };
            let jobs: Vec<Job> = kernels.iter().map(job).collect::<Result<_>>()?;
            curves::kernels(session, &jobs, cpus, extent, effort)
        }
        Work::Sweep { kernel, bytes_per_thread: Some(bytes), counts, .. } => {
            let extent = Extent::ElementsPerThread(*bytes as usize / 8 / kernel.kernel.arrays_touched() / 64 * 64);
            curves::curve(session, target, tuning::plain(*kernel), &|_| extent, counts, effort)
        }
        Work::Sweep { kernel, counts, .. } => {
            // One variant for all points, or the speedup would compare different code.
            let fewest = counts.threads[0];
            let job = trial::tuned(session, *kernel, &target.order[..fewest], in_memory(fewest))?;
            curves::curve(session, target, job, &in_memory, counts, effort)
        }
        Work::Sizes => Ok(Outcome::Sizes(profile::size_curve(session, target)?)),
        Work::Roofs { working_sets } => Ok(Outcome::Roofs(roofs::measure(session, target, working_sets)?)),
        Work::Latency => Ok(Outcome::Latency(profile::latency(session, target)?)),
        Work::NumaMatrix { domains, memory_nodes } => {
            Ok(Outcome::NumaMatrix(profile::numa_matrix(session, domains, memory_nodes)?))
        }
        Work::Cores => Ok(Outcome::Cores(cores::test(session, &target.order)?)),
    }
}

fn idle(session: &mut Session, seconds: f64) -> IdleView {
    let counting = session.bench.idle(seconds);
    let (traffic, channels) = counting.map(|it| (it.counted.sockets, it.channels)).unwrap_or_default();
    IdleView { traffic, channels, load: session.look() }
}

pub fn place(session: &mut Session, plans: &[BufferPlan]) -> Result<Vec<Buffer>> {
    let placed = plans.iter().zip(session.bench.place(plans)?).map(|(plan, pages)| Buffer {
        numa: plan.numa,
        array_bytes: plan.array_bytes,
        local_share: pages.on_node,
        huge_page_share: pages.huge_share,
    });
    Ok(placed.collect())
}
