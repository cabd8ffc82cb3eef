//! The loops, written once for any vector type.
//!
//! Everything is `inline(always)` so that it is compiled with the features of the entry point that uses it.

use super::Tuning;
use crate::kernel::{Job, Kernel, ROW, SCALAR};
use std::hint::black_box;

/// Doubles in a cache line.
const LINE: usize = 8;
/// Doubles in one round of the plain loop.
const BLOCK: usize = 4 * LINE;
/// Doubles done in one stream before the next has its turn.
const TURN: usize = 2 * LINE;
/// Doubles in a 4 KiB page.
const PAGE: usize = 512;

/// Rows of the stencil that a banded variant updates side by side. Eight gain no more than four.
pub(super) const BAND: usize = 4;

/// Up to this many doubles ahead, a prefetch goes into L1; from further, the lines would be evicted before their use.
const NEAR: usize = 1024;

/// A vector of doubles.
///
/// # Safety
/// Every method needs the CPU to support the type. Pointers must be valid for `WIDTH` doubles, and those given to
/// `store` and `stream` must be aligned to the type.
pub(super) trait Lanes: Copy {
    const WIDTH: usize = size_of::<Self>() / 8;
    unsafe fn splat(value: f64) -> Self;
    unsafe fn add(self, other: Self) -> Self;
    unsafe fn mul(self, other: Self) -> Self;

    #[inline(always)]
    unsafe fn load(from: *const f64) -> Self {
        // SAFETY: the caller vouches for the pointer.
        unsafe { from.cast::<Self>().read_unaligned() }
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut f64) {
        // SAFETY: the caller vouches for the pointer. Volatile, or the compiler would turn copy into `memcpy`.
        unsafe { to.cast::<Self>().write_volatile(self) }
    }

    #[inline(always)]
    unsafe fn stream(self, to: *mut f64) {
        // SAFETY: the same contract as `store`.
        unsafe { self.store(to) }
    }

    /// Any address is allowed.
    #[inline(always)]
    unsafe fn prefetch<const INTO_L1: bool>(_address: *const f64) {}

    /// Orders earlier `stream`s before later stores.
    #[inline(always)]
    unsafe fn fence() {}
}

#[derive(Clone, Copy)]
pub(super) struct Operands {
    pub out: *mut f64,
    pub x: *const f64,
    pub y: *const f64,
    pub len: usize,
}

pub(super) enum Task<'a> {
    Apply(&'a Job, Operands),
    Sum(&'a Tuning, &'a [f64]),
    Arithmetic(usize),
}

/// # Safety
/// The CPU supports `V`, and the operands are valid for the job's kernel, halo included.
#[inline(always)]
pub(super) unsafe fn run<V: Lanes>(task: Task) -> f64 {
    // SAFETY: passed on from the caller.
    unsafe {
        match task {
            Task::Sum(tuning, values) => return sum::<V>(tuning, values),
            Task::Arithmetic(rounds) => return arithmetic::<V>(rounds),
            Task::Apply(job, operands) if job.bypasses_cache() => specialise::<V, true>(job, operands),
            Task::Apply(job, operands) => specialise::<V, false>(job, operands),
        }
    }
    0.0
}

/// Gives each kernel a loop of its own, in which the `match` of `element` folds away.
#[inline(always)]
unsafe fn specialise<V: Lanes, const BYPASS: bool>(job: &Job, operands: Operands) {
    macro_rules! each {
        ($($kernel:ident),*) => {
            match job.kernel {
                // SAFETY: passed on from `run`.
                $(Kernel::$kernel => unsafe { apply::<V, BYPASS>(Kernel::$kernel, &job.tuning, operands) },)*
                Kernel::Load => unreachable!("load writes nothing"),
            }
        };
    }
    each!(Copy, Scale, Add, Triad, Store, Update, Axpy, Jacobi2d)
}

#[inline(always)]
unsafe fn element<V: Lanes>(kernel: Kernel, Operands { out, x, y, .. }: Operands, i: usize) -> V {
    // SAFETY: `i` is in range for `V`, and each arm reads only operands that its kernel has.
    unsafe {
        let scalar = V::splat(SCALAR);
        match kernel {
            Kernel::Copy | Kernel::Load => V::load(x.add(i)),
            Kernel::Scale => scalar.mul(V::load(x.add(i))),
            Kernel::Add => V::load(x.add(i)).add(V::load(y.add(i))),
            Kernel::Triad => V::load(x.add(i)).add(scalar.mul(V::load(y.add(i)))),
            Kernel::Store => scalar,
            Kernel::Update => V::load(out.add(i)).add(scalar),
            Kernel::Axpy => V::load(out.add(i)).add(scalar.mul(V::load(x.add(i)))),
            Kernel::Jacobi2d => {
                let centre = x.add(i);
                let column = V::load(centre.sub(ROW)).add(V::load(centre.add(ROW)));
                let row = V::load(centre.sub(1)).add(V::load(centre.add(1)));
                column.add(row).mul(V::splat(0.25))
            }
        }
    }
}

