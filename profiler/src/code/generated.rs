//! The names of generated code, from the perf map or the jitdump in which a runtime lists it.
//!
//! They are read when the run has ended, since Java writes its map only then. The last name of an address counts.

use super::demangle::LONGEST_NAME;
use super::image::open_regular;
use crate::capture::process;
use crate::samples::Symbol;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::time::{Duration, SystemTime};

const MOST_BYTES: u64 = 1 << 30;
const LONGEST_LINE: u64 = 64 << 10;
/// In hexadecimal digits.
const SHORTEST_ADDRESS: usize = 6;
const JITDUMP_MAGIC: u32 = 0x4a69_5444;
const JIT_CODE_LOAD: u32 = 0;
/// Clocks of files are coarse.
const CLOCK_SLACK_SECONDS: f64 = 0.1;

/// Where one process names its code.
pub struct NameFiles {
    /// Its own `/tmp`, which stays within reach when the process and its container have ended.
    folder: File,
    map_name: String,
    /// A map that is older belongs to an earlier process with the same number.
    started: SystemTime,
    jitdump: Option<File>,
}

/// Calls `note` with each piece of code and its name.
fn read_map(mut map: impl BufRead, note: &mut impl FnMut(Range<u64>, &str)) {
    let hex = |text: &str| u64::from_str_radix(text.trim_start_matches("0x"), 16).ok();
    let mut bytes = Vec::new();
    while map.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut bytes).is_ok_and(|count| count > 0) {
        if let [start, size, name] = Vec::from_iter(String::from_utf8_lossy(&bytes).trim().splitn(3, ' '))[..]
            && let Some((start, size)) = hex(start).zip(hex(size))
        {
            note(start..start.saturating_add(size), name);
        }
        bytes.clear();
    }
}

fn read_jitdump(mut dump: impl BufRead, note: &mut impl FnMut(Range<u64>, &str)) -> Option<()> {
    let skip = |dump: &mut dyn Read, count: u64| std::io::copy(&mut dump.take(count), &mut std::io::sink()).ok();
    // The magic number, the version and the header's size.
    let mut header = [0u32; 3];
    dump.read_exact(bytemuck::cast_slice_mut(&mut header)).ok().filter(|()| header[0] == JITDUMP_MAGIC)?;
    skip(&mut dump, header[2].checked_sub(12)?.into())?;
    loop {
        let mut kind_and_size = [0u32; 2];
        dump.read_exact(bytemuck::cast_slice_mut(&mut kind_and_size)).ok()?;
        let mut record = dump.by_ref().take(kind_and_size[1].checked_sub(8)?.into());
        if kind_and_size[0] == JIT_CODE_LOAD {
            let mut fields = [0u64; 6];
            record.read_exact(bytemuck::cast_slice_mut(&mut fields)).ok()?;
            let [_time, _process, _mapping, start, size, _index] = fields;
            let mut name = Vec::new();
            record.by_ref().take(LONGEST_LINE).read_until(0, &mut name).ok()?;
            note(start..start.saturating_add(size), String::from_utf8_lossy(&name).trim_end_matches('\0'));
        }
        skip(&mut record, u64::MAX)?;
    }
}

/// A record holds no folder, no address and no pattern of a regular expression.
fn without_data(name: &str) -> String {
    let is_in_path = |letter: char| letter.is_alphanumeric() || "._-".contains(letter);
    let name = if name.starts_with("RegExp") { "RegExp" } else { name };
    let mut pieces = name.split("0x");
    let first = pieces.next().unwrap_or_default().to_string();
    let name = pieces.fold(first, |name, piece| match piece.trim_start_matches(|it: char| it.is_ascii_hexdigit()) {
        rest if piece.len() - rest.len() >= SHORTEST_ADDRESS => format!("{}{rest}", name.trim_end_matches('/')),
        _ => format!("{name}0x{piece}"),
    });
    match name.split_once('/').zip(name.rsplit_once('/')) {
        Some(((before, _), (_, file))) => format!("{}{file}", before.trim_end_matches(is_in_path)),
        None => name,
    }
}

/// Python writes `py::NAME:PATH`, and V8 `JS:*NAME PATH:LINE:COLUMN`, with a mark for each tier.
fn symbol(text: &str) -> Symbol {
    let file_name = |path: &str| path.rsplit('/').next().filter(|it| !it.is_empty()).map(String::from);
    let named =
        |name: &str| Symbol { name: without_data(name).chars().take(LONGEST_NAME).collect(), ..Symbol::default() };
    if let Some((name, path)) = text.strip_prefix("py::").and_then(|rest| rest.split_once(':')) {
        return Symbol { file: file_name(path), ..named(name) };
    }
    let of_v8 = ["JS:", "LazyCompile:", "Function:", "Script:", "Eval:"].iter().find_map(|it| text.strip_prefix(it));
    let Some(rest) = of_v8.map(|rest| rest.trim_start_matches(['*', '~', '^', '+', '\''])) else { return named(text) };
    let (name, place) =
        rest.split_once(" /").or(rest.split_once(" file:")).or(rest.rsplit_once(' ')).unwrap_or((rest, ""));
    let place = file_name(place).unwrap_or_default();
    let mut parts = place.split(':');
    let file = parts.next().and_then(file_name);
    let line = parts.next().and_then(|line| line.parse().ok());
    Symbol { file, line, ..named(if name.is_empty() { "(anonymous)" } else { name }) }
}

