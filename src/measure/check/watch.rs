//! One watched run, from the application's start to the end of the node's last rank.

use crate::counters::{self, Meter, Request, Subject};
use crate::launch::ranks::{Leader, own_rank};
use crate::launch::{Ended, Family, GRACE, Launch};
use crate::machine::Root;
use crate::machine::launcher::Launcher;
use crate::machine::load::children_usage;
use crate::machine::processes::{Lineage, is_running};
use crate::measure::markers::{self, Preload, SharedBoard};
use crate::measure::sampler::{self, Probe, RegionProbe, Roots, Sampler};
use crate::record::{Concern, JobPart, Rank, Record, Source};
use anyhow::Result;
use std::time::{Duration, Instant};

/// Five samples to a phase, each long enough for multiplexed counters.
const INTERVAL: Duration = Duration::from_millis(200);
const IDLE_WINDOW: Duration = Duration::from_millis(100);
/// How soon an event that sends no signal is noticed: a rank arriving or ending.
const POLL: Duration = Duration::from_millis(10);

/// What is saved while a run goes on.
#[derive(Clone, Copy)]
pub struct Saving<'a> {
    /// Saves the record so far, since a launcher may kill memsat without a warning.
    pub keeper: Option<&'a dyn Fn(Record)>,
    pub samples: Option<&'a std::fs::File>,
}

pub struct Job<'a> {
    pub launcher: &'a Launcher,
    pub leader: Leader,
}

/// When the marker library is preloaded.
#[derive(Clone, Copy, PartialEq)]
pub enum Markers {
    Always,
    IfUsed,
    /// No regions are reported at all.
    Never,
}

pub struct Start<'a> {
    pub launch: Launch,
    pub markers: Markers,
    pub wait_children: bool,
    pub job: Option<Job<'a>>,
}

impl Start<'_> {
    /// Has the application's markers report to this board. The result must be kept until the application has ended.
    pub fn connect_markers(&mut self, board: &str, rank: u32) -> Result<Option<Preload>> {
        self.launch.environment.extend(markers::board_variables(board, rank));
        let is_wanted = self.markers == Markers::Always || markers::uses_markers(&self.launch.command);
        let preload = is_wanted.then(Preload::new).transpose()?;
        self.launch.environment.extend(preload.iter().flat_map(Preload::variables));
        Ok(preload)
    }
}

fn open_counters(record: &mut Record, user_events: &[String], subjects: &[Subject]) -> Result<Meter> {
    let (meter, counters) =
        counters::open(&Root::live(), &record.machine, Request { user_events, links: true, subjects })?;
    record.counters = counters;
    Ok(meter)
}

fn start_sampler(record: &Record, meter: Meter, board: Option<&SharedBoard>, saving: Saving, roots: Roots) -> Sampler {
    let (root, topology) = (Root::live(), &record.machine.topology);
    let mut probes = sampler::application_probes(&root, topology, meter);
    probes.extend(sampler::estimating_probes(record, board.map(SharedBoard::regions), saving.samples));
    probes.extend(board.map(|board| Box::new(RegionProbe::new(board)) as Box<dyn Probe>));
    Sampler::start(root, Box::new(Instant::now()), topology, probes, roots)
}

fn until_due(sampler: &Sampler) -> Duration {
    INTERVAL.mul_f64(sampler.jitter()).saturating_sub(Duration::from_secs_f64(sampler.open_seconds()))
}

/// Each time a quarter later, and at least every minute.
fn next_save(started: Instant) -> Instant {
    Instant::now() + (started.elapsed() / 4).clamp(Duration::from_secs(1), Duration::from_secs(60))
}

