//! The part of a sample that holds a thread's registers and the top of its stack.

use perf_event_open_sys::bindings as kernel;

/// Room for the rest of a sample.
const OTHER_BYTES: usize = 352;
/// x86: rax to rsp, and r8 to r15. Arm: x0 to x30, and sp.
const REGISTER_MASK: u64 = if cfg!(target_arch = "x86_64") { 0x00ff_00ff } else { 0xffff_ffff };

#[derive(Default)]
pub struct RawSample {
    pub seconds: f64,
    pub address: u64,
    /// Empty for a 32-bit program.
    pub registers: Vec<u64>,
    pub stack: Vec<u64>,
}

/// A sample then has its instruction, its time, one word for `field`, and what [`RawSample::parse`] reads.
pub fn ask_for(attributes: &mut kernel::perf_event_attr, field: u32, sample_bytes: usize) {
    let fields = kernel::PERF_SAMPLE_IP
        | kernel::PERF_SAMPLE_TIME
        | kernel::PERF_SAMPLE_REGS_USER
        | kernel::PERF_SAMPLE_STACK_USER;
    attributes.sample_type = (fields | field).into();
    attributes.sample_regs_user = REGISTER_MASK;
    attributes.sample_stack_user = (sample_bytes - OTHER_BYTES) as u32;
}

impl RawSample {
    pub fn parse(address: u64, nanos: u64, words: &[u64]) -> Option<Self> {
        let mut sample = Self { seconds: nanos as f64 / 1e9, address, ..Self::default() };
        let (&abi, rest) = words.split_first()?;
        if abi == u64::from(kernel::PERF_SAMPLE_REGS_ABI_64) {
            // The stack stands between its size and the part of that which is filled.
            let (registers, rest) = rest.split_at_checked(REGISTER_MASK.count_ones() as usize)?;
            sample.registers = registers.into();
            sample.stack = rest.get(1..1 + *rest.last()? as usize / 8)?.into();
        }
        Some(sample)
    }
}
