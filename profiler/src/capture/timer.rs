//! Timer samples of one thread, with its registers and the top of its stack.

use super::event::{self, Event, Ring};
use super::stack::{self, RawSample};
use perf_event_open_sys::bindings as kernel;
use std::io;
use std::sync::mpsc::{self, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

/// A timer's samples, and the CPU time in which they were taken.
pub type Taken = (Vec<RawSample>, f64);

/// The timers of one turn.
pub enum Timers {
    Running(Vec<Timer>),
    /// A thread of ours ends them, at the latest when the sender is dropped. The kernel must never be asked to.
    Limited(JoinHandle<Vec<Taken>>, Sender<()>),
}

pub struct Timer {
    event: Event,
    ring: Ring,
    /// The CPU time that the ring has room for.
    longest_seconds: f64,
}

/// With the thread's CPU time since the timer started.
fn parse(words: &[u64]) -> Option<(RawSample, f64)> {
    let (&[address, nanos, cpu_nanos], rest) = words.split_first_chunk()?;
    Some((RawSample::parse(address, nanos, rest)?, cpu_nanos as f64 / 1e9))
}

impl Timer {
    /// Each sample takes `sample_bytes` of locked memory, most of it for the stack.
    pub fn start(thread: u32, period_seconds: f64, most_samples: usize, sample_bytes: usize) -> io::Result<Self> {
        let mut attributes = event::clock();
        stack::ask_for(&mut attributes, kernel::PERF_SAMPLE_READ, sample_bytes);
        attributes.sample_period = (1e9 * period_seconds) as u64;
        let event = Event::open(thread, attributes)?;
        let ring = Ring::map(&event, most_samples * sample_bytes)?;
        event.enable()?;
        Ok(Self { event, ring, longest_seconds: most_samples as f64 * period_seconds })
    }

    fn finish(mut self) -> Taken {
        self.event.disable();
        let cpu_seconds = self.event.cpu_seconds().min(self.longest_seconds);
        let in_time = self.ring.take(parse).into_iter().filter(|&(_, at)| at <= cpu_seconds);
        (in_time.map(|(sample, _)| sample).collect(), cpu_seconds)
    }
}

impl Timers {
    /// They are closed after so long, since even a disabled one takes time whenever its thread is switched.
    pub fn limited(timers: Vec<Timer>, seconds: f64) -> Self {
        let (sender, receiver) = mpsc::channel();
        let end = move || {
            let _ = receiver.recv_timeout(Duration::from_secs_f64(seconds));
            Self::Running(timers).finish()
        };
        std::thread::Builder::new().spawn(end).map_or(Self::Running(Vec::new()), |thread| Self::Limited(thread, sender))
    }

    pub fn finish(self) -> Vec<Taken> {
        match self {
            Self::Running(timers) => timers.into_iter().map(Timer::finish).collect(),
            Self::Limited(thread, sender) => {
                drop(sender);
                thread.join().unwrap_or_default()
            }
        }
    }
}

/// Whether the kernel allows timer samples. `QuotaExceeded` means that no locked memory is left for them.
pub fn try_timers() -> io::Result<()> {
    Timer::start(0, 1.0, 128, 2048).map(drop)
}
