//! Each core alone, then all at once, in interleaved rounds.

use super::session::Session;
use crate::plan::points::CoreSchedule;
use crate::record::CoreResult;
use anyhow::Result;

/// `cpus` are in the order in which a team has them: domain by domain.
pub fn test(session: &mut Session, cpus: &[u32]) -> Result<Vec<CoreResult>> {
    let schedule = CoreSchedule::new(cpus.len());
    let mut cores: Vec<CoreResult> = cpus.iter().map(|&cpu| CoreResult { cpu, ..CoreResult::default() }).collect();
    'rounds: for _ in 0..schedule.rounds {
        for core in &mut cores {
            if !session.goes_on() {
                break 'rounds;
            }
            core.alone.extend(session.bench.probe_cores(&[core.cpu], schedule.alone_seconds)?);
        }
        for (core, sample) in cores.iter_mut().zip(session.bench.probe_cores(cpus, schedule.together_seconds)?) {
            core.together.push(sample);
        }
        session.look();
    }
    cores.sort_by_key(|core| core.cpu);
    Ok(cores)
}
