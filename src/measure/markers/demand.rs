//! Whether a command has any use for the marker library. Preloading it slows down every program that a job starts.

use object::{Object, ObjectSection, ReadCache};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// A program that is linked to a marker library, or opens one by name, has one of these in it.
const LIBRARY_NAMES: [&str; 2] = ["liblikwid", "libmemsat-markers"];
/// The sections that hold the names of needed libraries, and a program's own strings.
const STRING_SECTIONS: [&str; 2] = [".dynstr", ".rodata"];
/// These limits keep the search to a few milliseconds.
const MOST_SECTION_BYTES: u64 = 4 << 20;
const MOST_SCRIPT_BYTES: u64 = 64 << 10;
const MOST_WORDS: usize = 1000;

/// The words that could name a file.
fn words(text: &str) -> Vec<String> {
    let is_separator = |letter: char| letter.is_whitespace() || "\"'`;&|()<>=".contains(letter);
    let code = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    code.flat_map(|line| line.split(is_separator)).filter(|word| !word.is_empty()).map(String::from).collect()
}

/// The file of this name in the current folder or, failing that, on the `PATH`.
fn find(word: &Path) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let on_path = std::env::split_paths(&path).map(|folder| folder.join(word));
    [word.to_path_buf()].into_iter().chain(on_path).find(|file| file.is_file())
}

fn names_a_library(bytes: &[u8]) -> bool {
    LIBRARY_NAMES.iter().any(|name| memchr::memmem::find(bytes, name.as_bytes()).is_some())
}

fn is_marked_program(file: &Path) -> Option<bool> {
    let cache = ReadCache::new(File::open(file).ok()?);
    let program = object::File::parse(&cache).ok()?;
    let sections = STRING_SECTIONS.iter().filter_map(|name| program.section_by_name(name));
    let mut strings = sections.filter_map(|it| it.data_range(it.address(), it.size().min(MOST_SECTION_BYTES)).ok()?);
    Some(strings.any(names_a_library))
}

/// The start of a file that has a `#!` line, or a script's usual ending.
fn script(file: &Path) -> Option<String> {
    let mut start = Vec::new();
    File::open(file).ok()?.take(MOST_SCRIPT_BYTES).read_to_end(&mut start).ok()?;
    let is_script = start.starts_with(b"#!") || file.extension().is_some_and(|it| it == "sh" || it == "py");
    is_script.then(|| String::from_utf8_lossy(&start).into())
}

/// Looks at the programs that the command names, and at those that its scripts name.
pub fn uses_markers(command: &[OsString]) -> bool {
    let in_arguments = command.iter().flat_map(|word| words(&word.to_string_lossy())).map(OsString::from);
    let mut queue = Vec::from_iter(command.iter().cloned().chain(in_arguments));
    let mut seen = BTreeSet::new();
    let mut next = 0;
    while let Some(word) = queue.get(next).filter(|_| seen.len() < MOST_WORDS).cloned() {
        next += 1;
        let Some(file) = seen.insert(word.clone()).then(|| find(word.as_ref())).flatten() else { continue };
        // Reading one of the kernel's files may block, or take the job's input.
        if ["/proc", "/sys", "/dev/fd", "/dev/stdin"].iter().any(|folder| file.starts_with(folder)) {
            continue;
        }
        match is_marked_program(&file) {
            Some(true) => return true,
            Some(false) => {}
            None => {
                let text = script(&file).unwrap_or_default();
                if names_a_library(text.as_bytes()) || text.contains("pylikwid") {
                    return true;
                }
                queue.extend(words(&text).into_iter().map(OsString::from));
            }
        }
    }
    false
}
