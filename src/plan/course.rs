//! A plan under way: from the time and the samples so far to the next step.

use super::effort::Effort;
use super::options::{Depth, KEY_KERNELS};
use super::pace::Pace;
use super::schedule::Plan;
use super::step::{Outcome, Priority, Step, Work};
use super::targets::Target;
use super::{repeats, results};
use crate::analysis::derive;
use crate::analysis::references::{are_alike, best_point};
use crate::record::{Domain, Load, Record, Repeat, StepTaken};

/// A run with the usual budget must end within a minute, whatever it repeats.
const LONGEST_SECONDS: f64 = 57.0;
/// What repeats may add to a run's budget, or to a run that was over it.
const SPARE_SECONDS: f64 = 9.0;
/// Before a repeat, other work is waited out in steps of this length, so often at most.
const WAIT_SECONDS: f64 = 0.5;
const MOST_WAITS: usize = 10;
/// What is disturbed a third time will be a fourth.
const MOST_REPEATS: usize = 2;
/// For a contradiction, since more rounds would not catch up with a drift either, and where a user waits for a report.
const BRIEF_REPEAT_ROUNDS: usize = 2;

pub struct Next {
    pub step: Step,
    pub effort: Effort,
    /// Until the run's end.
    pub seconds_left: f64,
    pub repeated_for: Option<Repeat>,
    hurried: bool,
}

pub struct Course<'a> {
    plan: &'a Plan,
    record: Record,
    pace: Pace,
    /// How many of the plan's steps have been handed out.
    done: usize,
    /// For each of the plan's steps, why it has been repeated.
    repeats: Vec<Vec<Repeat>>,
    /// Set when repeating begins.
    deadline: Option<f64>,
    may_be_busy: bool,
    waits: usize,
}

impl<'a> Course<'a> {
    pub fn new(plan: &'a Plan, mut record: Record, has_counters: bool) -> Self {
        record.warnings.extend(plan.concerns.iter().cloned().map(Into::into));
        Self {
            plan,
            record,
            pace: Pace::new(plan.depth, has_counters),
            done: 0,
            repeats: vec![Vec::new(); plan.steps.len()],
            deadline: None,
            may_be_busy: false,
            waits: 0,
        }
    }

    /// `elapsed` is the seconds since the run began.
    pub fn next(&mut self, elapsed: f64) -> Option<Next> {
        let remaining = &self.plan.steps[self.done..];
        let budgeted = self.plan.steps.iter().take_while(|step| step.priority != Priority::Last).count();
        if self.done == budgeted
            && let Some(repeat) = self.next_repeat(elapsed)
        {
            return Some(repeat);
        }
        let (step, later) = remaining.split_first()?;
        self.done += 1;
        let budget = self.plan.budget_seconds - elapsed;
        let mut step = self.resolved(step);
        let allowance = self.pace.allow(&step, later.iter(), budget);
        let limit = self.plan.budget_seconds.max(if self.plan.depth == Depth::Full { LONGEST_SECONDS } else { 0.0 });
        if let Work::Kernels { kernels, .. } = &mut step.work
            && step.priority == Priority::Twin
            && elapsed + allowance.seconds > limit
            && kernels.iter().any(|it| KEY_KERNELS.contains(&it.kernel))
        {
            kernels.retain(|it| KEY_KERNELS.contains(&it.kernel));
        }
        let seconds_left = self.pace.expect(remaining.iter(), budget);
        Some(Next { step, effort: allowance.effort, seconds_left, repeated_for: None, hurried: allowance.hurried })
    }

    /// The step with the thread counts that earlier scans have shown.
    fn resolved(&self, step: &Step) -> Step {
        let (mut step, best_of) = (step.clone(), |domain| self.best_threads(domain));
        let target = &step.target;
        match &mut step.work {
            Work::Scan(counts) if counts.threads.is_empty() => {
                let best: usize = target.parts.iter().filter_map(|&part| best_of(part)).sum();
                // Within a few cores of all, it is all: domains may differ by one.
                if best > 0 && !are_alike(best, target.cores) && best < target.cores {
                    counts.threads.push(best);
                }
                counts.threads.push(target.cores);
            }
            Work::Kernels { threads, .. } => *threads = best_of(target.domain).map(|best| best.min(target.order.len())),
            _ => {}
        }
        step
    }