/// The length of each of `streams` equal stretches in `len`: whole blocks, and off the page size so that the
/// streams fall into different cache sets.
#[inline(always)]
fn stretch(len: usize, streams: usize) -> usize {
    let even = len / streams / BLOCK * BLOCK;
    if streams == 1 || even < 2 * PAGE { even } else { even - even % PAGE - (PAGE / streams).next_multiple_of(BLOCK) }
}

/// Writes the body out once for each of up to four streams. Hardware prefetchers learn a stride for each load
/// instruction, and one that goes back and forth between streams has none: that costs Zen 5 a quarter of its speed.
macro_rules! for_each_stream {
    ($stream:ident < $streams:expr, $body:block) => {
        for_each_stream!($stream < $streams, $body, 0 1 2 3)
    };
    ($stream:ident < $streams:expr, $body:block, $($number:literal)*) => {
        $(if $number < $streams {
            let $stream: usize = $number;
            $body
        })*
    };
}

#[inline(always)]
unsafe fn apply<V: Lanes, const BYPASS: bool>(kernel: Kernel, tuning: &Tuning, operands: Operands) {
    let Operands { out, x, y, len } = operands;
    let head = out.align_offset(8 * LINE).min(len);
    let bands = if kernel == Kernel::Jacobi2d && tuning.banded { (len - head) / (BAND * ROW) } else { 0 };
    let first = head + bands * BAND * ROW;
    let stretch = stretch(len - first, tuning.streams);
    let body = first..first + stretch * tuning.streams;
    let ahead = tuning.prefetch_bytes / 8;
    // SAFETY: every index is below `len`; blocks and turns start on a line of `out`, which aligns the vector stores.
    unsafe {
        for index in 0..bands {
            band::<V, BYPASS>(operands, head + index * BAND * ROW, ahead);
        }
        if tuning.is_plain() {
            for start in body.clone().step_by(BLOCK) {
                compute::<V, BYPASS, BLOCK>(kernel, operands, start);
            }
        } else {
            for offset in (first..first + stretch).step_by(TURN) {
                for_each_stream!(stream < tuning.streams, {
                    let start = offset + stream * stretch;
                    let arrays = [
                        (kernel.inputs() > 0).then(|| x.wrapping_add(start + kernel.halo())),
                        (kernel.inputs() > 1).then(|| y.wrapping_add(start)),
                        (!BYPASS).then(|| out.wrapping_add(start).cast_const()),
                    ];
                    prefetch_turn::<V, 3>(arrays, ahead);
                    compute::<V, BYPASS, TURN>(kernel, operands, start);
                });
            }
        }
        for i in (0..head).chain(body.end..len) {
            element::<f64>(kernel, operands, i).store(out.add(i));
        }
        if BYPASS {
            V::fence();
        }
    }
}

#[inline(always)]
unsafe fn compute<V: Lanes, const BYPASS: bool, const DOUBLES: usize>(
    kernel: Kernel,
    operands: Operands,
    start: usize,
) {
    for lane in 0..DOUBLES / V::WIDTH {
        let i = start + lane * V::WIDTH;
        // SAFETY: the caller gives whole lines that are in range and aligned.
        unsafe { write::<V, BYPASS>(element::<V>(kernel, operands, i), operands.out.add(i)) }
    }
}

/// Adjacent rows share their loads, so fewer lines come from L2 and take up the buffers that memory needs.
#[inline(always)]
unsafe fn band<V: Lanes, const BYPASS: bool>(operands: Operands, start: usize, ahead: usize) {
    const { assert!(ROW.is_multiple_of(LINE), "every row must be aligned like the first") };
    let Operands { out, x, .. } = operands;
    for column in (0..ROW).step_by(LINE) {
        let into_next_band = if column + ahead < ROW { 0 } else { (BAND - 1) * ROW };
        let index = |row: usize, lane: usize| start + column + row * ROW + lane * V::WIDTH;
        // SAFETY: the caller gives whole rows that are in range and aligned; a prefetch cannot fault.
        unsafe {
            let mut lines = [[V::splat(0.0); LINE]; BAND];
            for (row, line) in lines.iter_mut().enumerate() {
                if ahead <= NEAR {
                    let later = index(row, 0) + ahead + into_next_band;
                    V::prefetch::<true>(x.wrapping_add(later + ROW));
                    if !BYPASS {
                        V::prefetch::<true>(out.wrapping_add(later));
                    }
                } else {
                    // In the order of the addresses, so that memory sees one stream where the band has several.
                    let later = start + ahead + BAND * column + row * LINE;
                    V::prefetch::<false>(x.wrapping_add(later + ROW));
                    if !BYPASS {
                        V::prefetch::<false>(out.wrapping_add(later));
                    }
                }
                for (lane, value) in line[..LINE / V::WIDTH].iter_mut().enumerate() {
                    *value = element::<V>(Kernel::Jacobi2d, operands, index(row, lane));
                }
            }
            for (row, line) in lines.iter().enumerate() {
                for (lane, &value) in line[..LINE / V::WIDTH].iter().enumerate() {
                    write::<V, BYPASS>(value, out.add(index(row, lane)));
                }
            }
        }
    }
}

