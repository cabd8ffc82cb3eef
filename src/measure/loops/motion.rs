//! How one operand moves over the samples of a burst.

use super::recent::{DENSE, Lane};
use super::replay::{LINE, Operand};
use crate::stats::median;
use std::f64::consts::LN_2;

/// Samples. Over a longer gap, the loop has probably been left and entered again.
const LONGEST_GAP: usize = 8;
const FEWEST_STEPS: usize = 3;
/// Where the loop's arithmetic shows no stream, a few steps can be alike by chance.
const FEWEST_INDIRECT_STEPS: usize = 12;
/// A stream keeps within this factor of its usual pace for half of its steps. Random addresses do for a fifth.
pub const STEADY: f64 = 1.6;
/// Times the usual pace: such a step is a jump to other data.
pub const JUMP: f64 = 2.5;
/// Of a range: one that is touched this densely is loaded whole.
const NEARLY_DENSE: f64 = 0.8;
/// A shorter piece of a row has ended before the prefetcher is up to speed.
const PREFETCHED_BYTES: f64 = 4096.0;

pub struct Sighting<'a> {
    pub sample: usize,
    pub seconds: f64,
    pub operand: &'a Operand,
}

#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub from: &'a Sighting<'a>,
    pub to: &'a Sighting<'a>,
}

impl Step<'_> {
    pub fn bytes(&self) -> f64 {
        self.to.operand.address.wrapping_sub(self.from.operand.address) as i64 as f64
    }

    fn pace(&self) -> f64 {
        self.bytes() / (self.to.seconds - self.from.seconds).max(1e-6)
    }
}

pub enum Motion<'a> {
    /// It stands still, or was seen too seldom.
    None,
    /// It hops about in data that the cache holds.
    Cached,
    /// Through the data between the two ends of each step, with its usual bytes a second if it has any.
    Sweeps(Vec<Step<'a>>, Option<f64>),
    /// With the share of its accesses that miss the cache.
    Scattered(f64),
}

/// The pace that most steps keep to, forwards or backwards.
fn steady_pace(steps: &[Step]) -> Option<f64> {
    let keeping_to =
        |usual: f64| steps.iter().filter(|it| (1.0 / STEADY..=STEADY).contains(&(it.pace() / usual))).count();
    let usual = |sign: f64| median(steps.iter().map(Step::pace).filter(|pace| pace * sign > 0.0));
    let best = [usual(-1.0), usual(1.0)].into_iter().flatten().max_by_key(|&usual| keeping_to(usual))?;
    let fewest = if steps[0].to.operand.is_indirect { FEWEST_INDIRECT_STEPS } else { FEWEST_STEPS };
    (keeping_to(best) >= fewest.max(steps.len().div_ceil(2))).then_some(best)
}

/// The size of the data that these addresses are drawn from. The gaps between separate arrays do not count.
pub fn extent(mut addresses: Vec<u64>) -> f64 {
    addresses.sort_unstable();
    median(addresses.windows(2).map(|pair| (pair[1] - pair[0]) as f64)).unwrap_or(0.0) * addresses.len() as f64 / LN_2
}

pub fn of<'a>(sightings: &'a [Sighting<'a>], cache_bytes: f64) -> Motion<'a> {
    let pairs = sightings.windows(2).map(|pair| Step { from: &pair[0], to: &pair[1] });
    let (mut steps, long_steps): (Vec<Step>, _) =
        pairs.partition(|step| step.to.sample - step.from.sample <= LONGEST_GAP);
    let usual_bytes = median(steps.iter().map(|step| step.bytes().abs())).unwrap_or(0.0);
    if steps.len() < FEWEST_STEPS || usual_bytes == 0.0 {
        return Motion::None;
    }
    if let Some(usual) = steady_pace(&steps) {
        // After a gap, only a step at the usual pace is likely to be on the same pass.
        steps.retain(|step| match step.to.sample - step.from.sample {
            1 => (0.0..=JUMP).contains(&(step.pace() / usual)),
            _ => (1.0 / STEADY..=STEADY).contains(&(step.pace() / usual)),
        });
        steps.extend(long_steps.into_iter().filter(|step| (0.8..=1.25).contains(&(step.pace() / usual))));
        return Motion::Sweeps(steps, Some(usual.abs()));
    }
    let extent = extent(sightings.iter().map(|it| it.operand.address).collect());
    if usual_bytes < cache_bytes / 4.0 && 8.0 * usual_bytes < extent {
        // It goes back and forth in a block, and the block moves on.
        steps.retain(|step| step.bytes().abs() < (2.0 * JUMP * usual_bytes).min(cache_bytes));
        Motion::Sweeps(steps, None)
    } else if extent <= cache_bytes {
        Motion::Cached
    } else {
        Motion::Scattered(1.0 - cache_bytes / extent)
    }
}

fn greatest_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { greatest_divisor(b, a % b) }
}

/// The part of the range it sweeps that an operand touches.
#[derive(Clone, Copy)]
pub struct Density {
    pub share: f64,
    /// The distance at which the touched parts recur.
    period: u64,
    pub is_strided: bool,
    /// It touches single lines, or short pieces of rows.
    pub outruns_prefetcher: bool,
}

impl Density {
    pub const WHOLE: Self = Self { share: 1.0, period: 0, is_strided: false, outruns_prefetcher: false };

    pub fn of(steps: &[Step]) -> Self {
        let Some(operand) = steps.first().map(|step| step.to.operand) else { return Self::WHOLE };
        let stride = operand.stride.unsigned_abs();
        let touched = (operand.line_count() * LINE) as f64 / stride.max(1) as f64;
        // The prefetcher fetches a line's neighbour with it.
        if touched < NEARLY_DENSE / 2.0 {
            return Self { share: touched, period: stride, is_strided: true, outruns_prefetcher: true };
        }
        Self::of_rows(steps).unwrap_or(Self::WHOLE)
    }

    /// A loop over a part of each row ends at addresses that are whole rows apart.
    fn of_rows(steps: &[Step]) -> Option<Self> {
        // Its address is that of the iteration after the sampled one.
        let left = |step: &Step| {
            Some(step.to.operand.end?.abs_diff(step.to.operand.address) + step.to.operand.stride.unsigned_abs())
        };
        let length = steps.iter().filter_map(left).max()? as f64 * (1.0 + 1.0 / steps.len() as f64);
        let apart = steps.iter().filter_map(|step| Some(step.to.operand.end?.abs_diff(step.from.operand.end?)));
        let apart = Vec::from_iter(apart.filter(|&bytes| bytes > 0));
        let period = apart.iter().copied().reduce(greatest_divisor).filter(|_| apart.len() >= 2 * FEWEST_STEPS)?;
        // Short rows share their lines, with each other and with the loop that does a row's remainder.
        let skips_lines = period as f64 - length >= LINE as f64;
        Some(Self {
            share: length / period as f64,
            period,
            is_strided: false,
            outruns_prefetcher: length < PREFETCHED_BYTES,
        })
        .filter(|it| skips_lines && it.share < NEARLY_DENSE)
    }

    pub fn at_most(self, share: f64) -> Self {
        Self { share: self.share.min(share), ..self }
    }

    pub fn lane(&self, operand: &Operand) -> Lane {
        let anchor = if self.is_strided { operand.address } else { operand.end.unwrap_or(operand.address) };
        anchor.checked_rem(self.period).map_or(DENSE, |offset| offset / LINE)
    }
}
