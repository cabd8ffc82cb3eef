//! What else a run shows besides the verdict: the binding, the network, the last-level cache, the pages and other load.

use super::footprint::Footprint;
use super::path::Paths;
use crate::analysis::load::is_other_load;
use crate::analysis::phases::{self, share_of_run};
use crate::record::timeline::join_all;
use crate::record::{Advice, Check, CoreGroup, Domain, Evidence, Level, Sample, Verdict};
use crate::stats::most;
use crate::thresholds::{BACKGROUND, NEARLY_ALL};
use std::collections::BTreeSet;

/// A remark that has no say in the verdict.
pub struct Note {
    pub evidence: Evidence,
    pub advice: Option<Advice>,
}

impl From<Evidence> for Note {
    fn from(evidence: Evidence) -> Self {
        Self { evidence, advice: None }
    }
}

pub fn notes(paths: &Paths, check: &mut Check) -> Vec<Note> {
    let mut notes = full_ports(check);
    if let Some(crowding) = check.crowding.as_ref().filter(|it| it.seconds > (1.0 - NEARLY_ALL) * check.seconds) {
        let evidence = Evidence::Crowded { threads: crowding.threads, cpus: crowding.cpus.clone() };
        notes.push(Note { evidence, advice: Some(Advice::BindWider) });
    }
    if let Some(whole) = join_all(&check.samples) {
        let footprint = paths.run_footprint();
        notes.extend(cache_traffic(paths, check, &whole, &footprint).map(Note::from));
        notes.extend(misplaced_pages(paths, &footprint));
        let cores: f64 = whole.sockets.iter().map(|socket| socket.foreign_cores).sum();
        if is_other_load(cores, BACKGROUND, paths.record.machine.topology.cores.len() as f64) {
            notes.push(Evidence::OtherProcesses { cores }.into());
        }
    }
    if let Some(origin) = check.reference.as_ref().filter(|origin| !origin.differences.is_empty()) {
        notes.push(Evidence::ReferenceDiffers(origin.differences.clone()).into());
    }
    notes
}

fn full_ports(check: &mut Check) -> Vec<Note> {
    let (mut notes, criteria) = (Vec::new(), check.thresholds);
    for (index, port) in check.ports.iter_mut().enumerate() {
        let Some(link_gbs) = port.link_gbs else { continue };
        let shares: Vec<f64> =
            check.samples.iter().map(|it| it.ports_gbs.get(index).unwrap_or(&0.0) / link_gbs).collect();
        let inside = phases::find(&check.samples, &shares, criteria.phase_seconds, criteria.ceiling_share).inside;
        let share = share_of_run(&check.samples, |index| inside[index]);
        port.full_share = Some(share);
        if share > 0.0 && share >= criteria.run_share {
            let memory_cleared = check.verdict == Verdict::NotSaturated;
            let evidence = Evidence::PortFull { name: port.name.clone(), link_gbs, share, memory_cleared };
            notes.push(Note { evidence, advice: Some(Advice::SendLess) });
        }
    }
    notes
}

fn cache_traffic(paths: &Paths, check: &Check, whole: &Sample, footprint: &Footprint) -> Option<Evidence> {
    let core = whole.core.as_ref().filter(|core| core.l2_gbs.is_some() || core.l3_gbs.is_some())?;
    let sweeps = paths.record.sweeps.iter().filter(|sweep| sweep.level == Level::L3);
    let domains: BTreeSet<u32> = footprint.occupied().iter().map(|group| group.numa).collect();
    let plateau = most(sweeps.filter_map(|sweep| sweep.knee.plateau_gbs)).map(|gbs| gbs * domains.len().max(1) as f64);
    let near_plateau_gbs = plateau.filter(|&plateau| core.l3_gbs >= Some(check.thresholds.ceiling_share * plateau));
    Some(Evidence::CacheTraffic { l2_gbs: core.l2_gbs, l3_gbs: core.l3_gbs, near_plateau_gbs })
}

fn misplaced_pages(paths: &Paths, footprint: &Footprint) -> Option<Note> {
    let (&node, _) = footprint.pages.iter().find(|(_, share)| **share >= NEARLY_ALL)?;
    let home = paths.groups.iter().find(|group| group.numa == node)?;
    let idle = footprint.occupied().into_iter().find(|group| group.numa != node)?;
    let is_split = paths.record.machine.settings.numa_nodes_per_socket > 1;
    let domain = |group: &CoreGroup| if is_split { Domain::Numa(group.numa) } else { Domain::Socket(group.socket) };
    let evidence = Evidence::PagesMisplaced { home: domain(home), idle: domain(idle) };
    Some(Note { evidence, advice: Some(Advice::PlacePages) })
}
