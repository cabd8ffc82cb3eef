//! One watched run, from the application's start to the end of the node's last rank.

use super::family::{Family, GRACE, Launch};
use super::markers;
use super::processes::{descendants, is_running};
use super::ranks::Leader;
use super::regions::Regions;
use super::sampler::{Roots, Sampler};
use crate::counters::{self, Request, Subject};
use crate::machine::Root;
use crate::machine::launcher::Launcher;
use crate::machine::load::children_usage;
use crate::record::{Concern, JobPart, Rank, Record, Source};
use anyhow::Result;
use std::time::{Duration, Instant};

const IDLE_WINDOW: Duration = Duration::from_millis(100);
/// How soon an event that sends no signal is noticed: a rank arriving or ending.
const POLL: Duration = Duration::from_millis(10);

pub enum Watched<'a> {
    Command { launch: Launch, markers: bool, wait_children: bool, job: Option<(&'a Launcher, Leader)> },
    Pid { pid: u32, duration: Option<Duration> },
}

/// Completes `record.check`, except for the verdict. A command that cannot start is a result, not an error.
pub fn watch(record: &mut Record, family: &mut Family, watched: Watched, user_events: &[String]) -> Result<()> {
    let subjects = match watched {
        Watched::Command { .. } => vec![Subject::Children],
        Watched::Pid { pid, .. } => {
            descendants(&[pid]).into_iter().flat_map(|process| process.threads).map(Subject::Thread).collect()
        }
    };
    let (mut meter, counters) =
        counters::open(&Root::live(), &record.machine, Request { user_events, links: true, subjects: &subjects })?;
    record.counters = counters;
    // Elsewhere the application, or another rank of it, is already running.
    if meter.sees_sockets() && matches!(watched, Watched::Command { job: None, .. }) {
        record.counters.idle = meter.sample_for(IDLE_WINDOW).sockets();
    }
    let (check, topology) = (record.check.take().unwrap_or_default(), record.machine.topology.clone());
    let sampler = match watched {
        Watched::Pid { pid, duration } => {
            let mut sampler =
                Sampler::start(check, &topology, meter, None, Roots { pids: &[pid], are_wrappers: false });
            follow_attached(&mut sampler, family, pid, duration);
            // Ctrl-C is the usual way to stop watching a process that runs on.
            family.interrupted = false;
            sampler
        }
        Watched::Command { mut launch, markers, wait_children, mut job } => {
            let staged = markers.then(|| anyhow::Ok((markers::stage()?, Regions::new()?))).transpose();
            let lost = |error| record.warnings.push(Concern::NoMarkers { error: format!("{error:#}") }.into());
            let (library, regions) = staged.map_err(lost).ok().flatten().unzip();
            if let Some(((_, library), regions)) = library.as_ref().zip(regions.as_ref()) {
                launch.environment.extend(markers::environment(
                    library,
                    regions.path(),
                    job.as_ref().map_or(0, |(launcher, _)| launcher.rank),
                ));
                job.iter_mut().for_each(|(_, leader)| leader.markers = Some((library.clone(), regions.path().into())));
            }
            let mut sampler = Sampler::start(
                check,
                &topology,
                meter,
                regions,
                Roots { pids: &[std::process::id()], are_wrappers: true },
            );
            let started = Instant::now();
            sampler.check.start_error = family.start(&launch).err().map(|error| format!("{error:#}"));
            follow_children(&mut sampler, family, job.as_mut().map(|(_, leader)| leader), wait_children);
            let leftovers = family.end_leftovers();
            if leftovers > 0 {
                record.warnings.push(Concern::LeftoverProcesses { count: leftovers }.into());
            }
            let ended = family.ended.pop();
            sampler.check.exit_status = ended.map(|ended| ended.status);
            sampler.check.resident_bytes =
                sampler.check.resident_bytes.max(ended.map(|_| children_usage().largest_resident_bytes));
            sampler.check.job = job.map(|(launcher, leader)| {
                let (seconds, exit_status) =
                    (ended.map(|ended| (ended.at - started).as_secs_f64()), sampler.check.exit_status);
                let cpus = launch.cpus.unwrap_or(topology.allowed.clone());
                let mut ranks = leader.ranks();
                ranks.push(Rank { rank: launcher.rank, cpus, seconds, exit_status, ..Rank::default() });
                ranks.sort_by_key(|rank| rank.rank);
                JobPart {
                    launcher: launcher.name.into(),
                    size: launcher.size,
                    hosts: launcher.hosts.clone(),
                    folder: None,
                    ranks,
                }
            });
            sampler
        }
    };
    finish(record, sampler);
    record.complete = !family.interrupted;
    Ok(())
}

fn finish(record: &mut Record, Sampler { mut check, regions, .. }: Sampler) {
    if let Some(regions) = regions {
        let (found, mut by_rank) = regions.results();
        check.regions = found;
        for rank in check.job.iter_mut().flat_map(|job| &mut job.ranks) {
            rank.region_seconds = by_rank.remove(&rank.rank).unwrap_or_default();
        }
        if regions.dropped() > 0 {
            record.warnings.push(Concern::RegionsDropped.into());
        }
    }
    if record.counters.source == Some(Source::CoreMisses) && check.job.as_ref().is_some_and(|job| job.ranks.len() > 1) {
        record.warnings.push(Concern::OneRankCounted.into());
    }
    record.check = Some(check);
}

fn follow_attached(sampler: &mut Sampler, family: &mut Family, pid: u32, duration: Option<Duration>) {
    let started = Instant::now();
    while is_running(pid) && !family.interrupted && duration.is_none_or(|duration| started.elapsed() < duration) {
        let left = duration.map_or(Duration::MAX, |duration| duration.saturating_sub(started.elapsed()));
        family.wait(sampler.due.saturating_duration_since(Instant::now()).min(left));
        sampler.sample(Roots { pids: &[pid], are_wrappers: false });
    }
}

fn follow_children(sampler: &mut Sampler, family: &mut Family, mut leader: Option<&mut Leader>, wait_children: bool) {
    loop {
        leader.iter_mut().for_each(|leader| leader.serve());
        let mut roots = leader.as_ref().map(|leader| leader.pids()).unwrap_or_default();
        let expects_more = leader.as_ref().is_some_and(|leader| leader.expects_more());
        let in_grace = family.ended.last().is_some_and(|ended| ended.at.elapsed() < GRACE);
        // Until we end, the launcher cannot know that our rank failed, and the others may wait for it for ever.
        let patient = !family.interrupted && family.ended.last().is_some_and(|ended| ended.status == 0);
        let ranks_remain = (expects_more || !roots.is_empty()) && (patient || in_grace);
        let children_remain = family.has_children() && (in_grace || wait_children && !family.interrupted);
        let goes_on = family.is_running() || ranks_remain || children_remain;
        if !goes_on || Instant::now() >= sampler.due {
            roots.push(std::process::id());
            sampler.sample(Roots { pids: &roots, are_wrappers: true });
        }
        if !goes_on {
            return;
        }
        let until_due = sampler.due.saturating_duration_since(Instant::now());
        family.wait(if expects_more || !family.is_running() { until_due.min(POLL) } else { until_due });
    }
}
