//! A modelled team's passes.

use super::clock::Clock;
use crate::measure::bench::{Counting, Stopwatch};
use crate::record::{Counted, SocketTraffic};
use memsat_stream::Tuning;

/// What one socket's memory moves.
#[derive(Clone, Copy, Default)]
pub struct SocketBytes {
    pub read: f64,
    pub written: f64,
}

/// One pass of a team over its arrays.
pub struct Pass {
    pub threads: usize,
    pub seconds: f64,
    pub elements: u64,
    pub array_bytes: u64,
    /// For each socket; `None` on a node without counters.
    pub bytes: Option<Vec<SocketBytes>>,
}

pub struct ModelStopwatch<'a> {
    pub clock: &'a mut Clock,
    pub pass: &'a Pass,
}

/// What counters would read of `passes` such passes in this time.
pub fn counting(bytes: &[SocketBytes], passes: u64, seconds: f64) -> Counting {
    let gbs = |bytes: f64| Some(bytes * passes as f64 / seconds / 1e9);
    let traffic = |(socket, bytes): (u32, &SocketBytes)| SocketTraffic {
        socket,
        total_gbs: gbs(bytes.read + bytes.written),
        read_gbs: gbs(bytes.read),
        write_gbs: gbs(bytes.written),
        ..SocketTraffic::default()
    };
    let sockets = (0..).zip(bytes).map(traffic).collect();
    Counting { counted: Counted { seconds, passes, sockets, core: None }, channels: Vec::new() }
}

impl Stopwatch for ModelStopwatch<'_> {
    fn elements(&self) -> u64 {
        self.pass.elements
    }

    fn array_bytes(&self) -> u64 {
        self.pass.array_bytes
    }

    /// Code variants make no difference to a model.
    fn sample_slices(&mut self, tunings: &[Tuning]) -> Vec<f64> {
        vec![self.sample(1, 1)[0] / tunings.len() as f64; tunings.len()]
    }

    fn sample(&mut self, samples: usize, passes: u64) -> Vec<f64> {
        let sample = |_| {
            let seconds = self.clock.draw(self.pass.seconds);
            self.clock.pass(seconds * passes as f64, self.pass.threads);
            seconds
        };
        (0..samples).map(sample).collect()
    }

    fn sample_counted(&mut self, samples: usize, passes: u64) -> (Vec<f64>, Option<Counting>) {
        let before = self.clock.seconds();
        let seconds = self.sample(samples, passes);
        let window = self.clock.seconds() - before;
        (seconds, self.pass.bytes.as_ref().map(|bytes| counting(bytes, samples as u64 * passes, window)))
    }

    fn clock_ghz(&mut self) -> Option<f64> {
        None
    }
}
