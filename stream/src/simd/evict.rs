//! Taking memory out of all caches.

const LINE: usize = 64;

#[cfg(target_arch = "x86_64")]
pub(crate) fn evict(bytes: &[u8]) {
    use std::arch::{asm, x86_64};
    // SAFETY: every x86-64 CPU has `cpuid`.
    #[allow(unused_unsafe, reason = "it is safe only in later compilers")]
    let has_unordered_flush = unsafe { x86_64::__cpuid_count(7, 0) }.ebx >> 23 & 1 == 1;
    for line in bytes.chunks(LINE).map(<[u8]>::as_ptr) {
        // SAFETY: the address is ours, the instruction is present, and a flush changes no value.
        unsafe {
            if has_unordered_flush {
                asm!("clflushopt [{}]", in(reg) line, options(nostack, preserves_flags));
            } else {
                x86_64::_mm_clflush(line);
            }
        }
    }
    // SAFETY: SSE2 is always present.
    unsafe { x86_64::_mm_mfence() }
}

#[cfg(target_arch = "aarch64")]
pub(crate) fn evict(bytes: &[u8]) {
    use std::arch::asm;
    for line in bytes.chunks(LINE).map(<[u8]>::as_ptr) {
        // SAFETY: the address is ours, Linux lets programs clean their lines, and that changes no value.
        unsafe { asm!("dc civac, {}", in(reg) line, options(nostack, preserves_flags)) }
    }
    // SAFETY: a barrier.
    unsafe { asm!("dsb sy", options(nostack, preserves_flags)) }
}
