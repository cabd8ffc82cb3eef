//! A shared library with nothing in it, for the loader of 32-bit programs to take in the marker library's place.

/// Sizes in the 32-bit ELF format.
const HEADER: u32 = 52;
const PROGRAM_HEADER: u32 = 32;
const SYMBOL: u32 = 16;

const ET_DYN: u32 = 3;
const PT_LOAD: u32 = 1;
const PT_DYNAMIC: u32 = 2;
const PT_GNU_STACK: u32 = 0x6474_e551;
const READ_WRITE: u32 = 6;
const DT_STRTAB: u32 = 5;
const DT_SYMTAB: u32 = 6;
const DT_STRSZ: u32 = 10;
const DT_SYMENT: u32 = 11;

pub struct Architecture {
    /// What the loader may put in the place of `$PLATFORM`.
    pub platforms: &'static [&'static str],
    machine: u32,
    flags: u32,
}

/// The 32-bit programs that this machine may run.
pub const NARROW: Architecture = if cfg!(target_arch = "aarch64") {
    Architecture { platforms: &["v7l", "v8l"], machine: 40, flags: 0x0500_0000 }
} else if cfg!(target_arch = "x86_64") {
    Architecture { platforms: &["i586", "i686"], machine: 3, flags: 0 }
} else {
    Architecture { platforms: &[], machine: 0, flags: 0 }
};

pub fn library() -> Vec<u8> {
    let halves = |low: u32, high: u32| low | high << 16;
    // The dynamic section has five entries. The null symbol follows, whose zeros are also the string table.
    let dynamic = HEADER + 3 * PROGRAM_HEADER;
    let symbols = dynamic + 5 * 8;
    let size = symbols + SYMBOL;
    let parts: [&[u32]; 7] = [
        &[u32::from_le_bytes(*b"\x7fELF"), 0x01_01_01, 0, 0],
        &[halves(ET_DYN, NARROW.machine), 1, 0, HEADER, 0, NARROW.flags, halves(HEADER, PROGRAM_HEADER), 3, 0],
        &[PT_LOAD, 0, 0, 0, size, size, READ_WRITE, 0x1_0000],
        &[PT_DYNAMIC, dynamic, dynamic, dynamic, symbols - dynamic, symbols - dynamic, READ_WRITE, 4],
        // Without this one, the program's stack would become executable.
        &[PT_GNU_STACK, 0, 0, 0, 0, 0, READ_WRITE, 16],
        &[DT_STRTAB, symbols, DT_SYMTAB, symbols, DT_STRSZ, 1, DT_SYMENT, SYMBOL, 0, 0],
        &[0; SYMBOL as usize / 4],
    ];
    parts.concat().into_iter().flat_map(u32::to_le_bytes).collect()
}
