//! A burst of timer samples of one thread, with its registers. It needs no PMU, and no more than paranoid level 2.
//!
//! The kernel is never asked to end a burst. On Linux 6.16 and early 6.17, a clock event that reaches the limit set by
//! `PERF_EVENT_IOC_REFRESH` deadlocks in its own timer handler, which freezes the machine. A thread of ours ends it.

use memmap2::{MmapOptions, MmapRaw};
use perf_event_open_sys::{bindings as kernel, ioctls, perf_event_open};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

/// When a thread is sampled. Each sample costs it 2 to 10 µs.
#[derive(Clone, Copy)]
pub struct Schedule {
    /// Of its CPU time.
    pub period_seconds: f64,
    pub samples: usize,
}

/// Enough for a few callers, and for the variables that a loop has no registers for.
const STACK_BYTES: usize = 1600;
/// Room for a sample, so that the ring never wraps.
const SAMPLE_BYTES: usize = 2048;
/// A burst that has had this share of its CPU time is not worth another wait.
const ENOUGH_OF_BURST: f64 = 0.9;
/// x86: rax to rsp, and r8 to r15. Arm: x0 to x30, and sp.
const REGISTER_MASK: u64 = if cfg!(target_arch = "x86_64") { 0x00ff_00ff } else { 0xffff_ffff };

pub struct Tick {
    pub address: u64,
    /// The thread's CPU time since the burst began. Samples that fall in the kernel are left out.
    pub seconds: f64,
    /// Empty for a 32-bit program.
    pub registers: Vec<u64>,
    pub stack: Vec<u8>,
}

pub struct Taken {
    pub ticks: Vec<Tick>,
    /// The thread's CPU time in which they were taken, and the same in periods.
    pub cpu_seconds: f64,
    pub periods: f64,
}

pub struct Burst {
    schedule: Schedule,
    event: Arc<Event>,
    ring: MmapRaw,
    /// Dropping it ends the thread that would stop the burst.
    _stopper: mpsc::Sender<()>,
}

struct Event(OwnedFd);

impl Event {
    fn cpu_seconds(&self) -> f64 {
        let mut nanos = [0; 8];
        let _ = rustix::io::read(&self.0, &mut nanos);
        u64::from_ne_bytes(nanos) as f64 / 1e9
    }

    fn disable(&self) {
        // SAFETY: the call takes a plain number.
        unsafe { ioctls::DISABLE(self.0.as_raw_fd(), 0) };
    }

    /// Disables the event once its thread has run for this long, or when the returned sender is dropped.
    fn disable_after(self: Arc<Self>, cpu_seconds: f64) -> io::Result<mpsc::Sender<()>> {
        let (sender, receiver) = mpsc::channel();
        std::thread::Builder::new().spawn(move || {
            let mut remaining = cpu_seconds;
            while remaining > 0.0 {
                // Reading the count interrupts the thread, so one that hardly runs is not asked too often.
                let pause = Duration::from_secs_f64(remaining.max(cpu_seconds / 4.0));
                if receiver.recv_timeout(pause) != Err(RecvTimeoutError::Timeout) {
                    break;
                }
                remaining = cpu_seconds * ENOUGH_OF_BURST - self.cpu_seconds();
            }
            self.disable();
        })?;
        Ok(sender)
    }
}

fn words(bytes: &[u8]) -> Vec<u64> {
    bytes.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word)).collect()
}

/// The body of a sample: address, count, the registers' ABI, the registers, then the stack between two sizes.
fn tick(body: &[u8]) -> Option<Tick> {
    let (head, rest) = body.split_at_checked(24)?;
    let &[address, nanos, abi] = &words(head)[..] else { return None };
    let mut tick = Tick { address, seconds: nanos as f64 / 1e9, registers: Vec::new(), stack: Vec::new() };
    if abi == u64::from(kernel::PERF_SAMPLE_REGS_ABI_64) {
        let (registers, rest) = rest.split_at_checked(8 * REGISTER_MASK.count_ones() as usize)?;
        let filled = u64::from_ne_bytes(*rest.last_chunk()?) as usize;
        (tick.registers, tick.stack) = (words(registers), rest.get(8..8 + filled.min(STACK_BYTES))?.into());
    }
    Some(tick)
}

