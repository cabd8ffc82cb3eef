//! One core's own speed.

use crate::machine::load::thread_seconds;
use crate::record::CoreSample;
use crate::stats::most;
use memsat_stream::Isa;
use std::time::Instant;

/// Elements read between two looks at the clock.
const BURST: usize = 1 << 18;

pub struct Probe {
    pub sample: CoreSample,
    pub elements_read: usize,
}

/// Works for about `seconds`: a third on arithmetic, the rest reading from `position` on.
pub fn probe(read: &mut dyn FnMut(usize, usize), isa: Isa, position: usize, seconds: f64) -> Probe {
    let (start, cpu_start) = (Instant::now(), thread_seconds());
    let mut sample = CoreSample::default();
    // The best of many short bursts is the core's own speed, whatever interrupts the others.
    while sample.gflops == 0.0 || start.elapsed().as_secs_f64() < seconds / 3.0 {
        sample.gflops = sample.gflops.max(memsat_stream::arithmetic_gflops(isa));
        sample.clock_ghz = most(sample.clock_ghz.into_iter().chain(memsat_stream::estimated_clock_ghz()));
    }
    let (reading_start, mut elements_read) = (thread_seconds(), 0);
    while elements_read == 0 || start.elapsed().as_secs_f64() < seconds {
        read(position + elements_read, BURST);
        elements_read += BURST;
    }
    let cpu_end = thread_seconds();
    sample.gbs = 8.0 * elements_read as f64 / (cpu_end - reading_start).max(1e-6) / 1e9;
    sample.lost_share = (1.0 - (cpu_end - cpu_start) / start.elapsed().as_secs_f64()).max(0.0);
    Probe { sample, elements_read }
}
