//! Peak arithmetic: independent multiply-adds in registers, enough of them to fill every unit.
//!
//! They are in assembly, since no compiler would keep a loop whose result it can work out.

/// The sums stay exact in single precision.
const ROUNDS: usize = 1 << 16;
const FACTOR: f32 = 1.0;
const STEP: f32 = 0.75;
/// Of the widest vector that any CPU may have.
const REGISTER_BYTES: usize = 256;
const MOST_SUMS: usize = 24;

/// Each holds one register's lanes: the factor and the step, and then the sums.
#[repr(C, align(64))]
struct Registers([[u8; REGISTER_BYTES]; 2 + MOST_SUMS]);

/// The format of floating-point numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// 32 bits.
    Single,
    /// 64 bits.
    Double,
}

/// One loop. Only [`PeakKernel::available`] hands them out, so holding one proves that this CPU runs it.
#[derive(Clone, Copy, Debug)]
pub struct PeakKernel {
    precision: Precision,
    lanes: usize,
    sums: usize,
    entry: unsafe fn(&mut Registers),
}

/// Each of the sums, which the steps call `\n`, gets a multiplication and an addition in each round.
#[cfg(target_arch = "x86_64")]
macro_rules! entry {
    ($move:literal, $register:literal, [$($step:literal),*] $(, $end:literal)?) => {{
        unsafe fn entry(registers: &mut Registers) {
            // SAFETY: the caller vouches for the instructions. They stay inside `registers`, and change only what a call may.
            unsafe {
                std::arch::asm!(
                    concat!($move, " ", $register, "14, [rdi]"),
                    concat!($move, " ", $register, "15, [rdi + 256]"),
                    ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11",
                    concat!($move, " ", $register, r"\n, [rdi + 512 + 256 * \n]"),
                    ".endr",
                    ".p2align 5",
                    "2:",
                    $(".irp n, 0,1,2,3,4,5,6,7,8,9,10,11", $step, ".endr",)*
                    "dec rax",
                    "jnz 2b",
                    ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11",
                    concat!($move, r" [rdi + 512 + 256 * \n], ", $register, r"\n"),
                    ".endr",
                    $($end,)?
                    in("rdi") registers,
                    inout("rax") ROUNDS => _,
                    clobber_abi("C"),
                    options(nostack),
                )
            }
        }
        entry as unsafe fn(&mut Registers)
    }};
}

/// Each with whether this CPU has it, its bytes in a vector, its sums, and its loops in single and in double precision.
type Candidate = (bool, Option<usize>, usize, [unsafe fn(&mut Registers); 2]);

#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
fn candidates() -> Vec<Candidate> {
    let [avx512, fma, avx] =
        [is_x86_feature_detected!("avx512f"), is_x86_feature_detected!("fma"), is_x86_feature_detected!("avx")];
    vec![
        (avx512, Some(64), 12, [
            entry!("vmovups", "zmm", [r"vfmadd231ps zmm\n, zmm14, zmm15"], "vzeroupper"),
            entry!("vmovups", "zmm", [r"vfmadd231pd zmm\n, zmm14, zmm15"], "vzeroupper"),
        ]),
        (fma, Some(32), 12, [
            entry!("vmovups", "ymm", [r"vfmadd231ps ymm\n, ymm14, ymm15"], "vzeroupper"),
            entry!("vmovups", "ymm", [r"vfmadd231pd ymm\n, ymm14, ymm15"], "vzeroupper"),
        ]),
        (fma, None, 12, [
            entry!("vmovups", "xmm", [r"vfmadd231ss xmm\n, xmm14, xmm15"]),
            entry!("vmovups", "xmm", [r"vfmadd231sd xmm\n, xmm14, xmm15"]),
        ]),
        (avx && !fma, Some(32), 12, [
            entry!("vmovups", "ymm", [r"vmulps ymm\n, ymm\n, ymm14", r"vaddps ymm\n, ymm\n, ymm15"], "vzeroupper"),
            entry!("vmovups", "ymm", [r"vmulpd ymm\n, ymm\n, ymm14", r"vaddpd ymm\n, ymm\n, ymm15"], "vzeroupper"),
        ]),
        (!avx, Some(16), 12, [
            entry!("movups", "xmm", [r"mulps xmm\n, xmm14", r"addps xmm\n, xmm15"]),
            entry!("movups", "xmm", [r"mulpd xmm\n, xmm14", r"addpd xmm\n, xmm15"]),
        ]),
        // Some cores have more units for these than for fused ones.
        (true, None, 12, [
            entry!("movups", "xmm", [r"mulss xmm\n, xmm14", r"addss xmm\n, xmm15"]),
            entry!("movups", "xmm", [r"mulsd xmm\n, xmm14", r"addsd xmm\n, xmm15"]),
        ]),
    ]
}

