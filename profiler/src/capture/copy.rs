//! The instruction that armed watchpoints slow on some CPUs.

pub fn string_copy(from: &[u64], to: &mut [u64]) {
    let to = &mut to[..from.len()];
    #[cfg(target_arch = "x86_64")]
    // SAFETY: both slices have this many bytes, and they cannot overlap.
    unsafe {
        std::arch::asm!("rep movsb", inout("rsi") from.as_ptr() => _, inout("rdi") to.as_mut_ptr() => _, inout("rcx") size_of_val(from) => _);
    }
    #[cfg(not(target_arch = "x86_64"))]
    std::hint::black_box(to).copy_from_slice(from);
}
