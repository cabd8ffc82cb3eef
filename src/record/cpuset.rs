//! A set of CPU or NUMA node numbers, written as the kernel writes it: `0-3,8`.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::ops::RangeInclusive;

/// Held as sorted, separate ranges, so that its size follows its text and not the numbers in it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "String", into = "String")]
#[cfg_attr(test, schemars(with = "String", description = "Kernel CPU or node numbers, as in `0-3,8`."))]
pub struct CpuSet(Vec<(u32, u32)>);

impl CpuSet {
    /// Eight times the most CPUs that Linux can be built for.
    pub const LIMIT: u32 = 1 << 16;

    fn from_ranges(mut ranges: Vec<(u32, u32)>) -> Self {
        ranges.sort_unstable();
        ranges.dedup_by(|(first, last), (_, kept_last)| {
            let joins = *first <= kept_last.saturating_add(1);
            if joins {
                *kept_last = (*kept_last).max(*last);
            }
            joins
        });
        Self(ranges)
    }

    /// Reads `5` or `2-7`.
    pub fn parse_range(text: &str) -> Result<RangeInclusive<u32>> {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        let number = |end: &str| end.trim().parse::<u32>().ok().filter(|&number| number < Self::LIMIT);
        let (first, last) = number(first).zip(number(last)).with_context(|| {
            format!("'{text:.40}' is not a number or range below {}; write a list such as 0-3,8", Self::LIMIT)
        })?;
        ensure!(first <= last, "the range '{text}' runs backwards; write {last}-{first}");
        Ok(first..=last)
    }

    /// Reads a mask such as `00000001,0000ff00`.
    pub fn from_hex_mask(text: &str) -> Option<Self> {
        let mut cpus = Vec::new();
        for (position, digit) in text.chars().rev().filter(|&digit| digit != ',').enumerate() {
            let (bits, first) = (digit.to_digit(16)?, Some(4 * position as u32).filter(|&cpu| cpu < Self::LIMIT)?);
            cpus.extend((0..4).filter(|bit| bits >> bit & 1 == 1).map(|bit| first + bit));
        }
        Some(cpus.into_iter().collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> + Clone + '_ {
        self.0.iter().flat_map(|&(first, last)| first..=last)
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|(first, last)| (last - first) as usize + 1).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn first(&self) -> Option<u32> {
        self.iter().next()
    }

    pub fn contains(&self, cpu: u32) -> bool {
        self.0.get(self.0.partition_point(|range| range.1 < cpu)).is_some_and(|range| range.0 <= cpu)
    }

    fn overlaps<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (u32, u32)> + 'a {
        self.0.iter().flat_map(move |&(first, last)| {
            let near = other.0[other.0.partition_point(|range| range.1 < first)..].iter();
            near.take_while(move |range| range.0 <= last).map(move |range| (range.0.max(first), range.1.min(last)))
        })
    }

    pub fn and(&self, other: &Self) -> Self {
        Self(self.overlaps(other).collect())
    }

    pub fn meets(&self, other: &Self) -> bool {
        self.overlaps(other).next().is_some()
    }

    pub fn is_within(&self, other: &Self) -> bool {
        self.and(other) == *self
    }

    pub fn without(&self, other: &Self) -> Self {
        self.iter().filter(|&cpu| !other.contains(cpu)).collect()
    }

    pub fn union<'a>(sets: impl IntoIterator<Item = &'a Self>) -> Self {
        Self::from_ranges(sets.into_iter().flat_map(|set| set.0.iter().copied()).collect())
    }
}

impl FromIterator<u32> for CpuSet {
    fn from_iter<I: IntoIterator<Item = u32>>(cpus: I) -> Self {
        Self::from_ranges(cpus.into_iter().map(|cpu| (cpu, cpu)).collect())
    }
}

impl std::str::FromStr for CpuSet {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let ranges = text.split([',', ' ']).filter(|range| !range.trim().is_empty()).map(Self::parse_range);
        Ok(Self::from_ranges(ranges.map(|range| range.map(RangeInclusive::into_inner)).collect::<Result<_>>()?))
    }
}

impl TryFrom<String> for CpuSet {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<CpuSet> for String {
    fn from(set: CpuSet) -> Self {
        let range =
            |&(first, last): &(u32, u32)| if first == last { first.to_string() } else { format!("{first}-{last}") };
        set.0.iter().map(range).collect::<Vec<_>>().join(",")
    }
}

impl fmt::Display for CpuSet {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&String::from(self.clone()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use std::collections::BTreeSet;

    #[test]
    fn lists_and_masks_reach_past_1024() {
        assert_eq!("8, 0-2,3,2047".parse::<CpuSet>().unwrap().to_string(), "0-3,8,2047");
        let mask = format!("00000001{},0000ff00", ",00000000".repeat(39));
        assert_eq!(CpuSet::from_hex_mask(&mask).unwrap().to_string(), "8-15,1280");
    }

    #[test]
    fn impossible_lists_are_refused() {
        for text in ["3-1", "a", "0-4294967295", "-1", "1-2-3"] {
            assert!(text.parse::<CpuSet>().is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn behaves_like_a_set(
            a in prop::collection::btree_set(0u32..60, 0..40),
            b in prop::collection::btree_set(0u32..60, 0..40),
        ) {
            let set = |cpus: &BTreeSet<u32>| cpus.iter().copied().collect::<CpuSet>();
            prop_assert_eq!(set(&a).to_string().parse::<CpuSet>().unwrap(), set(&a));
            prop_assert_eq!(set(&a).and(&set(&b)), set(&(&a & &b)));
            prop_assert_eq!(set(&a).without(&set(&b)), set(&(&a - &b)));
            prop_assert_eq!(CpuSet::union([&set(&a), &set(&b)]), set(&(&a | &b)));
            prop_assert_eq!(set(&a).len(), a.len());
        }
    }
}
