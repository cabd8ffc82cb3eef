//! Checks the counters against kernels whose traffic is known.

use super::rates;
use crate::record::{Diagnosis, Finding, KernelResult, Record, Reference, SelfCheck, SocketTraffic, Symptom, Timing};
use crate::stats::median;
use crate::thresholds::{FOREIGN, READS_ABSENT, READS_DOUBLED, READS_HALVED, READS_RIGHT, WRITES_RIGHT};

/// The load and update kernels each read, and update writes, one double for each element.
const ELEMENT_BYTES: f64 = 8.0;

type Part = fn(&SocketTraffic) -> Option<f64>;

/// One result for each socket that ran the load kernel on its own, with counters.
pub fn judge(record: &Record) -> Vec<SelfCheck> {
    let mut checks = Vec::new();
    for package in &record.machine.topology.packages {
        // The socket's own reference comes first; where that is a sum, one of its domains serves.
        let mut inside =
            record.stream.iter().filter(|it| !it.allowed.is_empty() && it.allowed.is_within(&package.cpus));
        let idle = &record.counters.idle;
        checks.extend(inside.find_map(|reference| Socket { id: package.id, reference, idle }.check()));
    }
    checks
}

struct Socket<'a> {
    id: u32,
    reference: &'a Reference,
    idle: &'a [SocketTraffic],
}

impl Socket<'_> {
    fn idle_gbs(&self, socket: u32, part: Part) -> f64 {
        self.idle.iter().find(|idle| idle.socket == socket).and_then(part).unwrap_or(0.0)
    }

    /// Counted bytes above the idle level for each element, on this socket or on all others.
    fn bytes_per_element(&self, timing: &Timing, here: bool, part: Part) -> Option<f64> {
        let above_idle = |traffic: &SocketTraffic| Some(part(traffic)? - self.idle_gbs(traffic.socket, part));
        median(rates::windows(timing).filter_map(|window| {
            let sockets: Vec<_> = window.sockets.iter().filter(|it| (it.socket == self.id) == here).collect();
            if sockets.is_empty() {
                return None;
            }
            let gbs: f64 = sockets.into_iter().map(above_idle).sum::<Option<f64>>()?;
            Some(gbs.max(0.0) * 1e9 * window.seconds / (window.passes as f64 * timing.elements as f64))
        }))
    }

    /// Update writes as much as it reads, so without a split the writes are what the reads leave.
    fn write_ratio(&self, read_ratio: f64) -> Option<f64> {
        let update = &self.reference.best("update")?.timing;
        match self.bytes_per_element(update, true, |it| it.write_gbs) {
            Some(written) => Some(written / ELEMENT_BYTES),
            None => Some(self.bytes_per_element(update, true, |it| it.total_gbs)? / ELEMENT_BYTES - read_ratio),
        }
    }

    /// Write-allocate may or may not happen, and some CPUs read lines even for non-temporal stores.
    fn is_out_of_bounds(&self, result: &KernelResult) -> bool {
        let bytes = result.timing.element_bytes;
        let allowed =
            WRITES_RIGHT.start() * bytes.named()..=WRITES_RIGHT.end() * (bytes.named() + f64::from(bytes.write));
        self.bytes_per_element(&result.timing, true, |it| it.total_gbs).is_some_and(|seen| !allowed.contains(&seen))
    }

    fn symptom(&self, load: &KernelResult, read: f64, write: Option<f64>) -> Symptom {
        let idle_gbs = self.idle_gbs(self.id, |it| it.total_gbs);
        let elsewhere = self.bytes_per_element(&load.timing, false, |it| it.total_gbs).unwrap_or(0.0) / ELEMENT_BYTES;
        if idle_gbs > FOREIGN * load.model_gbs {
            Symptom::BusyBefore { idle_gbs }
        } else if read < READS_ABSENT && elsewhere > *READS_HALVED.start() {
            Symptom::OnAnotherSocket
        } else if READS_DOUBLED.contains(&read) {
            Symptom::Doubled
        } else if READS_HALVED.contains(&read) {
            Symptom::Halved
        } else if read < *READS_RIGHT.start() && !self.reference.out_of_cache {
            Symptom::InCache
        } else if read < READS_ABSENT {
            Symptom::NothingCounted
        } else if read < *READS_RIGHT.start() {
            Symptom::TooLow
        } else if read > *READS_RIGHT.end() {
            Symptom::TooHigh
        } else if let Some(ratio) = write.filter(|ratio| !WRITES_RIGHT.contains(ratio)) {
            Symptom::Writes { ratio }
        } else if let Some(result) = self.reference.kernels.iter().find(|result| self.is_out_of_bounds(result)) {
            Symptom::KernelOff { kernel: result.name.clone() }
        } else {
            Symptom::None
        }
    }

    fn check(&self) -> Option<SelfCheck> {
        let load = self.reference.best("load")?;
        let read_ratio = self.bytes_per_element(&load.timing, true, |it| it.read_gbs.or(it.total_gbs))? / ELEMENT_BYTES;
        let write_ratio = self.write_ratio(read_ratio);
        let symptom = self.symptom(load, read_ratio, write_ratio);
        let finding = match symptom {
            Symptom::None => Finding::Right,
            Symptom::BusyBefore { .. } => Finding::OtherLoad,
            Symptom::OnAnotherSocket => Finding::Swapped,
            Symptom::Doubled => Finding::Doubled,
            Symptom::Halved => Finding::Halved,
            Symptom::NothingCounted => Finding::NothingCounted,
            Symptom::Writes { .. } => Finding::WritesWrong,
            Symptom::InCache | Symptom::TooLow | Symptom::TooHigh | Symptom::KernelOff { .. } => Finding::Mismatch,
        };
        let text = Diagnosis { socket: self.id, read_ratio, symptom }.into();
        Some(SelfCheck { socket: self.id, finding, read_ratio: Some(read_ratio), write_ratio, text })
    }
}
