//! Finding the calling thread's slot for a tag, and keeping its times.
//!
//! The usual way through a start or a stop is inlined by force, since its time is added to the program being measured.

use crate::board::{
    BOARD_VARIABLE, Board, LastCall, MOST_REGIONS, MOST_SLOTS, NAME_BYTES, OpenTime, RANK_VARIABLE, Region, Slot,
};
use crate::clock::Clock;
use crate::hash::{hash, mix};
use crate::system;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64};

/// Goes up in the child of a fork, whose threads must not write their parent's slots.
static FORKS: AtomicU64 = AtomicU64::new(0);

static BOARD: AtomicPtr<Board> = AtomicPtr::new(core::ptr::null_mut());
static HAS_NO_BOARD: AtomicBool = AtomicBool::new(false);

/// This process's slots by thread and tag: a hash table, never more than half full. Only the pages in use take memory.
static KNOWN: [Known; 2 * MOST_SLOTS] = [const { Known { key: AtomicU64::new(0), slot: AtomicU32::new(0) } }; _];

/// One for each slot.
static CLOCKS: [Clock; MOST_SLOTS] = [const { Clock::new() }; _];

/// After a shorter call, passing one cache line round hundreds of threads would cost as much as the call.
const BRIEF_NANOS: u64 = 100_000;

/// One thread's view of one region.
#[derive(Clone, Copy)]
pub struct Entry {
    region: &'static Region,
    slot: &'static Slot,
    last_call: &'static LastCall,
    clock: &'static Clock,
}

struct Known {
    /// 0 marks a free entry.
    key: AtomicU64,
    /// One more than the slot's index.
    slot: AtomicU32,
}

extern "C" fn after_fork() {
    FORKS.fetch_add(1, Relaxed);
}

/// Threads that race here each attach the same memory, which does no harm.
#[cold]
fn attach_first() -> Option<&'static Board> {
    let board = system::with_variable(BOARD_VARIABLE, |value| {
        let (id, token) = value.split_once(':')?;
        system::attach_board(id.parse().ok()?, token.parse().ok()?)
    });
    match board {
        Some(board) => {
            system::pthread_atfork(None, None, Some(after_fork));
            BOARD.store(core::ptr::from_ref(board).cast_mut(), Release);
        }
        None => HAS_NO_BOARD.store(true, Relaxed),
    }
    board
}

/// `None` outside memsat.
pub fn attach() -> Option<&'static Board> {
    // SAFETY: the pointer is null, or came from a reference that lives for ever.
    match unsafe { BOARD.load(Acquire).as_ref() } {
        None if !HAS_NO_BOARD.load(Relaxed) => attach_first(),
        board => board,
    }
}

fn find_or_add_region(board: &Board, tag: &[u8], hash: u64) -> Option<usize> {
    for index in (0..board.regions.len()).map(|step| (hash as usize % board.regions.len() + step) % board.regions.len())
    {
        let region = &board.regions[index];
        if region.hash.load(Relaxed) == 0 && board.regions_used.load(Relaxed) as usize >= MOST_REGIONS {
            return None;
        }
        match region.hash.compare_exchange(0, hash, Relaxed, Relaxed) {
            Ok(_) => {
                region.name.iter().zip(tag.iter().take(NAME_BYTES)).for_each(|(to, &byte)| to.store(byte, Relaxed));
                board.order.get(board.regions_used.fetch_add(1, Relaxed) as usize)?.store(index as u32 + 1, Release);
                return Some(index);
            }
            Err(found) if found == hash => return Some(index),
            Err(_) => {}
        }
    }
    None
}

/// The index of a new slot for this tag.
fn claim(board: &Board, tag: &[u8], hash: u64) -> Option<u32> {
    if board.slots_used.load(Relaxed) as usize >= MOST_SLOTS {
        return None;
    }
    let region = find_or_add_region(board, tag, hash)?;
    let index = board.slots_used.fetch_add(1, Relaxed);
    let slot = board.slots.get(index as usize)?;
    slot.rank.store(system::with_variable(RANK_VARIABLE, |rank| rank.parse().ok()).unwrap_or(0), Relaxed);
    let last_call = board.last_calls.get(index as usize)?;
    last_call.pid.store(system::getpid() as u32, Relaxed);
    last_call.thread.store(system::thread_id(), Relaxed);
    slot.region.store(region as u32 + 1, Release);
    Some(index)
}

/// The entries in which `key` may stand, in order.
fn places(key: u64) -> impl Iterator<Item = &'static Known> {
    (0..KNOWN.len()).map(move |step| &KNOWN[(key as usize).wrapping_add(step) % KNOWN.len()])
}

