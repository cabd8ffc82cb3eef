//! memsat's side of the marker board.

#[path = "../../../markers/board.rs"]
pub mod board;

use crate::record::timeline::join;
use crate::record::{Region, RegionFlag, Sample};
use crate::stats::{mean, most};
use crate::thresholds::{NEARLY_ALL, REGION_KNOWN_WITHIN};
use anyhow::{Context, Result};
use board::{Board, OpenTime, Slot};
use memmap2::MmapRaw;
use rustix::time::{ClockId, clock_gettime};
use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use tempfile::NamedTempFile;

#[derive(Default)]
struct History {
    open_seconds: f64,
    overlap_seconds: f64,
    covered: Option<Sample>,
}

pub struct Regions {
    file: NamedTempFile,
    map: MmapRaw,
    history: HashMap<usize, History>,
    watched_seconds: f64,
}

impl Regions {
    pub fn new() -> Result<Self> {
        let create = |dir: &Path| {
            let file = tempfile::Builder::new().prefix("memsat-regions-").tempfile_in(dir)?;
            // A sparse file on a full disk would kill the application with SIGBUS.
            rustix::fs::fallocate(&file, rustix::fs::FallocateFlags::empty(), 0, size_of::<Board>() as u64)?;
            std::io::Result::Ok(Self {
                map: MmapRaw::map_raw(&file)?,
                file,
                history: HashMap::new(),
                watched_seconds: 0.0,
            })
        };
        let created = create(Path::new("/dev/shm")).or_else(|_| create(&std::env::temp_dir()));
        created.context("there is no room for the regions' file in /dev/shm or TMPDIR")
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    fn board(&self) -> &Board {
        // SAFETY: the mapping has the board's size and a page's alignment, and any bits make valid atomics.
        unsafe { &*self.map.as_ptr().cast() }
    }

    fn slots_by_region(&self) -> HashMap<usize, Vec<&Slot>> {
        let board = self.board();
        let mut slots: HashMap<usize, Vec<&Slot>> = HashMap::new();
        for slot in board.slots.iter().take(board.slots_used.load(Relaxed) as usize) {
            slots.entry((slot.region.load(Acquire) as usize).wrapping_sub(1)).or_default().push(slot);
        }
        slots
    }

    /// Each region's index, with the least and the most seconds for which it has been open.
    /// They differ only if several threads made brief calls.
    fn open_seconds(&self) -> Vec<(usize, [f64; 2])> {
        let (board, slots) = (self.board(), self.slots_by_region());
        let order = board.order.iter().take(board.regions_used.load(Relaxed) as usize);
        let open = |index: usize| {
            let open = OpenTime(board.regions.get(index)?.open.load(Relaxed));
            let now = std::time::Duration::try_from(clock_gettime(ClockId::Monotonic)).ok()?.as_nanos() as u64;
            let [mut least, mut most] = [open.nanos(now); 2];
            for slot in slots.get(&index).into_iter().flatten() {
                let (nanos, started) = (slot.nanos.load(Acquire), slot.started.load(Relaxed));
                let in_private_call = started != 0 && slot.brief.load(Relaxed) != 0;
                let running = if in_private_call { now.saturating_sub(started) } else { 0 };
                let private = slot.private_nanos.load(Relaxed).saturating_add(running);
                if private > 0 {
                    (least, most) = (least.max(nanos.saturating_add(running)), most.saturating_add(private));
                }
            }
            Some((index, [least, most].map(|nanos| nanos as f64 / 1e9)))
        };
        order.filter_map(|entry| open((entry.load(Acquire) as usize).checked_sub(1)?)).collect()
    }

    /// Gives the sample that has just ended to the regions that filled it.
    pub fn attribute(&mut self, sample: &Sample) {
        let mut during = Vec::new();
        self.watched_seconds += sample.seconds;
        for (index, [total, _]) in self.open_seconds() {
            let before = std::mem::replace(&mut self.history.entry(index).or_default().open_seconds, total);
            during.push((index, (total - before).clamp(0.0, sample.seconds)));
        }
        during.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        for (place, &(index, seconds)) in during.iter().enumerate().take_while(|(_, (_, seconds))| *seconds > 0.0) {
            let history = self.history.entry(index).or_default();
            // Two regions whose times add up to more than the sample were open together for the excess.
            let longest_other = during.get(usize::from(place == 0)).map_or(0.0, |&(_, seconds)| seconds);
            history.overlap_seconds += (seconds + longest_other - sample.seconds).max(0.0);
            if seconds >= NEARLY_ALL * sample.seconds {
                history.covered =
                    Some(history.covered.as_ref().map_or(sample.clone(), |earlier| join(earlier, sample)));
            }
        }
    }

    /// Regions that could not be entered because the board was full.
    pub fn dropped(&self) -> u64 {
        self.board().dropped.load(Relaxed)
    }

    /// The regions as of the last sample, and each rank's seconds in each.
    pub fn results(&self) -> (Vec<Region>, BTreeMap<u32, BTreeMap<String, f64>>) {
        let (board, slots) = (self.board(), self.slots_by_region());
        let (mut regions, mut by_rank) = (Vec::new(), BTreeMap::<u32, BTreeMap<String, f64>>::new());
        for (index, [least_open, most_open]) in self.open_seconds() {
            let (Some(slots), Some(history)) = (slots.get(&index), self.history.get(&index)) else { continue };
            let name: Vec<u8> =
                board.regions[index].name.iter().map(|byte| byte.load(Relaxed)).take_while(|&byte| byte != 0).collect();
            let name = String::from_utf8_lossy(&name).into_owned();
            let total = |part: fn(&Slot) -> u64| slots.iter().map(|slot| part(slot)).fold(0, u64::saturating_add);
            let entered = slots.iter().filter(|slot| slot.calls.load(Relaxed) > 0);
            let seconds: Vec<(u32, f64)> =
                entered.map(|slot| (slot.rank.load(Relaxed), slot.nanos.load(Relaxed) as f64 / 1e9)).collect();
            for &(rank, seconds) in &seconds {
                *by_rank.entry(rank).or_default().entry(name.clone()).or_default() += seconds;
            }
            let times = || seconds.iter().map(|&(_, seconds)| seconds);
            let flags = [
                (history.overlap_seconds > (1.0 - NEARLY_ALL) * history.open_seconds, RegionFlag::Overlaps),
                (total(|slot| slot.faults.load(Relaxed) | slot.started.load(Relaxed)) > 0, RegionFlag::Unbalanced),
                (
                    seconds.len() > 1 && most_open.min(self.watched_seconds) > REGION_KNOWN_WITHIN * least_open,
                    RegionFlag::BriefCalls,
                ),
            ];
            regions.push(Region {
                name,
                calls: total(|slot| slot.calls.load(Relaxed)),
                seconds: history.open_seconds,
                threads: seconds.len(),
                thread_seconds: mean(times()),
                imbalance: most(times())
                    .zip(mean(times()).filter(|&mean| mean > 0.0))
                    .map(|(longest, mean)| longest / mean),
                declared_bytes: Some(total(|slot| slot.bytes.load(Relaxed))).filter(|&bytes| bytes > 0),
                covered: history.covered.clone(),
                flags: flags.into_iter().filter_map(|(set, flag)| set.then_some(flag)).collect(),
                ..Region::default()
            });
        }
        (regions, by_rank)
    }
}

#[cfg(test)]
mod tests {
    use super::OpenTime;

    #[test]
    fn open_time_is_the_union_over_threads() {
        let late = u64::MAX / 2 - 1599;
        let both_inside = OpenTime(0).enter(late).enter(late + 800);
        assert_eq!(both_inside.nanos(late + 1600), 1600);
        let closed = both_inside.leave(late + 1600).leave(late + 3200);
        assert_eq!(closed.enter(late + 16_000).leave(late + 16_160).nanos(late + 99_999), 3360);
    }
}
