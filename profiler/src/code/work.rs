//! The arithmetic and the accesses in each part of the hot functions.

use super::control_flow::{self, Part, PartKind};
use super::files::{Files, Place};
use super::instruction::Pointer;
use super::iterations::{Sample, Samples, iterations, pace, samples_in};
use super::loops::Loops;
use super::operations::{self, Flow, Operation};
use super::site;
use crate::capture::RawSample;
use crate::samples::{CodePart, Repeats, WORD_BYTES};
use std::collections::{BTreeMap, BTreeSet};

/// Of the timer samples, of which a long run keeps an even choice.
const MOST_SAMPLES: usize = 8192;
const SAMPLES_FOR_ALIGNMENT: usize = 256;
const MOST_FUNCTIONS: usize = 100;
const LONGEST_FUNCTION_BYTES: u64 = 256 << 10;

#[derive(Default)]
pub struct Work {
    samples: Vec<(Place, Sample)>,
    batches: usize,
    in_batch: usize,
    /// One batch in two to this power is kept.
    halvings: u32,
}

/// The words that an access overlaps. A vector of single-precision numbers may start in the middle of one.
fn words(pointer: Pointer, bytes: u32, samples: &[&Sample]) -> f32 {
    let addresses = Vec::from_iter(samples.iter().filter_map(|sample| sample.value(pointer)));
    let across = addresses.iter().filter(|&address| address % WORD_BYTES != 0).count();
    let whole = bytes as f32 / WORD_BYTES as f32;
    if whole < 1.0 { 1.0 } else { whole + across as f32 / addresses.len().max(1) as f32 }
}

/// What holds for all parts of a loop, or of a function outside its loops.
struct Nest<'a> {
    is_loop: bool,
    has_masks: bool,
    has_calls: bool,
    written: u64,
    samples: Vec<&'a Sample>,
}

impl<'a> Nest<'a> {
    fn of(part: &Part, samples: &Samples<'a>) -> Self {
        let mut samples = samples_in(samples, &part.operations);
        samples.truncate(SAMPLES_FOR_ALIGNMENT);
        Self {
            is_loop: part.kind != PartKind::Function,
            has_masks: part.body.iter().any(|it| it.masks_by_data),
            has_calls: part.body.iter().any(|it| it.flow == Flow::Call),
            written: part.body.iter().fold(0, |all, it| all | it.written),
            samples,
        }
    }
}

fn describe(file: usize, part: &Part, outer: Option<&Part>, nest: &Nest, samples: &Samples) -> CodePart {
    let arithmetic = || part.operations.iter().filter_map(|it| it.arithmetic);
    let flops = |is_wanted: &dyn Fn(bool, bool) -> bool| {
        arithmetic().filter(|it| is_wanted(it.is_disputed, it.is_masked && nest.has_masks)).map(|it| it.flops).sum()
    };
    let mut by_width = BTreeMap::<(u32, bool), u32>::new();
    arithmetic().for_each(|it| *by_width.entry((it.bits, it.is_single)).or_default() += it.flops);
    let (vector_bits, is_single) = by_width.into_iter().max_by_key(|it| it.1).unwrap_or_default().0;

    let moves = |pointer: &Pointer| !nest.is_loop || pointer.registers() & nest.written != 0;
    let in_loop = if is_single { &nest.samples[..] } else { &[] };
    let access = |it: &&Operation| {
        let (pointer, bytes) = it.access.filter(|(pointer, _)| moves(pointer))?;
        // x86 reports a watchpoint after its instruction.
        let reported = if cfg!(target_arch = "x86_64") { it.addresses.end } else { it.addresses.start };
        Some((site((file, reported)), words(pointer, bytes, in_loop)))
    };
    CodePart {
        sites: part.operations.iter().map(|it| site((file, it.addresses.start))).collect(),
        accesses: part.operations.iter().filter_map(access).collect(),
        flops: flops(&|is_disputed, is_masked| !is_disputed && !is_masked),
        masked_flops: flops(&|is_disputed, is_masked| !is_disputed && is_masked),
        disputed_flops: flops(&|is_disputed, _| is_disputed),
        vector_bits,
        is_single,
        has_calls: nest.has_calls,
        outer: part.outer,
        repeats: match part.kind {
            PartKind::Function => Repeats::Unknown,
            PartKind::Branch => Repeats::AtMostOnce,
            PartKind::Loop { is_guarded } => outer
                .and_then(|outer| iterations(part, outer, samples))
                .map_or(Repeats::Unknown, |count| Repeats::Times { count, is_guarded }),
        },
        pace: matches!(part.kind, PartKind::Loop { .. }).then(|| pace(part, samples)).flatten(),
        in_loop: None,
    }
}

