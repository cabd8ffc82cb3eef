//! Analyses a check's saved samples afresh, in place of what its record kept of them.

use crate::record::raw_samples::{FILE_NAME, Reader};
use crate::record::{Check, Pattern, Record, Usage};
use anyhow::{Context, Result};
use memsat_profiler::analysis::Reducer;
use std::path::Path;

/// A sample may be several turns joined. Which of its threads could not be chosen is known only to the record.
fn usage_of_sample(saved: &[Usage], turns: &[(f64, Vec<Usage>)]) -> Vec<Usage> {
    let sampled: f64 = saved.iter().filter(|it| it.pattern != Pattern::Unsampled).map(|it| it.share).sum();
    let parts = turns.iter().flat_map(|(cpu_seconds, usage)| usage.iter().map(move |it| (*cpu_seconds, it)));
    let all: f64 = parts.clone().map(|(cpu_seconds, it)| cpu_seconds * it.share).sum();
    let unsampled = saved.iter().filter(|it| it.pattern == Pattern::Unsampled).map(|it| (1.0, it));
    Usage::blend(parts.map(|(cpu_seconds, it)| (sampled * cpu_seconds / all, it)).chain(unsampled))
}

fn replay_into(check: &mut Check, mut reader: Reader) -> Result<()> {
    let mut reducer = Reducer::new(reader.hardware.clone());
    let mut turns = vec![Vec::new(); check.samples.len()];
    let mut last_end = 0.0;
    while let Some(turn) = reader.next_turn()? {
        let usage = Usage::of_shares(&reducer.take(&turn));
        let cpu_seconds = turn.batches.iter().map(|batch| batch.weighted_seconds()).sum();
        let middle = turn.run_seconds.midpoint(last_end);
        let sample = check.samples.partition_point(|it| it.start_seconds + it.seconds < middle);
        // A turn that took no time of the run was a pause.
        if let Some(of_sample) = turns.get_mut(sample).filter(|_| turn.run_seconds > last_end) {
            of_sample.push((cpu_seconds, usage));
        }
        last_end = turn.run_seconds;
    }
    for (sample, turns) in check.samples.iter_mut().zip(turns) {
        sample.usage = usage_of_sample(&sample.usage, &turns);
    }
    check.set_profile(&reducer);
    Ok(())
}

/// Does nothing unless the folder has samples that belong to this record.
pub fn replay(record: &mut Record, folder: &Path) -> Result<()> {
    let path = folder.join(FILE_NAME);
    let Some(check) = record.check.as_mut().filter(|_| path.is_file()) else { return Ok(()) };
    let replay = |reader: Reader| if reader.created == record.created { replay_into(check, reader) } else { Ok(()) };
    let replayed = Reader::open(&path).and_then(replay);
    replayed.with_context(|| format!("cannot replay {}; name the record.json beside it to do without", path.display()))
}
