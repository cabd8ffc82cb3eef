//! The one setting of the C library's allocator that measuring needs.

/// glibc reserves 64 MiB of address space for each thread that allocates, which exhausts `ulimit -v` on a big node.
/// The measuring threads allocate next to nothing, and never while they are timed.
pub fn share_one_arena() {
    #[cfg(target_env = "gnu")]
    // SAFETY: the call only sets a number, under the allocator's own lock.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}