/// The kernel gives the same error for a buffer beyond the limit on locked memory as for samples that it forbids.
fn name_locked_memory(error: io::Error) -> io::Error {
    if error.raw_os_error() == Some(libc::EPERM) { io::ErrorKind::QuotaExceeded.into() } else { error }
}

impl Burst {
    /// It stops by itself. `QuotaExceeded` means that no locked memory is left.
    pub fn start(thread: u32, schedule: Schedule) -> io::Result<Self> {
        let Schedule { period_seconds, samples } = schedule;
        if !cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) {
            return Err(rustix::io::Errno::NOSYS.into());
        }
        let mut attributes = kernel::perf_event_attr {
            size: size_of::<kernel::perf_event_attr>() as u32,
            type_: kernel::PERF_TYPE_SOFTWARE,
            config: kernel::PERF_COUNT_SW_CPU_CLOCK.into(),
            sample_type: (kernel::PERF_SAMPLE_IP
                | kernel::PERF_SAMPLE_READ
                | kernel::PERF_SAMPLE_REGS_USER
                | kernel::PERF_SAMPLE_STACK_USER)
                .into(),
            sample_regs_user: REGISTER_MASK,
            sample_stack_user: STACK_BYTES as u32,
            ..Default::default()
        };
        attributes.sample_period = (1e9 * period_seconds) as u64;
        attributes.set_disabled(1);
        attributes.set_exclude_kernel(1);
        attributes.set_exclude_hv(1);
        // SAFETY: the attributes are valid for the call, and a descriptor that it returns is ours alone.
        let event = unsafe {
            match perf_event_open(&mut attributes, thread as i32, -1, -1, kernel::PERF_FLAG_FD_CLOEXEC.into()) {
                ..0 => return Err(io::Error::last_os_error()),
                descriptor => OwnedFd::from_raw_fd(descriptor),
            }
        };
        let page = rustix::param::page_size();
        let ring = MmapOptions::new()
            .len(page + (samples * SAMPLE_BYTES).next_power_of_two().max(page))
            .map_raw(&event)
            .map_err(name_locked_memory)?;
        // SAFETY: the call takes a plain number.
        if unsafe { ioctls::ENABLE(event.as_raw_fd(), 0) } < 0 {
            return Err(io::Error::last_os_error());
        }
        let event = Arc::new(Event(event));
        let stopper = event.clone().disable_after(samples as f64 * period_seconds)?;
        Ok(Self { schedule, event, ring, _stopper: stopper })
    }

    pub fn finish(self) -> Taken {
        self.event.disable();
        // SAFETY: the first page is the kernel's header. Once the event is disabled, the data after it stays as it is.
        let mut data = unsafe {
            let head =
                (&raw const (*self.ring.as_ptr().cast::<kernel::perf_event_mmap_page>()).data_head).read_volatile();
            std::sync::atomic::fence(std::sync::atomic::Ordering::Acquire);
            std::slice::from_raw_parts(
                self.ring.as_ptr().add(rustix::param::page_size()),
                (self.ring.len() - rustix::param::page_size()).min(head as usize),
            )
        };
        let mut ticks = Vec::new();
        while let Some(&[a, b, c, d, _, _, e, f]) = data.first_chunk() {
            let Some((record, rest)) = data.split_at_checked(usize::from(u16::from_ne_bytes([e, f])).max(8)) else {
                break;
            };
            if u32::from_ne_bytes([a, b, c, d]) == kernel::PERF_RECORD_SAMPLE {
                ticks.extend(tick(&record[8..]));
            }
            data = rest;
        }
        // If memsat was late in stopping the burst, the samples past its end may not have fitted in the ring.
        let seconds = self.event.cpu_seconds().min(self.schedule.samples as f64 * self.schedule.period_seconds);
        ticks.retain(|tick| tick.seconds <= seconds);
        Taken { ticks, cpu_seconds: seconds, periods: seconds / self.schedule.period_seconds }
    }
}