/// Each part of one function, with the address of its loop's last instruction.
fn of_function(file: usize, operations: &[Operation], samples: &Samples) -> Vec<(CodePart, Option<u64>)> {
    let parts = control_flow::parts(operations);
    let nests =
        Vec::from_iter(parts.iter().take_while(|it| it.kind != PartKind::Branch).map(|it| Nest::of(it, samples)));
    let with_loop = |(number, part): (usize, &Part)| {
        let nest = part.outer.filter(|_| part.kind == PartKind::Branch).unwrap_or(number);
        let last = parts[nest].last.filter(|_| nests[nest].is_loop).map(|it| it.addresses.start);
        (describe(file, part, part.outer.map(|outer| &parts[outer]), &nests[nest], samples), last)
    };
    parts.iter().enumerate().map(with_loop).collect()
}

impl Work {
    pub fn begin_batch(&mut self) {
        self.batches += 1;
        self.in_batch = 0;
        if self.samples.len() >= MOST_SAMPLES {
            self.halvings += 1;
            self.samples.retain(|(_, sample)| Self::is_kept(sample.number.0, self.halvings));
        }
    }

    /// By a hash, since the threads' batches take turns.
    fn is_kept(batch: usize, halvings: u32) -> bool {
        fastrand::Rng::with_seed(batch as u64).u64(..).trailing_zeros() >= halvings
    }

    pub fn note_sample(&mut self, place: Place, raw: &RawSample) {
        self.in_batch += 1;
        if Self::is_kept(self.batches, self.halvings) {
            let sample = Sample {
                number: (self.batches, self.in_batch),
                seconds: raw.seconds,
                shift: raw.address.wrapping_sub(place.1),
                registers: raw.registers.clone(),
            };
            self.samples.push((place, sample));
        }
    }

    /// Generated code is gone when the run has ended, and has none.
    pub fn parts(&self, files: &Files, loops: &mut Loops) -> Vec<Vec<CodePart>> {
        let mut by_function = BTreeMap::<(usize, u64, u64), Samples>::new();
        for (place, sample) in &self.samples {
            let Some(addresses) = files.all[place.0].image.as_ref().and_then(|it| it.function_addresses(place.1))
            else {
                continue;
            };
            let of_function = by_function.entry((place.0, addresses.start, addresses.end)).or_default();
            of_function.entry(place.1).or_default().push(sample);
        }
        let mut hottest = Vec::from_iter(by_function);
        hottest.sort_by_key(|(_, samples)| std::cmp::Reverse(samples.values().map(Vec::len).sum::<usize>()));
        let mut all = Vec::new();
        for ((file, start, end), samples) in hottest.into_iter().take(MOST_FUNCTIONS) {
            let image = files.all[file].unchanged_image().filter(|_| end - start <= LONGEST_FUNCTION_BYTES);
            let code = image.map_or(Vec::new(), |image| image.bytes(start, end - start));
            let parts = of_function(file, &operations::native(&code, start), &samples);
            let sampled = BTreeSet::from_iter(samples.keys().map(|&address| site((file, address))));
            let numbered = |(part, last): (CodePart, Option<u64>)| {
                let is_wanted = part.flops + part.masked_flops > 0 || part.sites.iter().any(|it| sampled.contains(it));
                CodePart {
                    in_loop: last.filter(|_| is_wanted).and_then(|address| loops.at(files, (file, address))),
                    ..part
                }
            };
            all.push(parts.into_iter().map(numbered).collect());
        }
        all
    }
}

#[cfg(test)]
#[path = "work_tests.rs"]
mod tests;
