//! Tries the watchpoints on loops whose loads are known, and measures what they cost on this CPU.
//!
//! The analysis is told of a cache far smaller than the loops' memory, so it must find their loads wherever they are served.

use crate::analysis::{Exposure, Traffic, Window, add_words};
use crate::capture::{Kernel, MemoryMap, System, now, string_copy, thread_seconds};
use crate::code::Programs;
use crate::plan::{Chooser, Memory};
use crate::samples::{Hardware, Hit, WORD_BYTES, WatchedTeam, WatchpointCosts, Word};
use std::hint::black_box;
use std::ops::{Range, RangeInclusive};

const WORDS: usize = 1 << 20;
const CACHE_BYTES: f64 = 1e6;
const CACHED_WORDS: usize = 1 << 16;
const WINDOWS: usize = 6;
/// Four words' hits fit in the ring.
const HITS: u32 = 14;
/// A busy machine, or chance, may spoil one.
const ATTEMPTS: usize = 8;
const FAULTED_BYTES: usize = 4 << 20;
const COPY_BYTES: usize = 128 << 10;
const SPLIT_STORES: u32 = 2000;
const LONGEST_LINE_BYTES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loop {
    Stream,
    RandomReads,
    InCache,
}

impl Loop {
    pub const ALL: [Self; 3] = [Self::Stream, Self::RandomReads, Self::InCache];

    /// What may be found: of its loads or, for the loop in the cache, of the bytes that it reads.
    pub fn right(self) -> RangeInclusive<f64> {
        match self {
            Self::Stream => 0.75..=1.25,
            Self::RandomReads => 0.7..=1.3,
            Self::InCache => 0.0..=0.1,
        }
    }

    /// Returns the bytes that the result is set against.
    fn run(self, words: &[u64], line_bytes: u64) -> f64 {
        let sweep = |words: &[u64], passes: usize| {
            (0..passes).for_each(|_| _ = black_box(black_box(words).iter().fold(0, |sum, word| sum ^ word)));
            (passes * size_of_val(words)) as f64
        };
        match self {
            Self::Stream => sweep(words, 3),
            Self::InCache => sweep(&words[..CACHED_WORDS], 24),
            Self::RandomReads => {
                let in_line = (line_bytes / WORD_BYTES) as usize;
                let last_line = WORDS / in_line - 1;
                // Each pass reads another word of every line, in a shuffled order.
                for pass in 0..in_line {
                    let word = |index: usize| {
                        let line = (index ^ index >> 7).wrapping_mul(0x9e37_79b1) & last_line;
                        words[line * in_line + ((pass + (index >> 3)) & (in_line - 1))]
                    };
                    black_box((0..=last_line).fold(0, |sum, index| sum ^ word(index)));
                }
                (WORDS as u64 * line_bytes) as f64
            }
        }
    }
}

pub struct SelfCheck {
    /// For each of [`Loop::ALL`], what was found over the truth.
    pub ratios: [f64; 3],
    pub costs: WatchpointCosts,
}

struct Bench {
    kernel: Kernel,
    programs: Programs,
    hardware: Hardware,
    thread: u32,
}

impl Bench {
    /// Runs some code with these words watched. Returns its result and the hits.
    fn watch<T>(&mut self, addresses: &[u64], code: impl FnOnce() -> T) -> Option<(T, Vec<Vec<Hit>>)> {
        let pid = std::process::id();
        self.kernel.arm(pid, self.thread, addresses, HITS).ok()?;
        let result = code();
        let raw = self.kernel.disarm();
        let hits_of = |address: &u64| {
            let own = raw.iter().filter(|hit| hit.word_address == *address);
            Vec::from_iter(own.map(|hit| Hit { seconds: hit.seconds, address: hit.address, ..Hit::default() }))
        };
        Some((result, addresses.iter().map(hits_of).collect()))
    }

    fn window(&mut self, kind: Loop, data: &[u64], mut words: Vec<Word>) -> Option<Window> {
        let line_bytes = self.hardware.line_bytes;
        let addresses = Vec::from_iter(words.iter().map(|word| word.address));
        let ((start, bytes, end), mut hits) = self.watch(&addresses, || (now(), kind.run(data, line_bytes), now()))?;
        for (id, (word, hits)) in (0..).zip(words.iter_mut().zip(&mut hits)) {
            word.id = id;
            word.blind.extend(hits.get(HITS as usize - 1).map(|last| [last.seconds, end]));
            self.programs.locate_hits(std::process::id(), "", hits);
        }
        let memory_bytes = size_of_val(data) as f64;
        let process = WatchedTeam { cache_bytes: CACHE_BYTES, memory_bytes, words, ..WatchedTeam::default() };
        // With the true bytes in place of its time, the rate is the ratio, even if the thread was held up.
        let exposure = vec![Exposure { symbol: None, cpu_seconds: bytes as f32 }];
        let mut window = Window { start_seconds: start, seconds: end - start, exposure, ..Window::default() };
        add_words(&mut window, &self.hardware, &(start..end), &[(&process, hits)]);
        window.renumber(|_| None);
        Some(window)
    }

