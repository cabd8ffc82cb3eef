//! The regions that the application marks, from the board that it shares with memsat.

use super::{Probe, Turn};
use crate::measure::markers::SharedBoard;
use crate::measure::markers::board::{Board, OpenTime, Slot};
use crate::record::timeline::join;
use crate::record::{Check, Region, RegionFlag, Sample};
use crate::stats::{mean, most};
use crate::thresholds::NEARLY_ALL;
use rustix::time::{ClockId, clock_gettime};
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::atomic::Ordering::{Acquire, Relaxed};

type SlotsByRegion<'a> = HashMap<usize, Vec<&'a Slot>>;

#[derive(Default)]
struct History {
    /// As the board has it, with any time that is no part of the run.
    board_seconds: f64,
    open_seconds: f64,
    overlap_seconds: f64,
    covered: Option<Sample>,
}

/// How long a region has been open. The two differ only if several threads made brief calls.
struct Open {
    region: usize,
    least: f64,
    most: f64,
}

pub struct RegionProbe {
    board: &'static Board,
    history: HashMap<usize, History>,
    /// For each unfinished sample, the regions that filled it.
    filling: VecDeque<Vec<usize>>,
}

impl RegionProbe {
    pub fn new(shared: &SharedBoard) -> Self {
        Self { board: shared.board, history: HashMap::new(), filling: VecDeque::new() }
    }

    fn slots_by_region(&self) -> SlotsByRegion<'static> {
        let mut slots = SlotsByRegion::new();
        for slot in self.board.slots.iter().take(self.board.slots_used.load(Relaxed) as usize) {
            slots.entry((slot.region.load(Acquire) as usize).wrapping_sub(1)).or_default().push(slot);
        }
        slots
    }

    /// By region, for those that declare any.
    fn declared_flops(&self) -> HashMap<usize, f64> {
        let mut all = HashMap::new();
        let used =
            self.board.slots.iter().zip(&self.board.last_calls).take(self.board.slots_used.load(Relaxed) as usize);
        for (slot, flops) in used.map(|(slot, it)| (slot, it.flops.load(Relaxed))).filter(|it| it.1 > 0) {
            *all.entry((slot.region.load(Acquire) as usize).wrapping_sub(1)).or_default() += flops as f64;
        }
        all
    }

    /// In order of first use.
    fn open_times(&self, slots: &SlotsByRegion) -> Vec<Open> {
        let order = self.board.order.iter().take(self.board.regions_used.load(Relaxed) as usize);
        let open = |region: usize| {
            let open = OpenTime(self.board.regions.get(region)?.open.load(Relaxed));
            let now = std::time::Duration::try_from(clock_gettime(ClockId::Monotonic)).ok()?.as_nanos() as u64;
            let [mut least, mut most] = [open.nanos(now); 2];
            for slot in slots.get(&region).into_iter().flatten() {
                let (nanos, started) = (slot.nanos.load(Acquire), slot.started.load(Relaxed));
                let in_private_call = started != 0 && slot.brief.load(Relaxed) != 0;
                let running = if in_private_call { now.saturating_sub(started) } else { 0 };
                let private = slot.private_nanos.load(Relaxed).saturating_add(running);
                if private > 0 {
                    (least, most) = (least.max(nanos.saturating_add(running)), most.saturating_add(private));
                }
            }
            Some(Open { region, least: least as f64 / 1e9, most: most as f64 / 1e9 })
        };
        order.filter_map(|entry| open((entry.load(Acquire) as usize).checked_sub(1)?)).collect()
    }

    fn region(&self, open: &Open, slots: &[&Slot], history: &History) -> Region {
        let name = self.board.regions[open.region].name.iter().map(|byte| byte.load(Relaxed));
        let name: Vec<u8> = name.take_while(|&byte| byte != 0).collect();
        let total = |part: fn(&Slot) -> u64| slots.iter().map(|slot| part(slot)).fold(0, u64::saturating_add);
        let entered = slots.iter().filter(|slot| slot.calls.load(Relaxed) > 0);
        let times: Vec<f64> = entered.map(|slot| slot.nanos.load(Relaxed) as f64 / 1e9).collect();
        let thread_seconds = mean(times.iter().copied());
        let is_unbalanced = total(|slot| u64::from(slot.unbalanced.load(Relaxed)) | slot.started.load(Relaxed)) > 0;
        let declared_bytes = Some(total(|slot| slot.bytes.load(Relaxed))).filter(|&bytes| bytes > 0);
        let is_split = declared_bytes.is_some() && total(|slot| slot.unsplit.load(Relaxed).into()) == 0;
        Region {
            name: String::from_utf8_lossy(&name).into_owned(),
            number: Some(open.region as u32),
            calls: total(|slot| slot.calls.load(Relaxed)),
            seconds: history.open_seconds,
            overlap_seconds: Some(history.overlap_seconds),
            most_seconds: Some(history.open_seconds + open.most - open.least),
            threads: times.len(),
            thread_seconds,
            imbalance: most(times).zip(thread_seconds.filter(|&mean| mean > 0.0)).map(|(longest, mean)| longest / mean),
            declared_bytes,
            declared_write_bytes: is_split.then(|| total(|slot| slot.written_bytes.load(Relaxed))),
            // Functions are numbered anew for the run's own samples.
            covered: history.covered.clone().map(|sample| Sample {
                usage: Vec::new(),
                region_seconds: Vec::new(),
                ..sample
            }),
            flags: Vec::from_iter(is_unbalanced.then_some(RegionFlag::Unbalanced)),
            ..Region::default()
        }
    }
}

