//! Anonymous memory on huge pages, and where its pages landed.

use crate::affinity::bit_words;
use memmap2::{Advice, MmapMut};
use std::collections::BTreeMap;
use std::io;

const HUGE_PAGE: usize = 2 << 20;
const PAGES_SAMPLED: usize = 256;

/// A mapping that starts on a huge page. Its pages go to the NUMA node of the thread that first writes them.
pub struct Memory {
    map: MmapMut,
    start: usize,
    bytes: usize,
}

/// Where the pages of a [`Memory`] are.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Placement {
    /// The share of sampled pages on each NUMA node; `None` where the kernel or a sandbox will not say.
    pub nodes: Option<BTreeMap<u32, f64>>,
    /// The share of the memory that is on transparent huge pages.
    pub huge_share: Option<f64>,
}

impl Memory {
    /// Maps `bytes` without touching them.
    pub fn map(bytes: usize) -> io::Result<Self> {
        let map = MmapMut::map_anon(bytes.checked_add(HUGE_PAGE).ok_or(io::ErrorKind::OutOfMemory)?)?;
        let start = map.as_ptr().align_offset(HUGE_PAGE);
        // A kernel without huge pages refuses; `placement` tells what was obtained.
        let _ = map.advise_range(Advice::HugePage, start, bytes);
        Ok(Self { map, start, bytes })
    }

    /// Asks that pages not yet touched go to `node`, whoever touches them. A full node overflows to others.
    pub fn prefer_node(&mut self, node: u32) -> io::Result<()> {
        let mask = bit_words([node]);
        let bits = 8 * size_of_val(&*mask) + 1;
        let (address, policy) = (self.map[self.start..].as_ptr(), libc::MPOL_PREFERRED as libc::c_ulong);
        // SAFETY: the range is inside our mapping, and the kernel reads `bits - 1` bits of the mask.
        let status =
            unsafe { libc::syscall(libc::SYS_mbind, address, self.bytes, policy, mask.as_ptr(), bits, 0usize) };
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }

    /// Asks the kernel where the pages are.
    pub fn placement(&self) -> Placement {
        Placement { nodes: self.nodes(), huge_share: self.huge_share() }
    }

    /// Places any pages that are not yet placed, and on x86-64 and aarch64 leaves none of the memory in a cache.
    pub fn evict(&mut self) {
        let bytes = self.bytes_mut();
        if bytes.first() == Some(&0) {
            bytes.fill(1);
        }
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        crate::simd::evict::evict(bytes);
    }

    /// Reads all of it once, with the load kernel.
    pub fn read(&self) {
        let doubles = bytemuck::cast_slice(&self.bytes()[..self.bytes / 64 * 64]);
        std::hint::black_box(crate::simd::sum(&crate::Tuning::plain(crate::Isa::available()[0]), doubles));
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.map[self.start..][..self.bytes]
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.map[self.start..][..self.bytes]
    }

    fn nodes(&self) -> Option<BTreeMap<u32, f64>> {
        let step = (self.bytes / PAGES_SAMPLED).max(1);
        let pages: Vec<*const u8> = self.bytes().iter().step_by(step).map(std::ptr::from_ref).collect();
        let mut nodes: Vec<libc::c_int> = vec![-1; pages.len()];
        // SAFETY: with no target nodes the call moves nothing, and writes one status for each page.
        let status = unsafe {
            libc::syscall(libc::SYS_move_pages, 0usize, pages.len(), pages.as_ptr(), 0usize, nodes.as_mut_ptr(), 0usize)
        };
        let found: Vec<u32> = nodes.into_iter().filter_map(|node| node.try_into().ok()).collect();
        let mut shares = BTreeMap::new();
        for &node in &found {
            *shares.entry(node).or_insert(0.0) += 1.0;
        }
        shares.values_mut().for_each(|pages| *pages /= found.len() as f64);
        (status == 0 && !found.is_empty()).then_some(shares)
    }

    fn huge_share(&self) -> Option<f64> {
        let address = self.bytes().as_ptr() as usize;
        let holds_us = |line: &str| {
            let (from, to) = line.split_once(' ')?.0.split_once('-')?;
            Some((usize::from_str_radix(from, 16).ok()?..usize::from_str_radix(to, 16).ok()?).contains(&address))
        };
        let smaps = std::fs::read_to_string("/proc/self/smaps").ok()?;
        let entry = smaps.lines().skip_while(|line| holds_us(line) != Some(true));
        let kib = |key: &str| -> Option<f64> {
            entry.clone().find_map(|line| line.strip_prefix(key))?.split_whitespace().next()?.parse().ok()
        };
        Some(kib("AnonHugePages:")? / kib("Rss:").filter(|&resident| resident > 0.0)?)
    }
}
