//! The memory that a process has in use, as chunks of its address space in which a page was seen.

use crate::capture::MemoryMap;
use fastrand::Rng;
use std::collections::BTreeMap;
use std::ops::Range;

/// Smaller mappings are the libraries' own, and stay in the cache.
const SMALLEST_CHUNK: u64 = 256 << 10;
const MOST_CHUNKS: usize = 2048;
/// A buffer that was freed may come back in the next iteration.
const UNMAPPED_SECONDS: f64 = 10.0;
/// Of chunks that have shown no page yet, at each look and while much memory is missing.
const PROBES: usize = 512;
const PROBES_WHILE_MISSING: usize = 4096;
/// Of the resident size, apart from code and small mappings, which must have been found.
const FOUND_SHARE: f64 = 0.75;
const CODE_BYTES: f64 = 128e6;
/// Less growth than by this factor and these bytes is left to the next window.
const GROWTH: f64 = 1.2;
const SMALL_BYTES: f64 = 8e6;
/// The pause between looks doubles while they find nothing new.
const SHORTEST_PAUSE_SECONDS: f64 = 0.05;
const LONGEST_PAUSE_SECONDS: f64 = 1.0;

pub struct Memory {
    chunk_bytes: u64,
    /// By number, when each was last seen mapped.
    chunks: BTreeMap<u64, f64>,
    resident_bytes: u64,
    looked_at: f64,
    pause_seconds: f64,
}

impl Default for Memory {
    fn default() -> Self {
        Self {
            chunk_bytes: SMALLEST_CHUNK,
            chunks: BTreeMap::new(),
            resident_bytes: 0,
            looked_at: 0.0,
            pause_seconds: 0.0,
        }
    }
}

impl Memory {
    pub fn chunk_bytes(&self) -> u64 {
        self.chunk_bytes
    }

    /// Their addresses, in order.
    pub fn chunks(&self) -> impl Iterator<Item = u64> {
        self.chunks.keys().map(|number| number * self.chunk_bytes)
    }

    pub fn bytes(&self) -> f64 {
        (self.chunks.len() as u64 * self.chunk_bytes) as f64
    }

    pub fn holds(&self, address: u64) -> bool {
        self.chunks.contains_key(&(address / self.chunk_bytes))
    }

    pub fn is_found(&self) -> bool {
        self.bytes() >= FOUND_SHARE * self.resident_bytes as f64 - CODE_BYTES
    }

    /// Whether words that were chosen from so many bytes would miss much of it.
    pub fn has_outgrown(&self, bytes: f64) -> bool {
        self.bytes() > GROWTH * bytes + SMALL_BYTES
    }

    pub fn wants_look(&self, now: f64) -> bool {
        now - self.looked_at >= self.pause_seconds
    }

    fn coarsen(&mut self) {
        self.chunk_bytes *= 2;
        self.chunks = self.chunks.iter().map(|(number, &seen)| (number / 2, seen)).collect();
    }

    fn numbers(&self, range: &Range<u64>) -> Range<u64> {
        range.start / self.chunk_bytes..range.end.div_ceil(self.chunk_bytes)
    }

    /// The part of a mapping that lies in a chunk.
    fn within(&self, range: &Range<u64>, number: u64) -> Range<u64> {
        range.start.max(number * self.chunk_bytes)..range.end.min((number + 1) * self.chunk_bytes)
    }

    /// Addresses in chunks that are not known. Each mapping gets an equal part of the probes, or as many as it needs.
    fn probes(&self, ranges: &[&Range<u64>], random: &mut Rng) -> Vec<u64> {
        let most = if self.is_found() { PROBES } else { PROBES_WHILE_MISSING };
        let mut smallest_first = ranges.to_vec();
        smallest_first.sort_by_key(|range| range.end - range.start);
        let mut probes = Vec::new();
        for (index, range) in smallest_first.into_iter().enumerate() {
            let numbers = self.numbers(range);
            let unknown = (numbers.end - numbers.start) as usize - self.chunks.range(numbers.clone()).count();
            let step = unknown.div_ceil((most.saturating_sub(probes.len()) / (ranges.len() - index)).max(1)).max(1);
            let spread = numbers.skip(random.usize(..step)).step_by(step).filter(|it| !self.chunks.contains_key(it));
            probes.extend(spread.map(|number| random.u64(self.within(range, number))));
        }
        probes
    }

    /// Addresses in the unknown chunks beside some that were just found.
    fn probes_beside(&self, found: &[u64], ranges: &[&Range<u64>], random: &mut Rng) -> Vec<u64> {
        let mut unknown = BTreeMap::new();
        for address in found {
            let Some(range) = ranges.iter().find(|range| range.contains(address)) else { continue };
            let own = address / self.chunk_bytes;
            let beside = [own.saturating_sub(1), own + 1].into_iter().filter(|it| self.numbers(range).contains(it));
            unknown.extend(beside.filter(|it| !self.chunks.contains_key(it)).map(|it| (it, self.within(range, it))));
        }
        unknown.into_values().map(|part| random.u64(part)).collect()
    }

    /// `present` returns those of some addresses that have a page.
    pub fn look(&mut self, map: &MemoryMap, present: impl Fn(&[u64]) -> Vec<u64>, now: f64, random: &mut Rng) {
        self.resident_bytes = map.resident_bytes;
        while map.resident_bytes / self.chunk_bytes > MOST_CHUNKS as u64 / 2 {
            self.coarsen();
        }
        let ranges = Vec::from_iter(map.ranges.iter().filter(|range| range.end - range.start >= SMALLEST_CHUNK));
        for range in &ranges {
            self.chunks.range_mut(self.numbers(range)).for_each(|(_, seen)| *seen = now);
        }
        self.chunks.retain(|_, seen| now - *seen < UNMAPPED_SECONDS);
        let known_count = self.chunks.len();
        let mut probes = self.probes(&ranges, random);
        // In a mapping that is mostly unused, the probes are far apart, and find only a part of each array.
        while !probes.is_empty() && self.chunks.len() <= MOST_CHUNKS {
            let found = present(&probes);
            self.chunks.extend(found.iter().map(|address| (address / self.chunk_bytes, now)));
            probes = self.probes_beside(&found, &ranges, random);
        }
        // A few chunks at the ends of stacks and buffers are only ever found by chance.
        let is_settled = self.chunks.len() - known_count <= self.chunks.len() / 100 && self.is_found();
        while self.chunks.len() > MOST_CHUNKS {
            self.coarsen();
        }
        self.looked_at = now;
        self.pause_seconds = if is_settled { 2.0 * self.pause_seconds } else { 0.0 }
            .clamp(SHORTEST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_look_finds_all_of_an_array_in_a_mapping_that_is_mostly_unused() {
        for mapped_mib in [512, 16_384] {
            let (mapping, array) = (1 << 30..(1024 + mapped_mib) << 20, 1100 << 20..1164 << 20);
            let map = MemoryMap { ranges: vec![mapping], resident_bytes: 65 << 20 };
            let present = |addresses: &[u64]| addresses.iter().copied().filter(|it| array.contains(it)).collect();
            let mut memory = Memory::default();
            memory.look(&map, present, 0.0, &mut Rng::with_seed(1));
            assert_eq!(memory.bytes(), f64::from(64 << 20));
        }
    }
}