impl Probe for RegionProbe {
    fn observe(&mut self, turn: &mut Turn) {
        let (sample_seconds, mut during) = (turn.newest().seconds, Vec::new());
        for open in self.open_times(&self.slots_by_region()) {
            let history = self.history.entry(open.region).or_default();
            let added = open.least - std::mem::replace(&mut history.board_seconds, open.least);
            if !turn.is_skipped {
                // A reset takes time away.
                history.open_seconds = (history.open_seconds + added).max(0.0);
                during.push((open.region, added.clamp(0.0, sample_seconds)));
            }
        }
        if turn.is_skipped {
            return;
        }
        during.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        for (place, &(region, seconds)) in during.iter().enumerate().take_while(|(_, (_, seconds))| *seconds > 0.0) {
            // Two regions whose times add up to more than the sample were open together for the excess.
            let longest_other = during.get(usize::from(place == 0)).map_or(0.0, |&(_, seconds)| seconds);
            self.history.entry(region).or_default().overlap_seconds +=
                (seconds + longest_other - sample_seconds).max(0.0);
        }
        let longest = during.iter().take(Sample::MOST_REGIONS).filter(|(_, seconds)| *seconds > 0.0);
        turn.newest().region_seconds = longest.map(|&(region, seconds)| (region as u32, seconds)).collect();
        let filling = during.into_iter().filter(|&(_, seconds)| seconds >= NEARLY_ALL * sample_seconds);
        self.filling.push_back(filling.map(|(region, _)| region).collect());
    }

    fn settle(&mut self, sample: &Sample) {
        for region in self.filling.pop_front().unwrap_or_default() {
            let covered = &mut self.history.entry(region).or_default().covered;
            *covered = Some(covered.as_ref().map_or(sample.clone(), |earlier| join(earlier, sample)));
        }
    }

    fn report(&self, check: &mut Check) {
        let (slots, mut by_rank) = (self.slots_by_region(), BTreeMap::<u32, BTreeMap<String, f64>>::new());
        let flops = self.declared_flops();
        for open in self.open_times(&slots) {
            let (Some(slots), Some(history)) = (slots.get(&open.region), self.history.get(&open.region)) else {
                continue;
            };
            let region =
                Region { declared_flops: flops.get(&open.region).copied(), ..self.region(&open, slots, history) };
            for slot in slots.iter().filter(|slot| slot.calls.load(Relaxed) > 0) {
                let of_rank = by_rank.entry(slot.rank.load(Relaxed)).or_default();
                *of_rank.entry(region.name.clone()).or_default() += slot.nanos.load(Relaxed) as f64 / 1e9;
            }
            check.regions.push(region);
        }
        for rank in check.job.iter_mut().flat_map(|job| &mut job.ranks) {
            rank.region_seconds = by_rank.remove(&rank.rank).unwrap_or_default();
        }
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
