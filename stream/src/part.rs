//! One thread's fixed slice of the arrays.

use crate::pattern::Pattern;
use crate::{Job, Kernel, Share, Tuning, simd};
use std::ops::Range;

/// Doubles left between the parts where there is room. A core prefetches past its part's end, and would take lines
/// from its neighbour's cache on every pass.
const GAP: usize = 8192;

pub(crate) struct Part<'a> {
    /// The index in the arrays of its first element.
    first: usize,
    len: usize,
    pub inputs: Vec<&'a [f64]>,
    /// Each with the number of its array.
    outputs: Vec<(usize, &'a mut [f64])>,
    /// What the load kernel must find in each input.
    sums: Vec<f64>,
    pub sums_right: bool,
}

/// Splits `range` evenly, on a boundary as coarse as keeps the parts within a percent of each other.
fn split(range: Range<usize>, parts: usize) -> impl Iterator<Item = Range<usize>> {
    let grain = (range.len() / parts / 256).next_power_of_two().clamp(64, 1 << 18);
    let edge = move |part: usize| match part {
        last if last == parts => range.end,
        _ => range.start + range.len() * part / parts / grain * grain,
    };
    (0..parts).map(move |part| edge(part)..edge(part + 1))
}

impl<'a> Part<'a> {
    /// One part for each thread of the shares, in order.
    pub fn divide(shares: Vec<Share<'a>>, kernel: Kernel) -> Vec<Self> {
        let halo = kernel.halo();
        let written = |array: usize| kernel != Kernel::Load && (kernel.operands() == 1 || array == 2);
        let read = |array: usize| kernel == Kernel::Load || array < kernel.inputs();
        let mut all = Vec::new();
        for share in shares {
            let arrays = share.arrays.slices();
            let len = share.len.max(4 * halo).min(arrays[0].len());
            let gap = GAP.min((arrays[0].len() - len) / share.threads / 64 * 64);
            let ranges = split(halo..len - halo, share.threads).enumerate();
            let mut parts: Vec<Self> =
                ranges.map(|(thread, it)| Self::empty(it.start + thread * gap, it.len())).collect();
            for (number, array) in arrays.into_iter().enumerate() {
                if written(number) {
                    let mut rest = &mut array[halo..];
                    for part in &mut parts {
                        part.outputs.extend(rest.split_off_mut(..part.len).map(|slice| (number, slice)));
                        rest = rest.get_mut(gap..).unwrap_or_default();
                    }
                } else if read(number) {
                    let (array, pattern): (&[f64], _) = (array, Pattern::resting(number));
                    for part in &mut parts {
                        part.inputs.push(&array[part.first - halo..part.first + part.len + halo]);
                        part.sums.push(pattern.sum(part.first, part.len));
                    }
                }
            }
            all.extend(parts);
        }
        all
    }

    fn empty(first: usize, len: usize) -> Self {
        Self { first, len, inputs: Vec::new(), outputs: Vec::new(), sums: Vec::new(), sums_right: true }
    }

    /// Elements that one pass goes through.
    pub fn elements(&self) -> usize {
        self.len * if self.outputs.is_empty() { self.inputs.len() } else { self.outputs.len() }
    }

    pub fn fill(&mut self) {
        for (array, values) in &mut self.outputs {
            Pattern::resting(*array).fill(values, self.first);
        }
    }

    pub fn pass(&mut self, job: &Job) {
        if job.kernel == Kernel::Load {
            for (input, &expected) in self.inputs.iter().zip(&self.sums) {
                self.sums_right &= simd::sum(&job.tuning, std::hint::black_box(input)) == expected;
            }
        }
        for (_, output) in &mut self.outputs {
            simd::apply(job, output, &self.inputs);
        }
    }

    /// The same elements as so many equal parts.
    pub fn slices(&mut self, kernel: Kernel, count: usize) -> Vec<Part<'_>> {
        let ranges = split(0..self.len, count);
        let mut slices: Vec<Part> = ranges.map(|it| Part::empty(self.first + it.start, it.len())).collect();
        for (number, input) in self.inputs.iter().enumerate() {
            let pattern = Pattern::resting(number);
            for slice in &mut slices {
                slice.inputs.push(&input[slice.first - self.first..][..slice.len + 2 * kernel.halo()]);
                slice.sums.push(pattern.sum(slice.first, slice.len));
            }
        }
        for (number, output) in &mut self.outputs {
            let mut rest = &mut **output;
            for slice in &mut slices {
                slice.outputs.extend(rest.split_off_mut(..slice.len).map(|values| (*number, values)));
            }
        }
        slices
    }

    /// For the load kernel: sums `count` elements from `position` on, going round the inputs.
    pub fn read_window(&mut self, tuning: &Tuning, mut position: usize, mut count: usize) {
        while count > 0 && self.len > 0 {
            let (array, offset) = (position / self.len % self.inputs.len(), position % self.len);
            let window = &self.inputs[array][offset..self.len.min(offset + count)];
            let expected = Pattern::resting(array).sum(self.first + offset, window.len());
            self.sums_right &= simd::sum(tuning, window) == expected;
            (position, count) = (position + window.len(), count - window.len());
        }
    }

    /// Whether `passes` passes left the right values. Puts the resting ones back.
    pub fn check_and_restore(&mut self, kernel: Kernel, passes: u64) -> bool {
        let mut right = self.sums_right;
        for (array, values) in &mut self.outputs {
            let expected = Pattern::after(kernel, *array, passes);
            right &= expected.check_and_replace(values, self.first, &Pattern::resting(*array));
        }
        right
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_parts_lie_apart_and_whole_arrays_are_covered() {
        let mut arrays = crate::Arrays::map(100_032).unwrap();
        let mut spans = |len| {
            let parts = Part::divide(vec![Share { arrays: &mut arrays, threads: 2, len }], Kernel::Triad);
            parts.iter().map(|part| (part.first, part.outputs[0].1.len())).collect::<Vec<_>>()
        };
        assert_eq!(spans(2048), [(0, 1024), (1024 + GAP, 1024)]);
        assert_eq!(spans(100_032), [(0, 49_920), (49_920, 50_112)]);
    }

    #[test]
    fn parts_cover_the_range_once_and_evenly() {
        for (len, parts) in [(100, 7), (1 << 25, 3), (33_554_467, 96), (5_000_003, 128)] {
            let ranges: Vec<_> = split(8..8 + len, parts).collect();
            assert_eq!((ranges[0].start, ranges[parts - 1].end), (8, 8 + len));
            assert!(ranges.windows(2).all(|pair| pair[0].end == pair[1].start));
            let longest = ranges.iter().map(Range::len).max().unwrap();
            assert!(longest <= len / parts * 101 / 100 + 64, "{len} in {parts}: {longest}");
        }
    }
}