/// Completes `record.check`, except for the verdict. Ctrl-C is the usual way to stop watching a process that runs on.
pub fn watch_process(
    mut record: Record,
    family: &mut Family,
    pid: u32,
    duration: Option<Duration>,
    user_events: &[String],
    saving: Saving,
) -> Result<Record> {
    let root = Root::live();
    let threads = Lineage::new(&root).tree(pid).into_iter().flat_map(|process| process.threads);
    let meter = open_counters(&mut record, user_events, &Vec::from_iter(threads.map(Subject::Thread)))?;
    let roots = Roots { pids: &[pid], are_wrappers: false };
    let (mut sampler, started) = (start_sampler(&record, meter, None, saving, roots), Instant::now());
    let so_far = |sampler: &Sampler| {
        let mut record = record.clone();
        sampler.report(record.check.get_or_insert_default());
        record
    };
    let (left, mut save_at) = (|| duration.unwrap_or(Duration::MAX).saturating_sub(started.elapsed()), started);
    loop {
        family.wait(until_due(&sampler).min(left()));
        if !is_running(&root, pid) || family.interrupted || left().is_zero() {
            break;
        }
        if until_due(&sampler).is_zero() {
            sampler.sample(roots);
        }
        if let Some(keep) = saving.keeper.filter(|_| Instant::now() >= save_at) {
            keep(so_far(&sampler));
            save_at = next_save(started);
        }
    }
    sampler.sample_fully(roots);
    sampler.finish();
    family.interrupted = false;
    Ok(Record { complete: true, ..so_far(&sampler) })
}

/// Completes `record.check`, except for the verdict. A command that cannot start is a result, not an error.
pub fn watch_command(
    mut record: Record,
    family: &mut Family,
    mut start: Start,
    user_events: &[String],
    saving: Saving,
) -> Result<Record> {
    let mut meter = open_counters(&mut record, user_events, &[Subject::Children])?;
    // In a job, another rank may be running already.
    if meter.sees_sockets() && start.job.is_none() {
        record.counters.idle = meter.sample_for(IDLE_WINDOW).sockets();
    }
    let mut warn =
        |error: anyhow::Error| record.warnings.push(Concern::NoMarkers { error: format!("{error:#}") }.into());
    let board = (start.markers != Markers::Never).then(SharedBoard::new).and_then(|it| it.map_err(&mut warn).ok());
    let rank = start.job.as_ref().map_or(0, |job| job.launcher.rank);
    let address = board.as_ref().map(SharedBoard::address);
    let preload = address.as_ref().and_then(|address| start.connect_markers(address, rank).map_err(warn).ok()?);
    start.job.iter_mut().for_each(|job| job.leader.board.clone_from(&address));
    let sampler = start_sampler(
        &record,
        meter,
        board.as_ref(),
        saving,
        Roots { pids: &[std::process::id()], are_wrappers: true },
    );
    family.ended.clear();
    let mut run = Run { record, family, start, board, preload, sampler, saving, started: Instant::now(), leftovers: 0 };
    run.keep();
    run.sample(Sampler::skip);
    run.started = Instant::now();
    match run.family.start(&run.start.launch) {
        Ok(pid) => run.sampler.follow(pid),
        Err(error) => run.record.check.get_or_insert_default().start_error = Some(format!("{error:#}")),
    }
    run.follow();
    run.see_off();
    run.sampler.finish();
    let record = run.so_far();
    Ok(Record { complete: record.check.as_ref().is_some_and(|check| check.ended_well()), ..record })
}

struct Run<'a, 'job> {
    record: Record,
    family: &'a mut Family,
    start: Start<'job>,
    board: Option<SharedBoard>,
    preload: Option<Preload>,
    sampler: Sampler,
    saving: Saving<'a>,
    started: Instant,
    leftovers: usize,
}

impl Run<'_, '_> {
    fn leader(&self) -> Option<&Leader> {
        self.start.job.as_ref().map(|job| &job.leader)
    }

    fn with_leader(&mut self, act: fn(&mut Leader)) {
        self.start.job.iter_mut().for_each(|job| act(&mut job.leader));
    }

    fn sample(&mut self, how: fn(&mut Sampler, Roots)) {
        let mut pids = self.leader().map(Leader::pids).unwrap_or_default();
        pids.push(std::process::id());
        how(&mut self.sampler, Roots { pids: &pids, are_wrappers: true });
    }

    fn keep(&self) {
        self.saving.keeper.into_iter().for_each(|keep| keep(self.so_far()));
    }

    fn is_at_work(&self) -> bool {
        self.family.is_at_work(self.start.wait_children) || self.leader().is_some_and(Leader::has_ranks_at_work)
    }

    /// Until we end, the launcher cannot know that our rank failed, and the others may wait for it for ever.
    fn waits_for_others(&self) -> bool {
        let is_patient = |ended: &Ended| ended.status == 0 && !self.family.interrupted || ended.at.elapsed() < GRACE;
        self.family.ended.last().is_some_and(is_patient)
    }