    fn ratio(&mut self, kind: Loop, data: &[u64]) -> Option<f64> {
        let data = if kind == Loop::InCache { &data[..4 * CACHED_WORDS] } else { data };
        let mut random = fastrand::Rng::new();
        let Range { start, end } = data.as_ptr_range();
        let map = MemoryMap { ranges: Vec::from([Range { start: start as u64, end: end as u64 }]), resident_bytes: 0 };
        let mut memory = Memory::default();
        memory.look(&map, <[u64]>::to_vec, 0.0, &mut random);
        let mut chooser = Chooser::new(self.hardware.line_bytes, &mut random);
        let windows = (0..WINDOWS).map(|_| self.window(kind, data, chooser.choose(&memory, &mut random)));
        let windows: Vec<Window> = windows.collect::<Option<_>>()?;
        Some(Traffic::of(&windows, self.hardware.line_bytes).total_since(0.0)?.loaded)
    }

    fn costs(&mut self, data: &mut [u64]) -> Option<WatchpointCosts> {
        let (watched, rest) = data.split_first_mut()?;
        let address = [std::ptr::from_mut(watched) as u64];
        let touch = || (0..HITS).for_each(|_| *black_box(&mut *watched) = 1);
        let (seconds, hits) = self.watch(&address, || cpu_time(touch))?;
        let (from, to) = rest[WORDS / 2..].split_at_mut(COPY_BYTES / WORD_BYTES as usize);
        let mut fastest_copy = || (0..4).map(|_| cpu_time(|| string_copy(from, to))).fold(f64::INFINITY, f64::min);
        let before = fastest_copy();
        let armed = self.watch(&address, &mut fastest_copy)?.0;
        let copy_slowdown = (armed / before.max(fastest_copy())).max(1.0);
        let lines: &mut [u8] = bytemuck::cast_slice_mut(to);
        let border = lines.as_ptr().align_offset(LONGEST_LINE_BYTES) + LONGEST_LINE_BYTES;
        let mut store =
            || (0..SPLIT_STORES).for_each(|_| black_box(&mut *lines)[border - 4..border + 4].copy_from_slice(&[1; 8]));
        let mut fastest_stores = || (0..4).map(|_| cpu_time(&mut store)).fold(f64::INFINITY, f64::min);
        let before = fastest_stores();
        let armed = self.watch(&address, &mut fastest_stores)?.0;
        let costs = WatchpointCosts {
            hit_seconds: seconds / f64::from(HITS),
            copy_slowdown,
            split_store_seconds: (armed - before.max(fastest_stores())).max(0.0) / f64::from(SPLIT_STORES),
        };
        // Some hypervisors accept watchpoints, and never report a hit.
        (!hits[0].is_empty()).then_some(costs)
    }
}

fn cpu_time(code: impl FnOnce()) -> f64 {
    let before = thread_seconds();
    code();
    thread_seconds() - before
}

/// The CPU time for each byte, of touching fresh memory and giving it back.
fn fault_seconds(bytes: usize, advice: memmap2::Advice) -> Option<f64> {
    let before = thread_seconds();
    let mut mapping = memmap2::MmapMut::map_anon(2 * bytes).ok()?;
    let _ = mapping.advise(advice);
    let start = mapping.as_ptr().align_offset(bytes);
    black_box(&mut mapping[start..start + bytes]).iter_mut().step_by(rustix::param::page_size()).for_each(|it| *it = 1);
    drop(black_box(mapping));
    Some((thread_seconds() - before) / bytes as f64)
}

/// For each byte of small pages, and of huge ones. It takes some milliseconds.
pub fn page_fault_seconds() -> Option<[f64; 2]> {
    let fastest = |advice| (0..2).filter_map(|_| fault_seconds(FAULTED_BYTES, advice)).reduce(f64::min);
    Some([fastest(memmap2::Advice::NoHugePage)?, fastest(memmap2::Advice::HugePage)?])
}

/// `None` where there are no watchpoints. It runs on the calling thread, for some tens of milliseconds.
pub fn run(line_bytes: u64) -> Option<SelfCheck> {
    let hardware = Hardware { line_bytes, ..Hardware::default() };
    let thread = rustix::thread::gettid().as_raw_pid() as u32;
    let mut bench = Bench { kernel: Kernel::default(), programs: Programs::default(), hardware, thread };
    // Words are chosen from whole chunks, so the memory starts at one.
    let mut mapping = memmap2::MmapMut::map_anon(2 * WORDS * WORD_BYTES as usize).ok()?;
    let _ = mapping.advise(memmap2::Advice::HugePage);
    let start = mapping.as_ptr().align_offset(WORDS * WORD_BYTES as usize);
    let data: &mut [u64] = &mut bytemuck::cast_slice_mut(&mut mapping[start..])[..WORDS];
    data.fill(1);
    let costs = bench.costs(data)?;
    let mut ratios = [0.0; 3];
    for (kind, ratio) in Loop::ALL.into_iter().zip(&mut ratios) {
        for _ in 0..ATTEMPTS {
            *ratio = bench.ratio(kind, data)?;
            if kind.right().contains(ratio) {
                break;
            }
        }
    }
    Some(SelfCheck { ratios, costs })
}
