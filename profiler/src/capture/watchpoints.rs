//! Watchpoints in the CPU's debug registers, through `perf_event_open`.

use super::event::{self, Breakpoint, Event, Ring};
use super::{MemoryMap, RawHit, System, process};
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
/// A hit can be placed in a region only until that region's next call has ended.
const LONGEST_WAIT_WITH_REGIONS: f64 = 2e-3;

/// The regions that the job marks.
pub trait Regions: Send {
    fn are_used(&self) -> bool;
    /// Which were open in a process and a thread at a time that has just passed.
    fn open_at(&self, pid: u32, thread: u32, seconds: f64) -> Membership;
}

/// The clock owns the ring, so that both outlast the watchpoints.
struct WatchedThread {
    pid: u32,
    clock: Event,
    ring: Ring,
    /// By the address of their word.
    breakpoints: BTreeMap<u64, Breakpoint>,
}

#[derive(Default)]
pub struct Kernel {
    threads: BTreeMap<u32, WatchedThread>,
    regions: Option<Box<dyn Regions>>,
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
        Ok(Self { pid, clock, ring, breakpoints: BTreeMap::new() })
    }

    fn watch(&mut self, thread: u32, address: u64, hits: u32) -> io::Result<()> {
        // The earlier one must give up its register first.
        self.breakpoints.remove(&address);
        self.breakpoints.insert(address, Breakpoint::open(thread, attributes(address), &self.clock, hits)?);
        Ok(())
    }
}

impl Kernel {
    pub fn new(regions: Option<Box<dyn Regions>>, stop: PipeReader) -> Self {
        Self { regions, stop: Some(stop), ..Self::default() }
    }

    pub fn is_stopped(&self) -> bool {
        self.is_stopped
    }

    fn try_to_arm(&mut self, pid: u32, thread: u32, words: &[u64], hits: u32) -> io::Result<()> {
        let mut watched = self.threads.remove(&thread).map_or_else(|| WatchedThread::open(pid, thread), Ok)?;
        words.iter().try_for_each(|&address| watched.watch(thread, address, hits))?;
        self.threads.insert(thread, watched);
        Ok(())
    }

    fn take_hits(&mut self) -> Vec<RawHit> {
        let mut all = Vec::new();
        for (&thread, watched) in &mut self.threads {
            for mut hit in watched.ring.take(|words| parse(thread, words)) {
                if let Some(regions) = &self.regions {
                    hit.regions = regions.open_at(watched.pid, thread, hit.seconds);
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
        process::is_traced(pid)
    }

    fn memory_map(&self, pid: u32) -> Option<MemoryMap> {
        process::map(pid)
    }

    fn present(&self, pid: u32, addresses: &[u64]) -> Vec<u64> {
        process::present(pid, addresses)
    }

    fn arm(&mut self, pid: u32, thread: u32, words: &[u64], hits: u32) -> Result<(), Loss> {
        self.try_to_arm(pid, thread, words, hits).map_err(|error| match error.raw_os_error() {
            Some(libc::ESRCH) => Loss::ThreadEnded,
            _ => Loss::WatchpointRefused,
        })
    }

    fn grant(&mut self, thread: u32, word: u64, hits: u32) -> bool {
        self.threads.get_mut(&thread).is_some_and(|watched| watched.watch(thread, word, hits).is_ok())
    }

    fn cpu_seconds(&self, thread: u32) -> f64 {
        self.threads.get(&thread).map_or(0.0, |watched| watched.clock.cpu_seconds())
    }

    fn wait(&mut self, until_seconds: f64) -> Vec<RawHit> {
        let is_armed = self.threads.values().any(|watched| !watched.breakpoints.is_empty());
        let mut seconds = until_seconds - self.seconds();
        if is_armed && self.regions.as_ref().is_some_and(|regions| regions.are_used()) {
            seconds = seconds.min(LONGEST_WAIT_WITH_REGIONS);
        }
        let timeout = Timespec::try_from(Duration::try_from_secs_f64(seconds).unwrap_or_default()).ok();
        let mut stop = Vec::from_iter(self.stop.iter().map(|stop| PollFd::new(stop, PollFlags::IN)));
        self.is_stopped |= poll(&mut stop, timeout.as_ref()) == Ok(1);
        self.take_hits()
    }

    fn disarm(&mut self) -> Vec<RawHit> {
        self.threads.values_mut().for_each(|watched| watched.breakpoints.clear());
        self.take_hits()
    }

    fn keep_only(&mut self, threads: &[u32]) {
        self.threads.retain(|thread, _| threads.contains(thread));
    }
}