/// For a key that is not in its first place.
#[cold]
fn search_or_claim(board: &Board, tag: &[u8], hash: u64, key: u64) -> Option<u32> {
    let mut taken = places(key).take_while(|known| known.key.load(Relaxed) != 0);
    if let Some(known) = taken.find(|known| known.key.load(Relaxed) == key) {
        return known.slot.load(Relaxed).checked_sub(1);
    }
    let Some(index) = claim(board, tag, hash) else {
        board.dropped.store(1, Relaxed);
        return None;
    };
    let free = places(key).find(|known| known.key.compare_exchange(0, key, Relaxed, Relaxed).is_ok())?;
    free.slot.store(index + 1, Relaxed);
    Some(index)
}

/// Only its own thread writes a slot, so no locked instruction is needed.
fn add(counter: &AtomicU64, amount: u64) {
    counter.store(counter.load(Relaxed).wrapping_add(amount), Relaxed);
}

impl Entry {
    /// `None` outside memsat, and on a full board.
    #[inline(always)]
    pub fn of(tag: &[u8]) -> Option<Self> {
        let (board, hash) = (attach()?, hash(tag));
        let key = mix(mix(hash, system::pthread_self() as u64), FORKS.load(Relaxed)).max(1);
        let at_first_try = places(key).next().filter(|known| known.key.load(Relaxed) == key);
        let index = match at_first_try {
            Some(known) => known.slot.load(Relaxed).checked_sub(1)?,
            None => search_or_claim(board, tag, hash, key)?,
        };
        let slot = board.slots.get(index as usize)?;
        let region = board.regions.get((slot.region.load(Relaxed) as usize).checked_sub(1)?)?;
        Some(Self {
            region,
            slot,
            last_call: board.last_calls.get(index as usize)?,
            clock: CLOCKS.get(index as usize)?,
        })
    }

    fn update_open(self, change: impl Fn(OpenTime) -> OpenTime) {
        let _ = self.region.open.fetch_update(Relaxed, Relaxed, |open| Some(change(OpenTime(open)).0));
    }

    #[inline(always)]
    pub fn start(self) -> bool {
        let now = self.clock.now();
        if self.slot.started.load(Relaxed) != 0 {
            self.slot.unbalanced.store(1, Relaxed);
        } else if self.slot.brief.load(Relaxed) == 0 {
            self.update_open(|open| open.enter(now));
        }
        self.slot.started.store(now, Relaxed);
        true
    }

    #[inline(always)]
    pub fn stop(self) -> bool {
        let (now, started) = (self.clock.now(), self.slot.started.load(Relaxed));
        if started == 0 {
            self.slot.unbalanced.store(1, Relaxed);
            return false;
        }
        let nanos = now.saturating_sub(started);
        if self.slot.brief.load(Relaxed) == 0 {
            self.update_open(|open| open.leave(now));
        } else {
            add(&self.slot.private_nanos, nanos);
        }
        self.slot.brief.store(u8::from(nanos < BRIEF_NANOS), Relaxed);
        self.last_call.started.store(started, Relaxed);
        self.last_call.stopped.store(now, Release);
        self.slot.started.store(0, Release);
        // memsat must not see the call both as added and as still open.
        self.slot.nanos.store(self.slot.nanos.load(Relaxed).wrapping_add(nanos), Release);
        add(&self.slot.calls, 1);
        true
    }

    /// Works only on a stopped region.
    pub fn reset(self) -> bool {
        let stopped = self.slot.started.load(Relaxed) == 0;
        if stopped {
            [&self.slot.calls, &self.slot.nanos, &self.slot.private_nanos, &self.slot.bytes, &self.slot.written_bytes]
                .into_iter()
                .chain([&self.last_call.flops])
                .for_each(|counter| counter.store(0, Relaxed));
            let now = system::now();
            self.update_open(|open| {
                OpenTime(if open.threads() == 0 { 0 } else { open.threads().wrapping_sub(OpenTime::stamp(now)) })
            });
        }
        stopped
    }

    pub fn declare(self, bytes: f64) -> bool {
        add(&self.slot.bytes, bytes as u64);
        self.slot.unsplit.store(1, Relaxed);
        true
    }

    pub fn declare_apart(self, read: f64, written: f64) -> bool {
        add(&self.slot.bytes, (read as u64).saturating_add(written as u64));
        add(&self.slot.written_bytes, written as u64);
        true
    }

    pub fn declare_flops(self, flops: f64) -> bool {
        add(&self.last_call.flops, flops as u64);
        true
    }

    /// This thread's seconds and calls.
    pub fn totals(self) -> (f64, u64) {
        (self.slot.nanos.load(Relaxed) as f64 / 1e9, self.slot.calls.load(Relaxed))
    }
}