    /// By the domain's own scan, or until it has one, by that of the domain which it repeats.
    fn best_threads(&self, domain: Domain) -> Option<usize> {
        let twin_of = || self.plan.steps.iter().find(|step| step.target.domain == domain)?.target.twin_of;
        let reference = self.record.reference(domain).or_else(|| self.record.reference(twin_of()?))?;
        Some(best_point(&reference.scan)?.threads)
    }

    fn cause_to_repeat(&self, index: usize) -> Option<Repeat> {
        let (step, earlier) = (&self.plan.steps[index], &self.repeats[index]);
        if earlier.len() >= MOST_REPEATS || earlier.contains(&Repeat::Contradiction) {
            return None;
        }
        let stale = || repeats::has_stale_threads(&self.record, step).then_some(Repeat::Disturbance);
        repeats::cause(&self.record, step).or_else(stale)
    }

    fn next_repeat(&mut self, elapsed: f64) -> Option<Next> {
        let budget = self.plan.budget_seconds;
        let latest = (budget.max(elapsed) + SPARE_SECONDS).min(LONGEST_SECONDS.max(budget + SPARE_SECONDS));
        let seconds_left = *self.deadline.get_or_insert(latest) - elapsed;
        derive(&mut self.record);
        for index in 0..self.done {
            let Some(cause) = self.cause_to_repeat(index) else { continue };
            let mut step = self.resolved(&self.plan.steps[index]);
            if let (Repeat::Contradiction, Some(best)) = (cause, repeats::sweeps_best_threads(&self.record, &step))
                && let Work::Kernels { threads, .. } = &mut step.work
            {
                *threads = Some(best);
            }
            // A reference's scan is of no use unless its kernels can follow.
            let allowance = self.pace.allow(&step, std::iter::empty(), seconds_left / 2.0);
            if allowance.seconds > seconds_left {
                continue;
            }
            if self.may_be_busy {
                return self.wait(allowance.seconds);
            }
            self.repeats[index].push(cause);
            let (mut effort, hurried) = (allowance.effort, allowance.hurried);
            if cause == Repeat::Contradiction || self.plan.depth == Depth::Brief {
                effort.rounds = effort.rounds.min(BRIEF_REPEAT_ROUNDS);
            }
            return Some(Next { step, effort, seconds_left: allowance.seconds, repeated_for: Some(cause), hurried });
        }
        None
    }

    fn wait(&mut self, seconds_left: f64) -> Option<Next> {
        if self.waits >= if self.plan.depth == Depth::Full { MOST_WAITS } else { MOST_WAITS / 2 } {
            return None;
        }
        self.waits += 1;
        let step =
            Step { target: Target::default(), work: Work::Idle { seconds: WAIT_SECONDS }, priority: Priority::Last };
        let (effort, repeated_for) = (Effort::new(1, 1, WAIT_SECONDS), Some(Repeat::Disturbance));
        Some(Next { step, effort, seconds_left, repeated_for, hurried: false })
    }

    /// Takes in what a step observed in this many seconds. `is_whole` is false if it was cut short.
    pub fn enter(&mut self, next: &Next, outcome: Outcome, seconds: f64, is_whole: bool) {
        let step = &next.step;
        self.may_be_busy = repeats::leaves_doubt(&outcome);
        if next.repeated_for.is_none() || is_whole && repeats::is_no_worse(&self.record, step, &outcome) {
            results::enter(&mut self.record, self.plan, step, outcome);
        }
        if let Some(reference) = self.record.reference(step.target.domain) {
            self.pace.learn(&step.target, &reference.scan);
        }
        let has_rounds = matches!(step.work, Work::Scan(_) | Work::Kernels { .. } | Work::Sweep { .. });
        self.record.steps.push(StepTaken {
            task: step.work.task(),
            domain: step.target.domain,
            rounds: has_rounds.then_some(next.effort.rounds),
            hurried: has_rounds && next.hurried,
            seconds,
            repeated_for: next.repeated_for,
        });
    }

    /// The record with its conclusions. `load` is that of the whole run.
    pub fn finish(self, complete: bool, load: Load) -> Record {
        let mut record = Record { complete, load: Some(load), ..self.record };
        record.summary.seconds = Some(load.seconds);
        // A sum is made of its parts' rates as the analysis has corrected them.
        derive(&mut record);
        results::complete_references(&mut record, self.plan);
        derive(&mut record);
        record
    }
}
