//! The experiment of `check --scale`: the command on 1…N cores, and on the fewest beside different neighbours.

use super::growth::Moment;
use crate::measure::bench::Totals;
use crate::measure::session::{Activity, Observer};
use crate::plan::BufferPlan;
use crate::plan::reruns::{RerunPlan, is_refusal};
use crate::record::{ScalePoint, Scaling};
use crate::text::count;
use anyhow::{Result, bail, ensure};
use memsat_stream::Pressure;

/// An application that can be run again and again: a real command, or a model of one.
pub trait Repeatable {
    fn totals(&self) -> Totals;
    /// Runs one copy on each set of CPUs at once.
    fn run(&mut self, copies: &[&[u32]]) -> Result<Rerun>;
    /// Places what the neighbours will read. Fails if that, or this many copies of this size, would not fit in memory.
    fn make_room(&mut self, buffer: &BufferPlan, copies: usize, bytes: u64) -> Result<()>;
    fn run_beside(&mut self, cpus: &[u32], neighbours: &[u32], pressure: Pressure) -> Result<Rerun>;
}

#[derive(Default)]
pub struct Rerun {
    /// That of a copy which failed, if one did.
    pub status: i32,
    /// The mean over the copies.
    pub seconds: f64,
    /// Their sum.
    pub cpu_seconds: f64,
    pub resident_bytes: u64,
    pub started_up: Moment,
}

struct Experiment<'a> {
    plan: &'a RerunPlan,
    application: &'a mut dyn Repeatable,
    observer: &'a mut dyn Observer,
    scaling: Scaling,
    /// Of a run on the fewest cores.
    copy_bytes: u64,
}

/// A failure ends the experiment early and is part of its result.
pub fn run(plan: &RerunPlan, application: &mut dyn Repeatable, observer: &mut dyn Observer) -> Scaling {
    let scaling = Scaling { domain: plan.domain, cpu_order: plan.cpus.clone(), ..Scaling::default() };
    let mut experiment = Experiment { plan, application, observer, scaling, copy_bytes: 0 };
    let mut outcome = experiment.noting_load(Experiment::on_more_and_more_cores);
    if outcome.is_ok() && plan.needs_neighbours(&experiment.scaling) {
        outcome = experiment.noting_load(Experiment::beside_neighbours);
    }
    Scaling { failure: outcome.err().map(|error| format!("{error:#}")), ..experiment.scaling }
}

impl Experiment<'_> {
    fn noting_load(&mut self, part: fn(&mut Self) -> Result<()>) -> Result<()> {
        let before = self.application.totals();
        part(self)?;
        self.scaling.loads.push(self.application.totals().since(&before));
        Ok(())
    }

    fn longest_seconds(&self) -> f64 {
        self.scaling.points.first().map_or(0.0, |point| point.seconds[0])
    }

    fn repeats(&self) -> usize {
        self.plan.repeats(self.longest_seconds())
    }

    fn rerun(&mut self, round: usize, cores: usize, runs_done: usize) -> Result<Rerun> {
        let runs_left = self.plan.most_runs(self.longest_seconds()).saturating_sub(runs_done);
        self.observer.progress(Activity::Rerun { round, cores }, runs_left as f64 * self.longest_seconds());
        self.application.run(&[&self.plan.cpus[..cores]])
    }

    /// The first round, which finds the counts that the command accepts.
    fn try_each_count(&mut self) -> Result<()> {
        for (index, &cores) in self.plan.counts.iter().enumerate() {
            let rerun = self.rerun(1, cores, index)?;
            if is_refusal(rerun.status) {
                self.scaling.refused_cores.push(cores);
                continue;
            }
            if self.scaling.points.is_empty() {
                self.copy_bytes = rerun.resident_bytes;
            }
            let mut point = ScalePoint { cores, ..ScalePoint::default() };
            enter(&mut point, &rerun)?;
            self.scaling.points.push(point);
        }
        ensure!(!self.scaling.points.is_empty(), "every rerun of the command failed");
        Ok(())
    }

    fn on_more_and_more_cores(&mut self) -> Result<()> {
        self.try_each_count()?;
        for round in 1..self.repeats() {
            for index in 0..self.scaling.points.len() {
                let runs_done = round.saturating_mul(self.plan.counts.len()) + index;
                let rerun = self.rerun(round + 1, self.scaling.points[index].cores, runs_done)?;
                enter(&mut self.scaling.points[index], &rerun)?;
            }
        }
        Ok(())
    }

    fn beside_neighbours(&mut self) -> Result<()> {
        let copies: Vec<&[u32]> = self.plan.cpus.chunks_exact(self.scaling.base_cores()).collect();
        let (own, others) = (copies[0], copies[1..].concat());
        self.application.make_room(&self.plan.buffer, copies.len(), self.copy_bytes)?;
        for _ in 0..self.repeats() {
            let Self { application, observer, scaling, .. } = self;
            observer.progress(Activity::BesideCompute, 0.0);
            let rerun = application.run_beside(own, &others, Pressure::Compute)?;
            enter_beside(&mut scaling.beside_compute, &mut scaling.startup_beside_compute, &rerun)?;
            observer.progress(Activity::BesideMemoryLoad, 0.0);
            let rerun = application.run_beside(own, &others, Pressure::Memory(1.0))?;
            enter_beside(&mut scaling.beside_memory, &mut scaling.startup_beside_memory, &rerun)?;
            observer.progress(Activity::Copies(copies.len()), 0.0);
            enter_beside(&mut scaling.beside_copies, &mut scaling.startup_beside_copies, &application.run(&copies)?)?;
        }
        Ok(())
    }
}

fn enter(point: &mut ScalePoint, rerun: &Rerun) -> Result<()> {
    if rerun.status != 0 {
        bail!("the command failed with status {} on {}", rerun.status, count(point.cores, "core"));
    }
    let Moment { seconds, cpu_seconds, .. } = rerun.started_up;
    point.seconds.push(rerun.seconds);
    point.startup_seconds.push(seconds);
    point.busy_cores = point.busy_cores.max(rerun.cpu_seconds / rerun.seconds);
    if seconds > 0.0 && rerun.seconds > seconds {
        let busy = ((rerun.cpu_seconds - cpu_seconds) / (rerun.seconds - seconds)).min(point.cores as f64);
        point.work_busy_cores = Some(busy.max(point.work_busy_cores.unwrap_or(0.0)));
    }
    Ok(())
}

fn enter_beside(seconds: &mut Vec<f64>, startups: &mut Vec<f64>, rerun: &Rerun) -> Result<()> {
    ensure!(
        rerun.status == 0,
        "the command failed with status {} beside other load, or copies of itself",
        rerun.status
    );
    seconds.push(rerun.seconds);
    startups.push(rerun.started_up.seconds);
    Ok(())
}
