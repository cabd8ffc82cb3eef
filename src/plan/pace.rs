//! How long steps will take, and the effort that fits the time left.

use super::effort::Effort;
use super::options::Depth;
use super::points::{self, CoreSchedule};
use super::step::{Counts, Priority, Step, Work};
use super::targets::Target;
use super::tuning;
use crate::record::Point;
use crate::stats::most;

/// Pages that one core faults in and fills in a second, in GB; virtual machines are this slow.
const FILL_GBS: f64 = 1.0;
/// What checking a kernel's output costs, in passes.
pub const CHECK_PASSES: f64 = 0.7;

/// From the most thorough down.
const LADDER: [Effort; 6] = [
    Effort::new(5, 3, 0.1),
    Effort::new(3, 3, 0.1),
    Effort::new(2, 3, 0.1),
    Effort::new(2, 2, 0.06),
    Effort::new(1, 2, 0.05),
    Effort::new(1, 1, 0.02),
];
/// Where `--quick` starts, and the least for a curve: it is gone round twice, so that drift is no knee.
const TWO_BRIEF_ROUNDS: usize = 3;
const ONE_ROUND: usize = 4;
const LEAST: usize = LADDER.len() - 1;
/// For a check's own reference.
const BRIEF_LADDER: [Effort; LADDER.len()] = [
    Effort::new(5, 3, 0.05),
    Effort::new(3, 3, 0.03),
    Effort::brief(3, 2, 0.02),
    Effort::brief(2, 2, 0.02),
    Effort::brief(2, 1, 0.005),
    Effort::brief(1, 1, 0.005),
];
/// Of a brief plan's time, what its first scan may always take.
const SCAN_SHARE: f64 = 0.45;

/// What the plan knows of the machine's speed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pace {
    depth: Depth,
    has_counters: bool,
    /// One thread's GB/s, and a full domain's, once a scan has shown them.
    core_gbs: Option<f64>,
    domain_gbs: Option<f64>,
}

/// The effort for a step.
pub struct Allowance {
    pub effort: Effort,
    /// Whether that is less than the step gets where time is no matter.
    pub hurried: bool,
    /// What it and the steps after it would take.
    pub seconds: f64,
}

impl Pace {
    pub fn new(depth: Depth, has_counters: bool) -> Self {
        Self { depth, has_counters, ..Self::default() }
    }

    pub fn learn(&mut self, target: &Target, scan: &[Point]) {
        if let (None, Some(first)) = (self.core_gbs, scan.first()) {
            self.core_gbs = Some(first.model_gbs / first.threads as f64);
            self.domain_gbs = most(scan.iter().map(|point| point.model_gbs / target.parts.len() as f64));
        }
    }

    fn pass_bytes(target: &Target, threads: usize) -> f64 {
        3.0 * target.array_bytes_for(threads) as f64 * target.parts.len().min(threads) as f64
    }

    fn pass_seconds(&self, target: &Target, threads: usize) -> f64 {
        let domains = target.parts.len().min(threads) as f64;
        // A cautious guess, until measurements correct it.
        let full_gbs = self.domain_gbs.map_or((2.0 * target.cores as f64).max(20.0), |gbs| gbs * domains);
        let gbs = (self.core_gbs.unwrap_or(10.0) * threads as f64).min(full_gbs);
        Self::pass_bytes(target, threads) / (1e9 * gbs)
    }

    fn top_rung(&self) -> usize {
        if self.depth == Depth::Quick { TWO_BRIEF_ROUNDS } else { 0 }
    }

    /// The effort at a rung of the ladder, within what suits the step.
    fn effort(&self, step: &Step, rung: usize) -> Effort {
        let is_curve = matches!(step.work, Work::Scan(_) | Work::Sweep { .. });
        let effort = match step.priority {
            Priority::Twin if self.depth == Depth::Brief => BRIEF_LADDER[rung.max(ONE_ROUND)],
            _ if self.depth == Depth::Brief => BRIEF_LADDER[rung],
            Priority::Answer => Effort { soft_limit_seconds: 6.0, ..LADDER[0] },
            Priority::Twin if is_curve => LADDER[TWO_BRIEF_ROUNDS],
            Priority::Twin => LADDER[rung.max(ONE_ROUND)],
            _ if is_curve => LADDER[rung.min(TWO_BRIEF_ROUNDS)],
            _ => LADDER[rung],
        };
        if self.has_counters { effort.for_counters() } else { effort }
    }

