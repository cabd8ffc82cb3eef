//! Timer samples of one thread, with its registers and the top of its stack.

use super::event::{self, Event, Ring};
use perf_event_open_sys::bindings as kernel;
use std::io;
use std::sync::mpsc::{self, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

/// Enough for a few callers.
const STACK_BYTES: usize = 1600;
/// Room for a sample.
const SAMPLE_BYTES: usize = 2048;
/// x86: rax to rsp, and r8 to r15. Arm: x0 to x30, and sp.
const REGISTER_MASK: u64 = if cfg!(target_arch = "x86_64") { 0x00ff_00ff } else { 0xffff_ffff };

#[derive(Default)]
pub struct RawSample {
    pub seconds: f64,
    pub address: u64,
    /// Empty for a 32-bit program.
    pub registers: Vec<u64>,
    pub stack: Vec<u64>,
    /// The thread's, since the timer started.
    cpu_seconds: f64,
}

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

fn parse(words: &[u64]) -> Option<RawSample> {
    let (&[address, nanos, cpu_nanos, abi], rest) = words.split_first_chunk()?;
    let mut sample =
        RawSample { seconds: nanos as f64 / 1e9, address, cpu_seconds: cpu_nanos as f64 / 1e9, ..RawSample::default() };
    if abi == u64::from(kernel::PERF_SAMPLE_REGS_ABI_64) {
        // The stack stands between its size and the part of that which is filled.
        let (registers, rest) = rest.split_at_checked(REGISTER_MASK.count_ones() as usize)?;
        let filled = (*rest.last()? as usize).min(STACK_BYTES);
        sample.registers = registers.into();
        sample.stack = rest.get(1..1 + filled / 8)?.into();
    }
    Some(sample)
}

impl Timer {
    pub fn start(thread: u32, period_seconds: f64, most_samples: usize) -> io::Result<Self> {
        let fields = kernel::PERF_SAMPLE_IP
            | kernel::PERF_SAMPLE_TIME
            | kernel::PERF_SAMPLE_READ
            | kernel::PERF_SAMPLE_REGS_USER
            | kernel::PERF_SAMPLE_STACK_USER;
        let mut attributes = event::clock();
        attributes.sample_type = fields.into();
        attributes.sample_regs_user = REGISTER_MASK;
        attributes.sample_stack_user = STACK_BYTES as u32;
        attributes.sample_period = (1e9 * period_seconds) as u64;
        let event = Event::open(thread, attributes)?;
        let ring = Ring::map(&event, most_samples * SAMPLE_BYTES)?;
        event.enable()?;
        Ok(Self { event, ring, longest_seconds: most_samples as f64 * period_seconds })
    }

    fn finish(mut self) -> Taken {
        self.event.disable();
        let cpu_seconds = self.event.cpu_seconds().min(self.longest_seconds);
        let mut samples = self.ring.take(parse);
        samples.retain(|sample| sample.cpu_seconds <= cpu_seconds);
        (samples, cpu_seconds)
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
    Timer::start(0, 1.0, 128).map(drop)
}
