//! Divides a process's memory into the blocks that it allocated.
//!
//! The kernel joins neighbouring mappings, so their borders come from the size that glibc keeps before each block.

use crate::capture::process::{MapEntry, Reader};
use crate::samples::ArrayKind;
use std::ops::Range;

/// Smaller ones stay in the cache, and count with the memory around them.
const SMALLEST_BYTES: u64 = 128 << 10;
/// The low bits of a size are flags, and this one is set where the block has a mapping of its own.
const FLAG_BITS: u64 = 7;
const IS_MAPPED: u64 = 2;
/// Headers that are tried in one mapping: enough to get past a thread's stack.
const MOST_TRIES: usize = 2304;

#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    pub addresses: Range<u64>,
    pub kind: ArrayKind,
    pub file_name: Option<String>,
}

/// A process's memory.
pub trait Peek {
    /// Those at an address, if it has a page.
    fn two_words(&self, address: u64) -> Option<[u64; 2]>;
    fn first_present(&self, addresses: Range<u64>) -> Option<u64>;
}

impl Peek for Option<Reader> {
    fn two_words(&self, address: u64) -> Option<[u64; 2]> {
        self.as_ref()?.two_words(address)
    }

    fn first_present(&self, addresses: Range<u64>) -> Option<u64> {
        self.as_ref()?.first_present(addresses)
    }
}

/// Mappings that follow each other without a gap, and are of one file or none.
#[derive(Clone, PartialEq)]
pub struct Stretch {
    /// Where each starts, and where the last ends.
    borders: Vec<u64>,
    path: String,
}

pub fn stretches(maps: &str) -> Vec<Stretch> {
    let mut all: Vec<Stretch> = Vec::new();
    for MapEntry { addresses, path, .. } in maps.lines().filter_map(MapEntry::parse).filter(MapEntry::holds_data) {
        // glibc can give its anonymous mappings names.
        let path = if path.starts_with("[anon") { "" } else { path };
        match all.last_mut().filter(|last| last.path == path && last.addresses().end == addresses.start) {
            Some(last) => last.borders.push(addresses.end),
            None => all.push(Stretch { borders: vec![addresses.start, addresses.end], path: path.into() }),
        }
    }
    all
}

impl Stretch {
    pub fn addresses(&self) -> Range<u64> {
        self.borders[0]..self.borders[self.borders.len() - 1]
    }

    /// Each starts a page, and fills whole pages.
    fn mapped_allocations(&self, peek: &impl Peek, page_bytes: u64) -> Vec<Range<u64>> {
        let Range { start: mut at, end } = self.addresses();
        let mut found = Vec::new();
        let mut tries = 0;
        while at < end {
            let words = peek.two_words(at);
            if words.is_none() {
                let reach = end.min(at + (MOST_TRIES - tries) as u64 * page_bytes);
                let next = peek.first_present(at + page_bytes..reach).unwrap_or(reach);
                tries += ((next - at) / page_bytes) as usize - 1;
                at = next - page_bytes;
            }
            let header = words.filter(|&[before, size]| before == 0 && size % page_bytes == IS_MAPPED);
            let size = header.map(|[_, size]| size - IS_MAPPED).filter(|&size| size > 0 && size <= end - at);
            found.extend(size.map(|size| at..at + size));
            at += size.unwrap_or(page_bytes);
            tries += usize::from(size.is_none());
            if tries == MOST_TRIES {
                at = self.borders.iter().copied().find(|&border| border >= at).unwrap_or(end);
                tries = 0;
            }
        }
        found
    }

    /// Each follows the one before.
    fn heap_allocations(&self, peek: &impl Peek) -> Vec<Range<u64>> {
        let Range { start, end } = self.addresses();
        let starting_at = |at: u64| {
            let size = peek.two_words(at)?[1] & !FLAG_BITS;
            (size > 0 && size.is_multiple_of(16) && size <= end - at).then(|| at..at + size)
        };
        let all = std::iter::successors(starting_at(start), |last| starting_at(Some(last.end).filter(|&it| it < end)?));
        all.take(MOST_TRIES).collect()
    }