#[inline(always)]
unsafe fn write<V: Lanes, const BYPASS: bool>(value: V, to: *mut f64) {
    // SAFETY: the caller gives an address that is in range and aligned.
    unsafe { if BYPASS { value.stream(to) } else { value.store(to) } }
}

#[inline(always)]
unsafe fn prefetch_turn<V: Lanes, const N: usize>(arrays: [Option<*const f64>; N], ahead: usize) {
    // SAFETY: a prefetch cannot fault.
    unsafe {
        match ahead {
            0 => {}
            1..=NEAR => prefetch_lines::<V, N, true>(arrays, ahead),
            _ => prefetch_lines::<V, N, false>(arrays, ahead),
        }
    }
}

#[inline(always)]
unsafe fn prefetch_lines<V: Lanes, const N: usize, const INTO_L1: bool>(arrays: [Option<*const f64>; N], ahead: usize) {
    for line in 0..TURN / LINE {
        for start in arrays.iter().flatten() {
            // SAFETY: a prefetch cannot fault.
            unsafe { V::prefetch::<INTO_L1>(start.wrapping_add(ahead + line * LINE)) }
        }
    }
}

#[inline(always)]
unsafe fn sum<V: Lanes>(tuning: &Tuning, values: &[f64]) -> f64 {
    let (streams, ahead) = (tuning.streams, tuning.prefetch_bytes / 8);
    let stretch = stretch(values.len(), streams);
    // SAFETY: every load lies below `stretch * streams`, which is within the slice.
    unsafe {
        let mut sums = [V::splat(0.0); 8];
        // This loop does so little else that tests of the tuning inside it would slow it.
        match (streams, ahead) {
            (1, 0) => {
                for start in (0..stretch).step_by(BLOCK) {
                    add_up::<V, BLOCK>(&mut sums, 0, values.as_ptr().add(start));
                }
            }
            (2, 0) => add_streams(&mut sums, values, stretch, 2, 0),
            (4, 0) => add_streams(&mut sums, values, stretch, 4, 0),
            _ => add_streams(&mut sums, values, stretch, streams, ahead),
        }
        total(sums) + values[stretch * streams..].iter().sum::<f64>()
    }
}

#[inline(always)]
unsafe fn add_streams<V: Lanes>(sums: &mut [V; 8], values: &[f64], stretch: usize, streams: usize, ahead: usize) {
    for offset in (0..stretch).step_by(TURN) {
        for_each_stream!(stream < streams, {
            // SAFETY: the caller gives so many stretches of whole turns.
            unsafe {
                let start = values.as_ptr().add(offset + stream * stretch);
                prefetch_turn::<V, 1>([Some(start)], ahead);
                add_up::<V, TURN>(sums, 2 * stream, start);
            }
        });
    }
}

#[inline(always)]
unsafe fn add_up<V: Lanes, const DOUBLES: usize>(sums: &mut [V; 8], first_sum: usize, start: *const f64) {
    for lane in 0..DOUBLES / V::WIDTH {
        let sum = &mut sums[(first_sum + lane) % 8];
        // SAFETY: the caller gives so many doubles.
        *sum = unsafe { sum.add(V::load(start.add(lane * V::WIDTH))) };
    }
}

#[inline(always)]
unsafe fn arithmetic<V: Lanes>(rounds: usize) -> f64 {
    const CHAINS: usize = 12;
    // SAFETY: only registers are used.
    unsafe {
        let (half, one) = (V::splat(black_box(0.5)), V::splat(black_box(1.0)));
        let mut chains = black_box([one; CHAINS]);
        for _ in 0..rounds {
            for chain in &mut chains {
                *chain = chain.mul(half).add(one);
            }
        }
        black_box(total(chains));
    }
    (2 * CHAINS * V::WIDTH * rounds) as f64
}

#[inline(always)]
unsafe fn total<V: Lanes, const N: usize>(vectors: [V; N]) -> f64 {
    // SAFETY: a vector is `WIDTH` doubles with no padding.
    unsafe {
        let mut all = vectors[0];
        for vector in &vectors[1..] {
            all = all.add(*vector);
        }
        std::slice::from_raw_parts((&raw const all).cast::<f64>(), V::WIDTH).iter().sum()
    }
}
