//! A perf event of one thread, and its ring buffer.

use memmap2::{MmapOptions, MmapRaw};
use perf_event_open_sys::{bindings as kernel, ioctls, perf_event_open};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::atomic::{AtomicU64, Ordering};

pub struct Event(OwnedFd);

fn checked(result: i32) -> io::Result<i32> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// A clock of the thread's CPU time, which samples only once it is given a period.
pub fn clock() -> kernel::perf_event_attr {
    kernel::perf_event_attr {
        type_: kernel::PERF_TYPE_SOFTWARE,
        config: kernel::PERF_COUNT_SW_CPU_CLOCK.into(),
        ..Default::default()
    }
}

impl Event {
    /// It is disabled, and sees only user space, which needs no more than paranoid level 2.
    pub fn open(thread: u32, mut attributes: kernel::perf_event_attr) -> io::Result<Self> {
        if !cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) {
            return Err(rustix::io::Errno::NOSYS.into());
        }
        attributes.size = size_of::<kernel::perf_event_attr>() as u32;
        attributes.clockid = libc::CLOCK_MONOTONIC;
        attributes.set_use_clockid(1);
        attributes.set_disabled(1);
        attributes.set_exclude_kernel(1);
        attributes.set_exclude_hv(1);
        // SAFETY: the attributes are valid for the call, and a descriptor that it returns is ours alone.
        unsafe {
            let descriptor =
                perf_event_open(&mut attributes, thread as i32, -1, -1, kernel::PERF_FLAG_FD_CLOEXEC.into());
            Ok(Self(OwnedFd::from_raw_fd(checked(descriptor)?)))
        }
    }

    pub fn enable(&self) -> io::Result<()> {
        // SAFETY: the call takes a plain number.
        checked(unsafe { ioctls::ENABLE(self.0.as_raw_fd(), 0) }).map(drop)
    }

    pub fn disable(&self) {
        // SAFETY: the call takes a plain number.
        unsafe { ioctls::DISABLE(self.0.as_raw_fd(), 0) };
    }

    pub fn count(&self) -> u64 {
        let mut count = [0; 8];
        let _ = rustix::io::read(&self.0, &mut count);
        u64::from_ne_bytes(count)
    }

    /// Of a clock.
    pub fn cpu_seconds(&self) -> f64 {
        self.count() as f64 / 1e9
    }
}

/// Only this type can be given a limit on its samples. On Linux 6.16 and early 6.17, a clock event that reaches such a
/// limit deadlocks in its own timer handler, which freezes the machine.
pub struct Breakpoint {
    _event: Event,
}

impl Breakpoint {
    /// It reports to the ring of `output`, and switches itself off after so many hits.
    ///
    /// To get more hits, open another. Recent kernels leave one that is enabled again stopped: it then traps at every
    /// access, reports nothing, and so never reaches its limit.
    pub fn open(thread: u32, mut attributes: kernel::perf_event_attr, output: &Event, hits: u32) -> io::Result<Self> {
        attributes.type_ = kernel::PERF_TYPE_BREAKPOINT;
        attributes.sample_period = 1;
        let event = Event::open(thread, attributes)?;
        // SAFETY: both calls take plain numbers.
        unsafe {
            checked(ioctls::SET_OUTPUT(event.0.as_raw_fd(), output.0.as_raw_fd()))?;
            checked(ioctls::REFRESH(event.0.as_raw_fd(), hits.max(1) as _))?;
        }
        Ok(Self { _event: event })
    }
}

pub struct Ring(MmapRaw);

impl Ring {
    /// `QuotaExceeded` means that no locked memory is left, which the kernel reports as it does a refusal.
    pub fn map(event: &Event, bytes: usize) -> io::Result<Self> {
        let page = rustix::param::page_size();
        match MmapOptions::new().len(page + bytes.next_power_of_two().max(page)).map_raw(&event.0) {
            Err(error) if error.raw_os_error() == Some(libc::EPERM) => Err(io::ErrorKind::QuotaExceeded.into()),
            mapped => mapped.map(Self),
        }
    }

    /// Takes all that the kernel has written since the last call.
    fn take_words(&mut self) -> Vec<u64> {
        let page = rustix::param::page_size();
        let capacity = (self.0.len() - page) as u64;
        // SAFETY: the first page is the kernel's header, whose head and tail are aligned and shared for this use. The
        // data follows it, in whole words, and the kernel leaves those between tail and head alone until the tail moves.
        unsafe {
            let header = self.0.as_mut_ptr().cast::<kernel::perf_event_mmap_page>();
            let head = AtomicU64::from_ptr(&raw mut (*header).data_head).load(Ordering::Acquire);
            let tail = AtomicU64::from_ptr(&raw mut (*header).data_tail);
            let word = |at: u64| self.0.as_ptr().add(page + (at % capacity) as usize).cast::<u64>().read();
            let words = (tail.load(Ordering::Relaxed)..head).step_by(8).map(word).collect();
            tail.store(head, Ordering::Release);
            words
        }
    }

    /// Takes the new samples, and has `parse` read the words of each.
    pub fn take<T>(&mut self, parse: impl Fn(&[u64]) -> Option<T>) -> Vec<T> {
        let words = self.take_words();
        let mut rest = &words[..];
        let mut samples = Vec::new();
        while let Some(header) = rest.first() {
            let [a, b, c, d, _, _, e, f] = header.to_ne_bytes();
            let length = usize::from(u16::from_ne_bytes([e, f]) / 8).max(1);
            let Some((record, after)) = rest.split_at_checked(length) else { break };
            if u32::from_ne_bytes([a, b, c, d]) == kernel::PERF_RECORD_SAMPLE {
                samples.extend(parse(&record[1..]));
            }
            rest = after;
        }
        samples
    }
}
