//! Where a process has its code.

use crate::capture::process::{self, MapEntry};
use std::ops::Range;

/// What the kernel adds to the path of a mapped file that has been removed or replaced.
const DELETED: &str = " (deleted)";

#[derive(Clone, PartialEq)]
pub struct Mapping {
    pub addresses: Range<u64>,
    pub offset: u64,
    /// The number that its file was given.
    pub file: usize,
    inode: String,
    path: String,
}

#[derive(Default)]
pub struct Mappings {
    opened: Vec<Mapping>,
    /// Its other code, in order.
    unopened: Vec<Range<u64>>,
    /// Where other code has taken the place of known code since the last check, so that a sample may be of either.
    replaced: Vec<Range<u64>>,
    pub has_likwid: bool,
    /// The path of the file in which it names its generated code. It maps that for profilers to find.
    pub jitdump: Option<String>,
}

/// Gives the file of an inode and a path its number.
pub trait Open: FnMut(&str, &str) -> Option<usize> {}
impl<T: FnMut(&str, &str) -> Option<usize>> Open for T {}

impl Mapping {
    /// This is much cheaper than reading all of a process's mappings.
    fn is_still_there(&self, pid: u32, open: &mut impl Open) -> bool {
        let link =
            std::fs::read_link(format!("/proc/{pid}/map_files/{:x}-{:x}", self.addresses.start, self.addresses.end));
        match link {
            Ok(path) if path.as_os_str() != self.path.as_str() => false,
            // A library may have been rebuilt under its old name.
            Ok(_) => self.path.ends_with(DELETED) || open(&self.inode, &self.path) == Some(self.file),
            Err(_) => !self.path.starts_with('/'),
        }
    }

    fn has_other_code_than(&self, other: &Self) -> bool {
        let overlaps = self.addresses.start < other.addresses.end && other.addresses.start < self.addresses.end;
        overlaps && self.file != other.file
    }
}

impl Mappings {
    pub fn at(&self, address: u64) -> Option<&Mapping> {
        let is_replaced = self.replaced.iter().any(|range| range.contains(&address));
        self.opened.iter().find(|mapping| mapping.addresses.contains(&address) && !is_replaced)
    }

    pub fn opened(&self) -> &[Mapping] {
        &self.opened
    }

    pub fn is_unopened(&self, address: u64) -> bool {
        let later = self.unopened.partition_point(|range| range.end <= address);
        self.unopened.get(later).is_some_and(|range| range.contains(&address))
    }

    /// Whether the files at these addresses are still the known ones. After `dlclose`, the next library gets the same place.
    pub fn check(&mut self, pid: u32, addresses: &[u64], mut open: impl Open) -> bool {
        self.replaced.clear();
        let mut hit = self.opened.iter().filter(|mapping| addresses.iter().any(|it| mapping.addresses.contains(it)));
        hit.all(|mapping| mapping.is_still_there(pid, &mut open))
    }

    /// Reads them again. Files that were open stay so, and those that hold a wanted address are opened.
    pub fn renew(&mut self, pid: u32, wanted: &[u64], mut open: impl Open) {
        let text = process::text(pid, "maps").unwrap_or_default();
        // A process that has just ended lists none.
        if text.is_empty() {
            return;
        }
        let earlier = std::mem::take(&mut self.opened);
        self.unopened.clear();
        self.has_likwid |= text.contains("/liblikwid.so.");
        let mut enter = |line: &str| {
            let MapEntry { addresses, offset, inode, path, .. } =
                MapEntry::parse(line).filter(|it| it.permissions.contains('x'))?;
            if path.ends_with(".dump") && path.contains("/jit-") {
                self.jitdump = Some(path.into());
            }
            let known = earlier.iter().find(|it| it.addresses.contains(&addresses.start));
            if known.is_none() && !wanted.iter().any(|address| addresses.contains(address)) {
                self.unopened.push(addresses);
                return None;
            }
            let still_open = known.filter(|it| path.ends_with(DELETED) && it.inode == inode).map(|it| it.file);
            let file = still_open.or_else(|| open(inode, path))?;
            self.opened.push(Mapping { addresses, offset, file, inode: inode.into(), path: path.into() });
            Some(())
        };
        text.lines().for_each(|line| _ = enter(line));
        let is_replaced = |old: &&Mapping| self.opened.iter().any(|new| new.has_other_code_than(old));
        self.replaced.extend(Vec::from_iter(earlier.iter().filter(is_replaced).map(|old| old.addresses.clone())));
    }
}