    /// In order, and without gaps.
    pub fn blocks(&self, peek: &impl Peek, page_bytes: u64) -> Vec<Block> {
        let Range { start: mut at, end } = self.addresses();
        let block = |addresses, kind| Block { addresses, kind, file_name: None };
        let allocations = match self.path.as_str() {
            _ if end - at < SMALLEST_BYTES && !self.path.starts_with('/') => Vec::new(),
            "" => self.mapped_allocations(peek, page_bytes),
            "[heap]" => self.heap_allocations(peek),
            "[stack]" => return vec![block(at..end, ArrayKind::Stack)],
            path => {
                let file_name = path.rsplit('/').next().map(|name| name.trim_end_matches(" (deleted)").into());
                return vec![Block { addresses: at..end, kind: ArrayKind::File, file_name }];
            }
        };
        let mut blocks = Vec::new();
        for allocation in allocations.into_iter().filter(|it| it.end - it.start >= SMALLEST_BYTES) {
            blocks.push(block(at..allocation.start, ArrayKind::Memory));
            at = allocation.end;
            blocks.push(block(allocation, ArrayKind::Allocation));
        }
        blocks.push(block(at..end, ArrayKind::Memory));
        blocks.retain(|block| !block.addresses.is_empty());
        blocks
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capture::process::text;
    use std::collections::BTreeMap;

    impl Peek for BTreeMap<u64, [u64; 2]> {
        fn two_words(&self, address: u64) -> Option<[u64; 2]> {
            self.get(&address).copied()
        }

        fn first_present(&self, addresses: Range<u64>) -> Option<u64> {
            self.keys().copied().find(|address| addresses.contains(address))
        }
    }

    #[test]
    fn joined_mappings_and_the_heap_are_cut_at_their_headers() {
        let maps = "100000-400000 rw-p 00000000 00:00 0    [heap]\n1000000-1200000 rw-p 00000000 00:00 0 \n\
            1200000-2000000 rw-p 00000000 00:00 0\n2000000-2100000 r--s 00000000 08:01 7   /data/a b.npy (deleted)";
        let headers = BTreeMap::from([
            (0x10_0000, [0, 0x291]),
            (0x10_0290, [7, 0x20_0001]),
            (0x110_0000, [0, 0x50_0002]),
            (0x160_0000, [0, 0xa0_0002]),
            // Data that looks like the header of a block which is too long.
            (0x100_0000, [0, 0x900_0002]),
        ]);
        let blocks = stretches(maps).into_iter().flat_map(|stretch| stretch.blocks(&headers, 4096));
        let found = Vec::from_iter(
            blocks.map(|it| format!("{:x?} {:?}{}", it.addresses, it.kind, it.file_name.unwrap_or_default())),
        );
        let wanted = "100000..100290 Memory, 100290..300290 Allocation, 300290..400000 Memory, 1000000..1100000 Memory, \
            1100000..1600000 Allocation, 1600000..2000000 Allocation, 2000000..2100000 Filea b.npy";
        assert_eq!(found.join(", "), wanted);
    }

    /// An emulator's `/proc` shows its own memory, at other addresses.
    #[test]
    #[cfg(all(target_env = "gnu", target_arch = "x86_64"))]
    fn the_c_librarys_own_blocks_are_found_with_their_sizes() {
        let arrays = [80 << 20, 90 << 20].map(Vec::<u8>::with_capacity);
        let reader = Reader::open(std::process::id());
        let all = stretches(&text(std::process::id(), "maps").unwrap());
        let blocks = Vec::from_iter(all.iter().flat_map(|it| it.blocks(&reader, 4096)));
        for array in &arrays {
            let block = blocks.iter().find(|it| it.addresses.contains(&(array.as_ptr() as u64))).unwrap();
            assert_eq!(block.addresses.end - block.addresses.start, array.capacity() as u64 + 4096);
        }
    }
}