#[cfg(target_arch = "aarch64")]
macro_rules! entry {
    ($register:literal, $step:literal $(, $start:literal)*) => {{
        unsafe fn entry(registers: &mut Registers) {
            // SAFETY: the caller vouches for the instructions. They stay inside `registers`, and change only what a call may.
            unsafe {
                std::arch::asm!(
                    $($start,)*
                    "mov x2, x0",
                    ".irp n, 30,31,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23",
                    concat!("ldr ", $register, r"\n, [x2]"),
                    "add x2, x2, 256",
                    ".endr",
                    "2:",
                    ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23",
                    $step,
                    ".endr",
                    "subs x1, x1, 1",
                    "b.ne 2b",
                    "add x2, x0, 512",
                    ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23",
                    concat!("str ", $register, r"\n, [x2]"),
                    "add x2, x2, 256",
                    ".endr",
                    in("x0") registers,
                    inout("x1") ROUNDS => _,
                    clobber_abi("C"),
                    options(nostack),
                )
            }
        }
        entry as unsafe fn(&mut Registers)
    }};
}

#[cfg(target_arch = "aarch64")]
#[rustfmt::skip]
fn candidates() -> Vec<Candidate> {
    let sve_bytes = std::arch::is_aarch64_feature_detected!("sve").then(|| {
        let bytes;
        // SAFETY: the CPU has SVE, and only the named register changes.
        unsafe { std::arch::asm!(".arch_extension sve", "cntb {}", out(reg) bytes, options(nostack, nomem)) };
        bytes
    });
    vec![
        (sve_bytes > Some(16), sve_bytes, 24, [
            entry!("z", r"fmla z\n\().s, p0/m, z30.s, z31.s", ".arch_extension sve", "ptrue p0.b"),
            entry!("z", r"fmla z\n\().d, p0/m, z30.d, z31.d", ".arch_extension sve", "ptrue p0.b"),
        ]),
        (true, Some(16), 24, [entry!("q", r"fmla v\n\().4s, v30.4s, v31.4s"), entry!("q", r"fmla v\n\().2d, v30.2d, v31.2d")]),
        (true, None, 24, [entry!("q", r"fmadd s\n, s30, s31, s\n"), entry!("q", r"fmadd d\n, d30, d31, d\n")]),
    ]
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn candidates() -> Vec<Candidate> {
    Vec::new()
}

impl Precision {
    fn bytes_of(self, value: f32) -> Vec<u8> {
        if self == Self::Single { value.to_ne_bytes().into() } else { f64::from(value).to_ne_bytes().into() }
    }
}

impl PeakKernel {
    /// Those that may be this CPU's fastest, widest first. There are none on other architectures than x86-64 and aarch64.
    pub fn available(precision: Precision, is_vector: bool) -> Vec<Self> {
        let kernel = |(_, bytes, sums, entries): Candidate| Self {
            precision,
            lanes: bytes.map_or(1, |bytes| bytes / precision.bytes_of(0.0).len()),
            sums,
            entry: entries[usize::from(precision == Precision::Double)],
        };
        candidates().into_iter().filter(|it| it.0 && it.1.is_some() == is_vector).map(kernel).collect()
    }

    /// The numbers that one instruction works on.
    pub fn lanes(self) -> usize {
        self.lanes
    }

    /// Of one [`Self::run`], which takes about 0.1 ms.
    pub fn flops(self) -> f64 {
        (2 * ROUNDS * self.sums * self.lanes) as f64
    }

    /// Returns whether every lane of every sum is right.
    pub fn run(self) -> bool {
        let lanes = |value: f32| self.precision.bytes_of(value).repeat(self.lanes);
        let mut registers = Registers([[0; REGISTER_BYTES]; _]);
        for (register, lanes) in registers.0.iter_mut().zip([FACTOR, STEP].map(lanes)) {
            register[..lanes.len()].copy_from_slice(&lanes);
        }
        // SAFETY: a `PeakKernel` exists only where the CPU supports it.
        unsafe { (self.entry)(&mut registers) };
        let wanted = lanes(STEP * ROUNDS as f32);
        registers.0[2..2 + self.sums].iter().all(|sum| sum.starts_with(&wanted))
    }
}

#[cfg(all(test, any(target_arch = "x86_64", target_arch = "aarch64")))]
mod tests {
    use super::*;

    #[test]
    fn each_kernel_does_all_the_flops_that_it_claims_and_no_more() {
        for (precision, is_vector) in
            [Precision::Single, Precision::Double].into_iter().flat_map(|it| [(it, false), (it, true)])
        {
            let kernels = PeakKernel::available(precision, is_vector);
            assert!(!kernels.is_empty());
            for kernel in kernels {
                assert!(kernel.run() && (kernel.lanes() > 1) == is_vector, "{kernel:?}");
                assert!(!PeakKernel { lanes: kernel.lanes + 1, ..kernel }.run(), "{kernel:?}");
                assert!(kernel.sums == MOST_SUMS || !PeakKernel { sums: kernel.sums + 1, ..kernel }.run());
            }
        }
    }
}
