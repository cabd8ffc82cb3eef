//! The cache lines that threads take turns to write. Timer samples pile up where each thread waits for such a line.

use super::thresholds::{SAMPLES_ON_LINE, SIMULTANEOUS_CORES};
use crate::samples::{Batch, TimerSample};
use std::collections::{BTreeMap, BTreeSet};

pub struct SharedLines {
    line_bytes: u64,
    /// Each with its process.
    lines: BTreeSet<(u32, u64)>,
}

#[derive(Default)]
struct Users {
    cores: f64,
    is_written: bool,
}

fn line(sample: &TimerSample, line_bytes: u64) -> Option<u64> {
    sample.pointer.filter(|_| !sample.code.access.is_string())?.checked_div(line_bytes)
}

/// Of one turn.
pub fn shared_lines(batches: &[Batch], line_bytes: u64) -> SharedLines {
    let mut users = BTreeMap::<(u32, u64), Users>::new();
    for batch in batches {
        let mut own = BTreeMap::<u64, Vec<&TimerSample>>::new();
        batch
            .samples
            .iter()
            .for_each(|it| line(it, line_bytes).into_iter().for_each(|at| own.entry(at).or_default().push(it)));
        let seconds = batch.samples.last().map_or(0.0, |last| last.seconds - batch.start_seconds);
        for (line, samples) in own.into_iter().filter(|(_, samples)| samples.len() >= SAMPLES_ON_LINE) {
            let users = users.entry((batch.pid, line)).or_default();
            users.cores += (batch.cpu_seconds / seconds).min(1.0);
            users.is_written |= samples.iter().any(|sample| sample.code.access.writes());
        }
    }
    users.retain(|_, users| users.is_written && users.cores >= SIMULTANEOUS_CORES);
    SharedLines { line_bytes, lines: users.into_keys().collect() }
}

impl SharedLines {
    pub fn hold(&self, pid: u32, sample: &TimerSample) -> bool {
        line(sample, self.line_bytes).is_some_and(|line| self.lines.contains(&(pid, line)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::{Access, Code};

    #[test]
    fn a_line_is_shared_only_if_threads_that_run_together_use_it_and_one_writes() {
        let batch = |pid, address, access, cpu_seconds| {
            let code = Code { access, ..Code::default() };
            let sample = TimerSample { seconds: 0.2, pointer: Some(address), code, ..TimerSample::default() };
            Batch { pid, cpu_seconds, samples: vec![sample; 3], ..Batch::default() }
        };
        let is_shared =
            |first: Batch, second| shared_lines(&[first.clone(), second], 64).hold(first.pid, &first.samples[0]);
        let reader = || batch(1, 640, Access::Load, 0.2);
        assert!(is_shared(reader(), batch(1, 648, Access::Store, 0.2)));
        assert!(!is_shared(reader(), batch(1, 704, Access::Store, 0.2)));
        assert!(!is_shared(reader(), batch(1, 648, Access::Load, 0.2)));
        assert!(!is_shared(reader(), batch(2, 648, Access::Store, 0.2)));
        assert!(!is_shared(batch(1, 640, Access::Atomic, 0.1), batch(1, 640, Access::Atomic, 0.1)));
    }
}
