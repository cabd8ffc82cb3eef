//! Which cores are slow against their own kind, beyond the noise.

use crate::record::{CoreResult, CoreSample, CpuSet, SlowCause, SlowScope, Topology};
use crate::stats::{median, most, quantile, spread};
use crate::thresholds::{SHARED_CORE, SLOW_ARITHMETIC, SLOW_BANDWIDTH};

/// Time that a CPU quota took cannot be told from time that another process took.
pub fn flag(cores: &mut [CoreResult], topology: &Topology, is_throttled: bool) {
    for kind in &topology.core_kinds {
        let peers: Vec<CoreResult> = cores.iter().filter(|core| kind.contains(core.cpu)).cloned().collect();
        let arithmetic = bar(&peers, |sample| sample.gflops, SLOW_ARITHMETIC);
        let bandwidth = bar(&peers, |sample| sample.gbs, SLOW_BANDWIDTH);
        for core in cores.iter_mut().filter(|core| kind.contains(core.cpu)) {
            let below = |bar: Option<f64>, part: fn(&CoreSample) -> f64| {
                most(core.alone.iter().map(part)).zip(bar).is_some_and(|(best, bar)| best < bar)
            };
            core.cause = if !is_throttled && lost_share(core).is_some_and(|lost| lost > SHARED_CORE) {
                Some(SlowCause::Shared)
            } else if below(arithmetic, |sample| sample.gflops) {
                Some(SlowCause::Arithmetic)
            } else {
                below(bandwidth, |sample| sample.gbs).then_some(SlowCause::Bandwidth)
            };
            core.slow = core.cause.is_some();
            core.scope = None;
        }
    }
    let tested: CpuSet = cores.iter().map(|core| core.cpu).collect();
    let slow: CpuSet = cores.iter().filter(|core| core.slow).map(|core| core.cpu).collect();
    for core in cores.iter_mut().filter(|core| core.slow) {
        let mostly_slow = |group: &CpuSet| {
            let members = group.and(&tested).len();
            group.contains(core.cpu) && members > 1 && 4 * group.and(&slow).len() >= 3 * members
        };
        core.scope = Some(if topology.packages.iter().any(|package| mostly_slow(&package.cpus)) {
            SlowScope::Socket
        } else if topology.caches_at(3).any(|(cpus, _)| mostly_slow(cpus)) {
            SlowScope::L3Group
        } else {
            SlowScope::Core
        });
    }
}

/// Its usual loss with all cores working, when other processes have no idle core to move to.
pub fn lost_share(core: &CoreResult) -> Option<f64> {
    median(core.together.iter().map(|sample| sample.lost_share))
}

/// The value that a healthy core beats at least once. The upper quartile holds even when a whole socket is slow.
fn bar(peers: &[CoreResult], part: fn(&CoreSample) -> f64, gap: f64) -> Option<f64> {
    let rounds: Vec<Vec<f64>> = peers.iter().map(|core| core.alone.iter().map(part).collect()).collect();
    let usual = quantile(rounds.iter().filter_map(|values| median(values.iter().copied())), 0.75)?;
    let noise = median(rounds.iter().filter_map(|values| spread(values)))?;
    Some(usual * (1.0 - gap.max(3.0 * noise)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Node;

    type Flag = (u32, SlowCause, SlowScope);

    fn flagged(kinds: &[&str], change: impl Fn(u32, usize, &mut CoreSample)) -> Vec<Flag> {
        let mut topology =
            Node { sockets: 2, groups_per_domain: 2, cores_per_group: 2, ..Node::default() }.machine().topology;
        topology.core_kinds = kinds.iter().map(|kind| kind.parse().unwrap()).collect();
        let core = |cpu: u32| {
            let sample = |round: usize| {
                let mut sample = CoreSample { gflops: 50.0 + (round % 3) as f64, gbs: 12.0, ..CoreSample::default() };
                change(cpu, round, &mut sample);
                sample
            };
            CoreResult {
                cpu,
                alone: (0..7).map(sample).collect(),
                together: (0..7).map(sample).collect(),
                ..CoreResult::default()
            }
        };
        let mut cores: Vec<_> = (0..8).map(core).collect();
        flag(&mut cores, &topology, true);
        assert!(cores.iter().all(|core| core.cause != Some(SlowCause::Shared)));
        flag(&mut cores, &topology, false);
        cores.iter().filter_map(|core| Some((core.cpu, core.cause?, core.scope?))).collect()
    }

    #[test]
    fn one_core_a_group_and_a_socket_are_told_apart() {
        let shared = flagged(&["0-7"], |cpu, _, sample| sample.lost_share = if cpu == 5 { 0.5 } else { 0.0 });
        assert_eq!(shared, [(5, SlowCause::Shared, SlowScope::Core)]);
        let group = flagged(&["0-7"], |cpu, _, sample| sample.gbs *= if cpu < 2 { 0.5 } else { 1.0 });
        assert_eq!(group, [0, 1].map(|cpu| (cpu, SlowCause::Bandwidth, SlowScope::L3Group)));
        let socket = flagged(&["0-7"], |cpu, _, sample| sample.gflops *= if cpu > 3 { 0.7 } else { 1.0 });
        assert_eq!(socket, [4, 5, 6, 7].map(|cpu| (cpu, SlowCause::Arithmetic, SlowScope::Socket)));
    }

    #[test]
    fn efficiency_cores_and_passing_disturbances_are_not_slow() {
        assert_eq!(flagged(&["0-3", "4-7"], |cpu, _, sample| sample.gflops *= if cpu > 3 { 0.4 } else { 1.0 }), []);
        assert_eq!(
            flagged(&["0-7"], |cpu, round, sample| sample.gflops *= if cpu == 2 && round < 5 { 0.5 } else { 1.0 }),
            []
        );
    }
}
