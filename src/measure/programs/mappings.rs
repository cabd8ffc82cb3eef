//! Where a process has its code.

use crate::machine::Root;
use std::ops::Range;

pub struct Mapping {
    pub addresses: Range<u64>,
    pub offset: u64,
    /// The number that its file was given.
    pub file: usize,
}

#[derive(Default)]
pub struct Mappings {
    opened: Vec<Mapping>,
    /// Its other code, in order.
    unopened: Vec<Range<u64>>,
}

fn hex(text: &str) -> Option<u64> {
    u64::from_str_radix(text, 16).ok()
}

impl Mappings {
    pub fn at(&self, address: u64) -> Option<&Mapping> {
        self.opened.iter().find(|mapping| mapping.addresses.contains(&address))
    }

    pub fn is_unopened(&self, address: u64) -> bool {
        let later = self.unopened.partition_point(|range| range.end <= address);
        self.unopened.get(later).is_some_and(|range| range.contains(&address))
    }

    /// Reads them again. `open` gets the inode and path of each file that was open, or holds a wanted address.
    pub fn renew(&mut self, pid: u32, wanted: &[u64], mut open: impl FnMut(&str, &str) -> Option<usize>) {
        let (text, mut renewed) = (Root::live().text(format!("proc/{pid}/maps")).unwrap_or_default(), Self::default());
        let mut enter = |line: &str| {
            let &[range, permissions, offset, _, inode, path] = &Vec::from_iter(line.splitn(6, ' '))[..] else {
                return None;
            };
            let (from, to) = range.split_once('-').filter(|_| permissions.contains('x'))?;
            let addresses = hex(from)?..hex(to)?;
            if self.at(addresses.start).is_some() || wanted.iter().any(|address| addresses.contains(address)) {
                renewed.opened.push(Mapping { addresses, offset: hex(offset)?, file: open(inode, path.trim())? });
            } else {
                renewed.unopened.push(addresses);
            }
            Some(())
        };
        text.lines().for_each(|line| _ = enter(line));
        // A process that has just ended lists none.
        if !text.is_empty() {
            *self = renewed;
        }
    }
}
