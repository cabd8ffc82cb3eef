//! The symbols of LIKWID's MarkerAPI, for C and Fortran, reporting to memsat. Outside memsat they do nothing.
//!
//! `build.rs` compiles this on its own. Every process of a job loads it, so it needs no standard library and only an
//! old C library. The pointers must be as `likwid-marker.h` describes.
#![no_std]
#![allow(non_snake_case, clippy::missing_safety_doc)]

mod board;
mod clock;
mod hash;
mod regions;
mod system;

use core::ffi::{CStr, c_char, c_int};
use regions::Entry;

/// `-EFAULT`, as LIKWID returns for a call out of turn.
const FAILED: c_int = -14;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    system::abort()
}

#[inline(always)]
unsafe fn c_entry(tag: *const c_char) -> Option<Entry> {
    // SAFETY: a tag that is not null ends with a NUL.
    Entry::of((!tag.is_null()).then(|| unsafe { CStr::from_ptr(tag) })?.to_bytes())
}

unsafe fn fortran_entry(tag: *const u8, len: c_int) -> Option<Entry> {
    // SAFETY: Fortran passes the length of the tag, which is padded with blanks.
    let padded = (!tag.is_null()).then(|| unsafe { core::slice::from_raw_parts(tag, len.max(0) as usize) })?;
    Entry::of(padded.split(|&byte| byte == 0).next()?.trim_ascii_end())
}

#[inline(always)]
fn status(entry: Option<Entry>, action: impl FnOnce(Entry) -> bool) -> c_int {
    if entry.is_none_or(action) { 0 } else { FAILED }
}

fn get(entry: Option<Entry>, events: Option<&mut c_int>, seconds: Option<&mut f64>, calls: Option<&mut c_int>) {
    let totals = entry.map_or((0.0, 0), Entry::totals);
    events.into_iter().for_each(|events| *events = 0);
    seconds.into_iter().for_each(|seconds| *seconds = totals.0);
    calls.into_iter().for_each(|calls| *calls = totals.1.try_into().unwrap_or(c_int::MAX));
}

macro_rules! without_arguments {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        pub extern "C" fn $name() {
            regions::attach();
        }
    )*};
}

without_arguments! {
    likwid_markerInit likwid_markerThreadInit likwid_markerNextGroup likwid_markerClose
    likwid_markerinit_ likwid_markerthreadinit_ likwid_markernextgroup_ likwid_markerclose_
}

macro_rules! with_tag {
    ($($c_name:ident $fortran_name:ident => $action:expr;)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $c_name(tag: *const c_char) -> c_int {
            // SAFETY: the caller's contract.
            status(unsafe { c_entry(tag) }, $action)
        }

        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $fortran_name(tag: *const u8, len: c_int) {
            // SAFETY: the caller's contract.
            status(unsafe { fortran_entry(tag, len) }, $action);
        }
    )*};
}

with_tag! {
    likwid_markerRegisterRegion likwid_markerregisterregion_ => |_| true;
    likwid_markerStartRegion likwid_markerstartregion_ => Entry::start;
    likwid_markerStopRegion likwid_markerstopregion_ => Entry::stop;
    likwid_markerResetRegion likwid_markerresetregion_ => Entry::reset;
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn likwid_markerGetRegion(
    tag: *const c_char,
    events: Option<&mut c_int>,
    _values: *mut f64,
    seconds: Option<&mut f64>,
    calls: Option<&mut c_int>,
) {
    // SAFETY: the caller's contract.
    get(unsafe { c_entry(tag) }, events, seconds, calls);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn likwid_markergetregion_(
    tag: *const u8,
    events: Option<&mut c_int>,
    _values: *mut f64,
    seconds: Option<&mut f64>,
    calls: Option<&mut c_int>,
    len: c_int,
) {
    // SAFETY: the caller's contract.
    get(unsafe { fortran_entry(tag, len) }, events, seconds, calls);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn memsat_markerBytes(tag: *const c_char, bytes: f64) -> c_int {
    // SAFETY: the caller's contract.
    status(unsafe { c_entry(tag) }, |entry| entry.declare(bytes))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn memsat_markerbytes_(tag: *const u8, bytes: &f64, len: c_int) {
    // SAFETY: the caller's contract.
    status(unsafe { fortran_entry(tag, len) }, |entry| entry.declare(*bytes));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn memsat_markerReadWrite(tag: *const c_char, read: f64, written: f64) -> c_int {
    // SAFETY: the caller's contract.
    status(unsafe { c_entry(tag) }, |entry| entry.declare_apart(read, written))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn memsat_markerreadwrite_(tag: *const u8, read: &f64, written: &f64, len: c_int) {
    // SAFETY: the caller's contract.
    status(unsafe { fortran_entry(tag, len) }, |entry| entry.declare_apart(*read, *written));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn memsat_markerFlops(tag: *const c_char, flops: f64) -> c_int {
    // SAFETY: the caller's contract.
    status(unsafe { c_entry(tag) }, |entry| entry.declare_flops(flops))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn memsat_markerflops_(tag: *const u8, flops: &f64, len: c_int) {
    // SAFETY: the caller's contract.
    status(unsafe { fortran_entry(tag, len) }, |entry| entry.declare_flops(*flops));
}

/// memsat's record holds the results, so there is no file to write.
#[unsafe(no_mangle)]
pub extern "C" fn likwid_markerWriteFile(_path: *const c_char) -> c_int {
    0
}

#[unsafe(no_mangle)]
pub extern "C" fn likwid_markerwritefile_(_path: *const u8, _len: c_int) {}

#[unsafe(no_mangle)]
pub extern "C" fn likwid_getProcessorId() -> c_int {
    system::sched_getcpu()
}

#[unsafe(no_mangle)]
pub extern "C" fn likwid_pinProcess(cpu: c_int) -> c_int {
    system::pin(cpu).into()
}

#[unsafe(no_mangle)]
pub extern "C" fn likwid_pinThread(cpu: c_int) -> c_int {
    system::pin(cpu).into()
}