    fn follow(&mut self) {
        let (mut save_at, mut knew_of_trouble) = (next_save(self.started), false);
        loop {
            let (was_idle, paused_before) = (!self.is_at_work() || self.family.is_stopped(), self.family.paused);
            let expects_more = self.leader().is_some_and(Leader::expects_more);
            let longest = if expects_more || !self.family.is_running() { POLL } else { INTERVAL };
            self.family.wait(until_due(&self.sampler).min(longest));
            self.with_leader(Leader::serve);

            let others_remain = self.leader().is_some_and(|leader| leader.expects_more() || leader.has_ranks_at_work());
            let goes_on = self.family.is_at_work(self.start.wait_children) || others_remain && self.waits_for_others();
            let (is_idle, is_due) =
                (!self.is_at_work() || self.family.is_stopped(), until_due(&self.sampler).is_zero());
            let ended = self.leader().map(Leader::newly_ended).unwrap_or_default();
            let in_trouble = self.family.interrupted || self.family.ended.iter().any(|ended| ended.status != 0);
            let has_news = in_trouble && !knew_of_trouble || is_due && ended.iter().any(|&status| status != Some(0));
            let saves = goes_on && self.saving.keeper.is_some() && (has_news || is_due && Instant::now() >= save_at);
            if was_idle || self.family.paused > paused_before {
                if is_due || !is_idle {
                    self.sample(Sampler::skip);
                }
            } else if !goes_on || is_idle || saves || is_due && !ended.is_empty() {
                self.sample(Sampler::sample_fully);
            } else if is_due {
                self.sample(Sampler::sample);
            }
            if saves {
                self.keep();
                (save_at, knew_of_trouble) = (next_save(self.started), in_trouble);
            }
            if !goes_on {
                return;
            }
            if is_due {
                self.with_leader(Leader::release_ended);
            }
        }
    }

    /// What happens from here on is no part of the run's time.
    fn see_off(&mut self) {
        if self.family.is_at_work(true) || self.family.interrupted || self.leader().is_some_and(Leader::has_connections)
        {
            self.keep();
        }
        self.with_leader(Leader::release_ended);
        self.leftovers = self.family.count_leftovers();
        let deadline = Instant::now() + 3 * GRACE;
        let awaits_reports = |leader: &Leader| leader.has_connections() && !leader.has_ranks_at_work();
        while self.leader().is_some_and(awaits_reports) && Instant::now() < deadline {
            self.family.wait(POLL);
            self.with_leader(Leader::serve);
        }
    }

    fn job_part(&self, Job { launcher, leader }: &Job) -> JobPart {
        let own = own_rank(launcher, &self.record.machine, self.family, self.started);
        let mut ranks: Vec<Rank> = leader.reports().map(|report| report.rank.clone()).chain([own]).collect();
        ranks.sort_by_key(|rank| rank.rank);
        JobPart {
            launcher: launcher.name.into(),
            size: launcher.size,
            hosts: launcher.hosts.clone(),
            folder: None,
            ranks,
        }
    }

    /// Marked incomplete.
    fn so_far(&self) -> Record {
        let mut record = self.record.clone();
        let check = record.check.get_or_insert_default();
        check.job = self.start.job.as_ref().map(|job| self.job_part(job));
        self.sampler.report(check);
        check.exit_status = self.family.ended.last().map(|ended| ended.status);
        if check.exit_status.is_some() {
            check.resident_bytes = check.resident_bytes.max(Some(children_usage().largest_resident_bytes));
        }
        check.disruptions.include(&self.family.disruptions(self.leftovers));
        for report in self.leader().into_iter().flat_map(Leader::reports) {
            check.disruptions.include(&report.disruptions);
        }
        if check.disruptions.leftover_processes > 0 {
            record.warnings.push(Concern::LeftoverProcesses { count: check.disruptions.leftover_processes }.into());
        }
        let saw_likwid = check.sampling.as_ref().is_some_and(|sampling| sampling.saw_likwid);
        if saw_likwid && self.start.markers == Markers::IfUsed && self.preload.is_none() && check.regions.is_empty() {
            record.warnings.push(Concern::MarkersNotLoaded.into());
        }
        if self.board.as_ref().is_some_and(SharedBoard::has_dropped_regions) {
            record.warnings.push(Concern::RegionsDropped.into());
        }
        if record.counters.source == Some(Source::CoreMisses)
            && check.job.as_ref().is_some_and(|job| job.ranks.len() > 1)
        {
            record.warnings.push(Concern::OneRankCounted.into());
        }
        record
    }
}
