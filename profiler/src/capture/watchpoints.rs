//! Watchpoints in the CPU's debug registers, through `perf_event_open`.

use super::event::{self, Breakpoint, Event, Ring};
use super::{MemoryMap, RawHit, System, memory};
use crate::samples::{Loss, Membership, WORD_BYTES};
use perf_event_open_sys::bindings as kernel;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use std::collections::BTreeMap;
use std::io::{self, PipeReader};
use std::time::Duration;

/// x86: rsi and rdi, which tell whether a string instruction read or wrote the word. Arm needs none, but must name one.
const REGISTER_MASK: u64 = 0x30;
/// Room for 64 hits.
const RING_BYTES: usize = 4096;

/// Says which marked regions were open in a process and a thread at a time that has just passed.
pub type RegionsAt = Box<dyn Fn(u32, u32, f64) -> Membership + Send>;

/// The clock owns the ring, so that both outlast the watchpoints.
struct WatchedThread {
    pid: u32,
    clock: Event,
    ring: Ring,
    breakpoints: Vec<Breakpoint>,
    has_ended: bool,
}

#[derive(Default)]
pub struct Kernel {
    threads: BTreeMap<u32, WatchedThread>,
    regions: Option<RegionsAt>,
    /// Closing its other end cuts every wait short.
    stop: Option<PipeReader>,
    is_stopped: bool,
}

fn attributes(address: u64) -> kernel::perf_event_attr {
    let fields = kernel::PERF_SAMPLE_IP
        | kernel::PERF_SAMPLE_TIME
        | kernel::PERF_SAMPLE_ADDR
        | kernel::PERF_SAMPLE_CPU
        | kernel::PERF_SAMPLE_REGS_USER;
    let mut attributes = kernel::perf_event_attr {
        bp_type: kernel::HW_BREAKPOINT_RW,
        sample_type: fields.into(),
        sample_regs_user: REGISTER_MASK,
        ..Default::default()
    };
    attributes.bp_addr = address;
    attributes.bp_len = WORD_BYTES;
    attributes.wakeup_events = 1;
    attributes
}

fn parse(thread: u32, words: &[u64]) -> Option<RawHit> {
    let &[address, nanos, word_address, cpu, _abi, source, destination] = words.first_chunk()?;
    let seconds = nanos as f64 / 1e9;
    Some(RawHit {
        thread,
        word_address,
        seconds,
        cpu: cpu as u32,
        address,
        source,
        destination,
        regions: Membership::default(),
    })
}

impl WatchedThread {
    fn open(pid: u32, thread: u32) -> io::Result<Self> {
        let clock = Event::open(thread, event::clock())?;
        let ring = Ring::map(&clock, RING_BYTES)?;
        clock.enable()?;
        Ok(Self { pid, clock, ring, breakpoints: Vec::new(), has_ended: false })
    }
}

impl Kernel {
    pub fn new(regions: Option<RegionsAt>, stop: PipeReader) -> Self {
        Self { regions, stop: Some(stop), ..Self::default() }
    }

    pub fn is_stopped(&self) -> bool {
        self.is_stopped
    }

    fn try_to_arm(&mut self, pid: u32, thread: u32, words: &[u64], hits: u32) -> io::Result<()> {
        let mut watched = self.threads.remove(&thread).map_or_else(|| WatchedThread::open(pid, thread), Ok)?;
        let open = |&address: &u64| Breakpoint::open(thread, attributes(address), &watched.clock, hits);
        watched.breakpoints = words.iter().map(open).collect::<io::Result<_>>()?;
        self.threads.insert(thread, watched);
        Ok(())
    }

    fn take_hits(&mut self) -> Vec<RawHit> {
        let mut all = Vec::new();
        for (&thread, watched) in &mut self.threads {
            for mut hit in watched.ring.take(|words| parse(thread, words)) {
                if let Some(regions_at) = &self.regions {
                    hit.regions = regions_at(watched.pid, thread, hit.seconds);
                }
                all.push(hit);
            }
        }
        all
    }
}

impl System for Kernel {
    fn seconds(&self) -> f64 {
        super::now()
    }

    fn own_seconds(&self) -> f64 {
        super::thread_seconds()
    }

    fn is_traced(&self, pid: u32) -> bool {
        memory::is_traced(pid)
    }

    fn memory_map(&self, pid: u32) -> Option<MemoryMap> {
        memory::map(pid)
    }

    fn present(&self, pid: u32, addresses: &[u64]) -> Vec<u64> {
        memory::present(pid, addresses)
    }

    fn arm(&mut self, pid: u32, thread: u32, words: &[u64], hits: u32) -> Result<(), Loss> {
        self.try_to_arm(pid, thread, words, hits).map_err(|error| match error.raw_os_error() {
            Some(libc::ESRCH) => Loss::ThreadEnded,
            _ => Loss::WatchpointRefused,
        })
    }

    fn grant(&mut self, thread: u32, word: usize, hits: u32) {
        if let Some(breakpoint) = self.threads.get(&thread).and_then(|watched| watched.breakpoints.get(word)) {
            breakpoint.grant(hits);
        }
    }

    fn cpu_seconds(&self, thread: u32) -> f64 {
        self.threads.get(&thread).map_or(0.0, |watched| watched.clock.cpu_seconds())
    }

    fn wait(&mut self, until_seconds: f64) -> Vec<RawHit> {
        let timeout = Duration::try_from_secs_f64(until_seconds - self.seconds()).unwrap_or_default();
        let running = Vec::from_iter(self.threads.values_mut().filter(|watched| !watched.has_ended));
        let mut sources = Vec::from_iter(running.iter().map(|watched| PollFd::new(&watched.clock, PollFlags::IN)));
        sources.extend(self.stop.iter().map(|stop| PollFd::new(stop, PollFlags::IN)));
        let _ = poll(&mut sources, Timespec::try_from(timeout).ok().as_ref());
        let hung_up = Vec::from_iter(sources.iter().map(|source| source.revents().contains(PollFlags::HUP)));
        self.is_stopped |= hung_up.get(running.len()) == Some(&true);
        running.into_iter().zip(hung_up).for_each(|(watched, has_ended)| watched.has_ended = has_ended);
        self.take_hits()
    }

    fn disarm(&mut self) -> Vec<RawHit> {
        self.threads.values_mut().for_each(|watched| watched.breakpoints.clear());
        self.take_hits()
    }

    fn keep_only(&mut self, threads: &[u32]) {
        self.threads.retain(|thread, watched| threads.contains(thread) && !watched.has_ended);
    }
}