    fn seconds(&self, step: &Step, effort: Effort) -> f64 {
        let target = &step.target;
        let visit = |pass: f64, bytes: f64| {
            let timed = (effort.samples as f64 * pass).max(effort.visit_seconds + pass / 2.0);
            (1.0 + CHECK_PASSES) * pass + if effort.is_long_pass(pass, bytes) { 0.0 } else { timed }
        };
        let in_memory = |threads: usize| visit(self.pass_seconds(target, threads), Self::pass_bytes(target, threads));
        let curve = |counts: &Counts, visit: &dyn Fn(usize) -> f64| {
            let spare = target.balanced.len().saturating_sub(counts.threads.len());
            let added = if counts.refine { points::REFINEMENTS.min(spare) } else { 0 };
            let round = counts.threads.iter().copied().chain(vec![target.cores; added]).map(visit).sum::<f64>();
            (effort.rounds as f64 * round).min((2.0 * round).max(effort.soft_limit_seconds + round))
        };
        match &step.work {
            Work::Idle { seconds } => *seconds,
            Work::Place(plans) => {
                let fill = plans.iter().map(|it| 3.0 * it.array_bytes as f64 / 1e9 / it.touchers.len().min(8) as f64);
                most(fill).unwrap_or(0.0) / FILL_GBS
            }
            Work::Scan(counts) if counts.threads.is_empty() => effort.rounds as f64 * in_memory(target.cores),
            Work::Scan(counts) => curve(counts, &in_memory),
            Work::Kernels { kernels, is_tuned, .. } => {
                let is_first = target.domain.is_numa() && target.twin_of.is_none();
                let trials = if is_first && *is_tuned { kernels.len() as f64 / 2.0 } else { 0.0 };
                let trial = tuning::trial_seconds(self.pass_seconds(target, target.cores));
                trials * trial + (effort.rounds * kernels.len()) as f64 * in_memory(target.cores)
            }
            Work::Sweep { counts, bytes_per_thread: Some(_), .. } => curve(counts, &|_| visit(0.004, 0.0)),
            Work::Sweep { counts, .. } => {
                tuning::trial_seconds(self.pass_seconds(target, 1)) + curve(counts, &in_memory)
            }
            Work::Sizes => 9.0,
            Work::Roofs { .. } => 1.0,
            Work::Latency => 5.0,
            Work::NumaMatrix { domains, memory_nodes } => {
                memory_nodes.len() as f64 * (1.5 + 0.4 * domains.len() as f64)
            }
            Work::Cores => CoreSchedule::new(target.cores).seconds(),
        }
    }

    /// The most effort for `step` that leaves its peers among `later` the same, and the others their least.
    pub fn allow<'a>(
        &self,
        step: &'a Step,
        later: impl Iterator<Item = &'a Step> + Clone,
        seconds_left: f64,
    ) -> Allowance {
        let budgeted = std::iter::once(step).chain(later.clone()).filter(|it| it.priority != Priority::Last);
        let total = |rung: usize| -> f64 {
            let rung_of = |other: &Step| if other.priority <= step.priority { rung } else { LEAST };
            budgeted.clone().map(|other| self.seconds(other, self.effort(other, rung_of(other)))).sum()
        };
        let top = self.top_rung();
        // Until the first scan has shown the pace, the later steps' times are guessed too long.
        let has_own_share = self.depth == Depth::Brief && step.priority == Priority::Answer;
        let fits_share =
            |rung| has_own_share && self.seconds(step, self.effort(step, rung)) <= SCAN_SHARE * seconds_left;
        let rung = (top..LEAST).find(|&rung| total(rung) <= seconds_left || fits_share(rung)).unwrap_or(LEAST);
        let effort = self.effort(step, rung);
        Allowance { effort, hurried: effort.rounds < self.effort(step, top).rounds, seconds: total(rung) }
    }

    /// What these steps are expected to take in all, given `budget_seconds` for those that share it.
    pub fn expect<'a>(&self, steps: impl Iterator<Item = &'a Step>, budget_seconds: f64) -> f64 {
        let top = self.top_rung();
        let (mut own, mut at_most, mut at_least) = (0.0, 0.0, 0.0);
        for step in steps {
            let at = |rung| self.seconds(step, self.effort(step, rung));
            if step.priority == Priority::Last {
                own += at(top);
            } else {
                at_most += at(top);
                at_least += at(LEAST);
            }
        }
        own + f64::min(at_most, budget_seconds).max(at_least)
    }
}
