//! What the registers of timer samples tell of a loop's iterations.

use super::control_flow::Part;
use super::instruction::Pointer;
use super::operations::{Operation, Test};
use crate::analysis::upper_median;
use std::collections::BTreeMap;

/// Of a loop's accesses, whose addresses are followed.
const MOST_ACCESSES: usize = 12;
/// Between two samples of a loop that are compared.
const MOST_SAMPLES_APART: usize = 8;
/// So many such pairs, and this share of them, must show about the same speed. The others span the end of a sweep.
const FEWEST_PAIRS: usize = 12;
const STEADY_SHARE: f64 = 0.4;
const SAME_SPEED: f64 = 1.5;

#[derive(Default)]
pub struct Sample {
    /// Its batch, and its place in that.
    pub number: (usize, usize),
    pub seconds: f64,
    /// From the file's addresses to the process's.
    pub shift: u64,
    pub registers: Vec<u64>,
}

/// By the address of their instruction.
pub type Samples<'a> = BTreeMap<u64, Vec<&'a Sample>>;

impl Sample {
    pub fn value(&self, of: Pointer) -> Option<u64> {
        of.value(self.shift, &self.registers)
    }
}

pub fn samples_in<'a>(samples: &Samples<'a>, operations: &[&Operation]) -> Vec<&'a Sample> {
    operations.iter().filter_map(|it| samples.get(&it.addresses.start)).flatten().copied().collect()
}

/// What each iteration adds to a register. `None` if it changes in any other way.
fn step(part: &Part, register: usize) -> Option<i64> {
    let writes = |it: &&&Operation| it.written >> register & 1 == 1;
    let steps =
        part.operations.iter().filter(writes).map(|it| it.step.filter(|step| step.0 == register).map(|step| step.1));
    (part.operations.iter().filter(writes).count() == part.body.iter().filter(writes).count()).then(|| steps.sum())?
}

/// The register that ends a loop, what each iteration adds to it, and the value at which it ends.
fn counter(part: &Part) -> Option<(usize, i64, Pointer)> {
    let [exit] = part.exits[..] else { return None };
    let Test::Compare(first, second) = exit.iter().rev().find_map(|it| it.test)? else { return None };
    match (step(part, first)?, second.base.map_or(Some(0), |second| step(part, second))?) {
        (0, 0) => None,
        (step, 0) => Some((first, step, second)),
        (0, step) => Some((second.base?, step, Pointer { base: Some(first), ..second })),
        _ => None,
    }
}

/// The mean of a loop's iterations, from where its counter starts and ends. Samples give the registers that those depend on.
pub fn iterations(part: &Part, outer: &Part, samples: &Samples) -> Option<f64> {
    let (register, added, end) = counter(part)?;
    let first = part.body.first()?.addresses.start;
    let setting = outer.body.iter().rfind(|it| it.addresses.start < first && it.written >> register & 1 == 1)?;
    let (_, start) =
        setting.assignment.filter(|(_, start)| start.base.is_none_or(|base| step(part, base) == Some(0)))?;
    let count = |sample: &&Sample| {
        // A counter may have only 32 bits.
        let steps_to = |value: u64| Some(f64::from(value.wrapping_sub(sample.value(start)?) as i32) / added as f64);
        let count = steps_to(sample.value(end)?)?;
        (count >= 1.0 && (0.0..=count + 1.0).contains(&steps_to(*sample.registers.get(register)?)?)).then_some(count)
    };
    let counts: Vec<f64> = samples_in(samples, &part.operations).iter().map(count).collect::<Option<_>>()?;
    // A long run of the loop has more of the samples.
    Some(counts.len() as f64 / counts.iter().map(|count| 1.0 / count).sum::<f64>()).filter(|mean| mean.is_finite())
}

/// Of one access, whose address moves by `stride` in each iteration. `samples` are the loop's, in order.
fn pace_of(pointer: Pointer, stride: i64, samples: &[&Sample]) -> Option<f64> {
    // Each has its iterations a second, its iterations, and the time of one sample.
    let pair = |pair: &[&Sample]| {
        let [first, second] = *pair else { return None };
        let is_near = first.number.0 == second.number.0 && second.number.1 - first.number.1 <= MOST_SAMPLES_APART;
        let iterations = second.value(pointer)?.wrapping_sub(first.value(pointer)?) as i64 as f64 / stride as f64;
        let seconds = second.seconds - first.seconds;
        is_near.then(|| (iterations / seconds, iterations, seconds / (second.number.1 - first.number.1) as f64))
    };
    let pairs = Vec::from_iter(samples.windows(2).filter_map(pair));
    let median = upper_median(pairs.iter().map(|pair| pair.0).filter(|&speed| speed > 0.0))?;
    let steady =
        Vec::from_iter(pairs.iter().filter(|pair| (median / SAME_SPEED..median * SAME_SPEED).contains(&pair.0)));
    (steady.len() >= FEWEST_PAIRS && steady.len() as f64 >= STEADY_SHARE * pairs.len() as f64)
        .then(|| steady.iter().map(|pair| pair.1).sum::<f64>() / steady.iter().map(|pair| pair.2).sum::<f64>())
}

/// A loop's iterations in each second of its own time, if it sweeps an array for longer than from one sample to the next.
///
/// An address that skips rows moves too fast, so the slowest counts. One that returns to a row moves too slowly.
pub fn pace(part: &Part, samples: &Samples) -> Option<f64> {
    let mut samples = samples_in(samples, &part.operations);
    samples.sort_by_key(|sample| sample.number);
    let with_stride = |(pointer, _): (Pointer, u32)| {
        let of_index = pointer.index.map_or(Some(0), |(index, factor)| Some(step(part, index)? * factor as i64))?;
        Some((pointer, pointer.base.map_or(Some(0), |base| step(part, base))? + of_index)).filter(|it| it.1 != 0)
    };
    let accesses = part.operations.iter().filter_map(|it| it.access).filter(|_| samples.len() > FEWEST_PAIRS);
    let paces = accesses
        .filter_map(with_stride)
        .take(MOST_ACCESSES)
        .filter_map(|(pointer, stride)| pace_of(pointer, stride, &samples));
    paces.reduce(f64::min)
}
