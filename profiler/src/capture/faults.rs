//! Samples of one thread's page faults, which show who first touches an array, and who keeps asking for fresh pages.
//!
//! A thread takes anything from ten to a million faults a second, so two events sample them at different periods.

use super::event::{Event, Ring};
use super::stack::{self, RawSample};
use perf_event_open_sys::bindings as kernel;
use std::io;

/// Enough for the callers of `memset` and `malloc`.
const SAMPLE_BYTES: usize = 1024;
/// Each period with the samples that its ring holds. They are primes, so that arrays which are filled together all get some.
const FINE: (u64, usize) = (13, 64);
const COARSE: (u64, usize) = (1021, 128);
/// From this many on, the coarse samples describe a turn. The fine ones have then seen only its start.
const ENOUGH_COARSE: usize = 4;

pub struct RawFault {
    pub sample: RawSample,
    pub data_address: u64,
    /// How many faults it stands for; 0 if others stand for them.
    pub weight: f64,
}

struct Stream {
    event: Event,
    ring: Ring,
}

pub struct Faults {
    pub pid: u32,
    pub thread: u32,
    fine: Stream,
    coarse: Stream,
    counted: u64,
}

fn parse(words: &[u64]) -> Option<RawFault> {
    let (&[address, nanos, data_address], rest) = words.split_first_chunk()?;
    Some(RawFault { sample: RawSample::parse(address, nanos, rest)?, data_address, weight: 0.0 })
}

impl Stream {
    fn start(thread: u32, (period, most_samples): (u64, usize)) -> io::Result<Self> {
        let mut attributes = kernel::perf_event_attr {
            type_: kernel::PERF_TYPE_SOFTWARE,
            config: kernel::PERF_COUNT_SW_PAGE_FAULTS.into(),
            ..Default::default()
        };
        stack::ask_for(&mut attributes, kernel::PERF_SAMPLE_ADDR, SAMPLE_BYTES);
        attributes.sample_period = period;
        let event = Event::open(thread, attributes)?;
        let ring = Ring::map(&event, most_samples * SAMPLE_BYTES)?;
        event.enable()?;
        Ok(Self { event, ring })
    }
}

impl Faults {
    pub fn start(pid: u32, thread: u32) -> io::Result<Self> {
        Ok(Self { pid, thread, fine: Stream::start(thread, FINE)?, coarse: Stream::start(thread, COARSE)?, counted: 0 })
    }

    /// Those since the last call, in order of time.
    pub fn take(&mut self) -> Vec<RawFault> {
        let earlier = std::mem::replace(&mut self.counted, self.fine.event.count());
        let count = self.counted.saturating_sub(earlier) as f64;
        let mut fine = self.fine.ring.take(parse);
        let mut coarse = self.coarse.ring.take(parse);
        let describing = if coarse.len() >= ENOUGH_COARSE { &mut coarse } else { &mut fine };
        let weight = count / describing.len() as f64;
        describing.iter_mut().for_each(|fault| fault.weight = weight);
        fine.append(&mut coarse);
        fine.sort_by(|a, b| a.sample.seconds.total_cmp(&b.sample.seconds));
        fine
    }
}