impl NameFiles {
    pub fn of(pid: u32) -> Option<Self> {
        let age = Duration::try_from_secs_f64(process::age_seconds(pid)? + CLOCK_SLACK_SECONDS).ok()?;
        Some(Self {
            folder: File::open(format!("/proc/{pid}/root/tmp/.")).ok()?,
            map_name: format!("perf-{}.map", process::own_pid(pid).unwrap_or(pid)),
            started: SystemTime::now() - age,
            jitdump: None,
        })
    }

    pub fn note_jitdump(&mut self, pid: u32, path: &str) {
        self.jitdump = self.jitdump.take().or_else(|| open_regular(format!("/proc/{pid}/root{path}").as_ref()));
    }

    pub fn map(&self) -> Option<File> {
        let map = open_regular(format!("/proc/self/fd/{}/{}", self.folder.as_raw_fd(), self.map_name).as_ref())?;
        (map.metadata().ok()?.modified().ok()? >= self.started).then_some(map)
    }

    /// The names of those addresses that have one.
    pub fn names(&self, addresses: impl Iterator<Item = u64>) -> BTreeMap<u64, Symbol> {
        let mut names = BTreeMap::from_iter(addresses.map(|address| (address, None)));
        let mut note = |code, text: &str| names.range_mut(code).for_each(|(_, name)| *name = Some(symbol(text)));
        self.jitdump.iter().for_each(|dump| _ = read_jitdump(BufReader::new(dump.take(MOST_BYTES)), &mut note));
        self.map().into_iter().for_each(|map| read_map(BufReader::new(map.take(MOST_BYTES)), &mut note));
        names.into_iter().filter_map(|(address, name)| Some((address, name?))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_runtimes_line_gives_a_name_and_no_folder() {
        let map = "7f10 b py::Grid.step:/home/a b/heat.py\n\nno entry\n1a00 40 JS:*triad /home/a b/sum.js:2:15\r\n\
            1b00 8 JS:~ node:internal/fs:7:1\n0x00002000 0x00000100 void Sum.triad(double[], int)";
        let mut found = Vec::new();
        read_map(map.as_bytes(), &mut |code, text| {
            let Symbol { name, file, line, .. } = symbol(text);
            found.push(format!("{code:x?} {name} {file:?} {line:?}"));
        });
        let wanted = [
            "7f10..7f1b Grid.step Some(\"heat.py\") None",
            "1a00..1a40 triad Some(\"sum.js\") Some(2)",
            "1b00..1b08 (anonymous) Some(\"fs\") Some(7)",
            "2000..2100 void Sum.triad(double[], int) None None",
        ];
        assert_eq!(found, wanted);
        let others = [
            ("TRACE_3::/home/a b/x.lua:12", "TRACE_3::x.lua:12"),
            ("step@lib/grid.rb:4", "step@grid.rb:4"),
            ("RegExp.> src: 'secret'", "RegExp"),
            ("void Sum$$Lambda/0x00007f3a40001234.run()", "void Sum$$Lambda.run()"),
            ("JS:*grid10x2 file:///home/a b/x.mjs:1:1", "grid10x2"),
        ];
        others.iter().for_each(|(text, wanted)| assert_eq!(symbol(text).name, *wanted));
    }

    #[test]
    fn a_jitdump_is_read_up_to_wherever_it_is_cut() {
        let words = |words: &[u32]| bytemuck::cast_slice::<_, u8>(words).to_vec();
        let load =
            [words(&[0, 62]), bytemuck::cast_slice(&[0, 0, 0, 0x500, 2, 0u64]).to_vec(), b"dot\0\x90\xc3".to_vec()];
        let dump = [words(&[JITDUMP_MAGIC, 1, 16, 0]), words(&[2, 12, 0]), load.concat()].concat();
        let read = |length: usize| {
            let mut found = Vec::new();
            read_jitdump(&dump[..length], &mut |code, name| found.push((code, name.to_string())));
            found
        };
        assert_eq!(read(dump.len()), [(0x500..0x502, "dot".into())]);
        assert!((0..dump.len() - 6).all(|length| read(length).is_empty()));
    }
}
