//! How many memory channels of 64 bits a CPU has. Parts with one model id differ in that, so the name decides.

use regex::RegexSet;
use std::sync::LazyLock;

/// The first match wins. 0 is for CPUs whose DIMMs do not give their peak: they have HBM, or memory buffers.
const CHANNELS: &[(&str, usize)] = &[
    (r"Xeon Phi|Xeon (CPU )?Max |\bE7-|MI300", 0),
    (r"EPYC 4\d\d[45]", 2),
    (r"EPYC 8\d\d4", 6),
    (r"EPYC 7\w\w[123]", 8),
    (r"EPYC 9\w\w[45]", 12),
    (r"Threadripper PRO [3579]9\d\dWX", 8),
    (r"Threadripper [123579]9\d\d|Ryzen AI Max", 4),
    (r"Ryzen \d 7\d20[UC]", 1),
    (r"Ryzen (\d|AI) ", 2),
    (r"Xeon (Gold|Platinum) [568]3\d\dH", 6),
    (r"Xeon (Bronze|Silver|Gold|Platinum) [34568][12]\d\d|\bW-3[12]\d\d", 6),
    (r"Xeon (Bronze|Silver|Gold|Platinum) [34568][345]\d\d|\bW-33\d\d|\bw\d-3[45]\d\d", 8),
    (r"Xeon 69\d\d[PE]", 12),
    (r"Xeon 6[57]\d\d[PE]( |$)", 8),
    (r"\bE5-[124]6\d\d|\bW-2[12]\d\d|\bw\d-2[45]\d\d|\bD-2[17]\d\d", 4),
    (r"\bE5-[12]4\d\d|Xeon (CPU )?([ELWX]5|W3)[56]\d\d\b", 3),
    (r"\bE3-?1\d{3}|\bE-2\d{3}|\bW-1\d{3}|\bD-15\d\d|Xeon 63\d\dP", 2),
    (r"\bi7-[3-6][89]\d0[KX]?\b|\bi[79]-(7[89]|9[89]|109)\d0XE?\b", 4),
    (r"\bi[3579]-\d{4}|Core Ultra", 2),
    (r"Altra", 8),
];

/// What a CPU's name tells of its memory.
#[derive(Clone, Copy, Default)]
pub struct Cpu {
    pub channels: Option<usize>,
    /// For CPUs from before tables had a configured speed: what it keeps up with two modules on each channel.
    pub kept_mts: Option<u32>,
}

impl Cpu {
    pub fn named(name: &str) -> Self {
        let is_fast_westmere = ('5'..='9').any(|digit| name.contains(&format!(" X56{digit}")));
        Self { channels: channels(name), kept_mts: is_fast_westmere.then_some(1333) }
    }
}

pub fn channels(name: &str) -> Option<usize> {
    static NAMES: LazyLock<RegexSet> = LazyLock::new(|| {
        RegexSet::new(CHANNELS.iter().map(|(name, _)| format!("(?i-u){name}"))).expect("the table holds valid patterns")
    });
    NAMES.matches(name).iter().next().map(|row| CHANNELS[row].1)
}
