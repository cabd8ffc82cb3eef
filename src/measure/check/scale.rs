//! The experiment of `check --scale`: the command on 1…N cores, and on one core beside different neighbours.

use crate::measure::bench::Totals;
use crate::measure::session::{Activity, Observer};
use crate::plan::BufferPlan;
use crate::plan::reruns::RerunPlan;
use crate::record::{ScalePoint, Scaling};
use anyhow::Result;
use memsat_stream::Pressure;

/// An application that can be run again and again: a real command, or a model of one.
pub trait Repeatable {
    fn totals(&self) -> Totals;
    /// Runs one copy on each set of CPUs at once.
    fn run(&mut self, copies: &[&[u32]]) -> Result<Rerun>;
    /// Places what the neighbours will read. Fails if that, or this many copies, would not fit in memory.
    fn make_room(&mut self, buffer: &BufferPlan, copies: usize) -> Result<()>;
    fn run_beside(&mut self, cpu: u32, neighbours: &[u32], pressure: Pressure) -> Result<Rerun>;
}

pub struct Rerun {
    /// The mean over the copies.
    pub seconds: f64,
    /// Their sum.
    pub cpu_seconds: f64,
}

struct Experiment<'a> {
    plan: &'a RerunPlan,
    application: &'a mut dyn Repeatable,
    observer: &'a mut dyn Observer,
    scaling: Scaling,
}

/// A failure ends the experiment early and is part of its result.
pub fn run(plan: &RerunPlan, application: &mut dyn Repeatable, observer: &mut dyn Observer) -> Scaling {
    let scaling = Scaling { domain: plan.domain, cpu_order: plan.cpus.clone(), ..Scaling::default() };
    let mut experiment = Experiment { plan, application, observer, scaling };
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
        self.scaling.disturbed |= self.plan.is_spoilt_by(&self.application.totals().since(&before));
        Ok(())
    }

    fn one_core_seconds(&self) -> f64 {
        self.scaling.points.first().map_or(0.0, |point| point.seconds[0])
    }

    fn repeats(&self) -> usize {
        self.plan.repeats(self.one_core_seconds())
    }

    fn on_more_and_more_cores(&mut self) -> Result<()> {
        let (plan, mut round) = (self.plan, 0);
        while round < self.repeats() {
            for (index, &cores) in plan.counts.iter().enumerate() {
                // Three runs beside neighbours go with each round.
                let runs_left =
                    self.repeats().saturating_mul(plan.counts.len() + 3) - round * plan.counts.len() - index;
                let at_most = runs_left as f64 * self.one_core_seconds();
                self.observer.progress(Activity::Rerun { round: round + 1, cores }, at_most);
                let rerun = self.application.run(&[&plan.cpus[..cores]])?;
                if round == 0 {
                    self.scaling.points.push(ScalePoint { cores, ..ScalePoint::default() });
                }
                let point = &mut self.scaling.points[index];
                point.seconds.push(rerun.seconds);
                point.busy_cores = point.busy_cores.max(rerun.cpu_seconds / rerun.seconds);
            }
            round += 1;
        }
        Ok(())
    }

    fn beside_neighbours(&mut self) -> Result<()> {
        let cpus = &self.plan.cpus;
        let (own, others) = (cpus[0], &cpus[1..]);
        self.application.make_room(&self.plan.buffer, cpus.len())?;
        for _ in 0..self.repeats() {
            self.observer.progress(Activity::BesideCompute, 0.0);
            self.scaling.beside_compute.push(self.application.run_beside(own, others, Pressure::Compute)?.seconds);
            self.observer.progress(Activity::BesideMemoryLoad, 0.0);
            self.scaling.beside_memory.push(self.application.run_beside(own, others, Pressure::Memory(1.0))?.seconds);
            self.observer.progress(Activity::Copies(cpus.len()), 0.0);
            self.scaling.beside_copies.push(self.application.run(&cpus.chunks(1).collect::<Vec<_>>())?.seconds);
        }
        Ok(())
    }
}
