//! Reading users' files as text, and the few ways of writing numbers that every part shares.

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use std::hash::Hasher;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

/// Reads a file, or stdin for `-`, of at most `limit` bytes once it is unpacked.
pub fn read(path: &Path, limit: u64) -> Result<String> {
    /// Room is made piece by piece, since doubling it would take twice the limit.
    const PIECE: usize = 1 << 20;
    let name = path.display();
    let unreadable = || format!("cannot read {name}");
    let too_large = || format!("{name} is over the limit of {}; cut it down to the part that matters", size(limit));
    let mut source: Box<dyn BufRead> = if path == Path::new("-") {
        Box::new(std::io::stdin().lock())
    } else {
        let file = std::fs::File::open(path).with_context(|| format!("cannot open {name}"))?;
        ensure!(file.metadata()?.len() <= limit, too_large());
        Box::new(BufReader::new(file))
    };
    let is_gzip = source.fill_buf().with_context(unreadable)?.starts_with(&[0x1f, 0x8b]);
    let source: Box<dyn Read> = if is_gzip { Box::new(flate2::bufread::MultiGzDecoder::new(source)) } else { source };
    let mut decoder =
        DecodeReaderBytesBuilder::new().encoding(Some(encoding_rs::UTF_8)).bom_override(true).build(source);
    let mut bytes = Vec::new();
    loop {
        bytes.reserve_exact(PIECE);
        let length = decoder.by_ref().take(PIECE as u64).read_to_end(&mut bytes).with_context(unreadable)?;
        ensure!(bytes.len() as u64 <= limit, too_large());
        if length < PIECE {
            break;
        }
    }
    ensure!(
        !bytes.iter().take(512).any(|&byte| byte == 0),
        "{name} is a binary file; give the text that its program prints or exports"
    );
    bytes.shrink_to_fit();
    String::from_utf8(bytes).with_context(unreadable)
}

/// Bytes in binary units, as caches and memory are sized.
pub fn size(bytes: u64) -> String {
    bytesize::ByteSize(bytes).display().iec().to_string().replace(".0 ", " ")
}

/// Bytes in decimal units, as traffic is counted.
pub fn volume(bytes: f64) -> String {
    bytesize::ByteSize(bytes.round() as u64).display().si().to_string()
}

/// Three significant digits or the whole number, with thousands separated.
pub fn number(value: f64) -> String {
    let decimals = if value == 0.0 { 0.0 } else { (2.0 - value.abs().log10().floor()).clamp(0.0, 6.0) };
    let mut text = format!("{value:.*}", decimals as usize);
    let digits = text.find('.').unwrap_or(text.len());
    for at in (1 + usize::from(value < 0.0)..digits).rev().filter(|at| (digits - at).is_multiple_of(3)) {
        text.insert(at, ',');
    }
    text
}

pub fn gbs(rate: f64) -> String {
    format!("{} GB/s", number(rate))
}

pub fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

/// "1 core", "2 cores".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A name that can neither start a line nor send commands to a terminal.
pub fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// The first few items, and how many more there are.
pub fn some_of<T: ToString>(items: &[T]) -> String {
    const SHOWN: usize = 12;
    let shown = items.iter().take(SHOWN).map(T::to_string).collect::<Vec<_>>().join(", ");
    if items.len() > SHOWN { format!("{shown} and {} more", items.len() - SHOWN) } else { shown }
}

/// The same in every run and release, unlike the standard library's.
pub fn stable_hash(bytes: &[u8]) -> String {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(bytes);
    format!("{:016x}", hasher.finish())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_three_digits_and_separate_thousands() {
        let written = [0.0, 0.01234, 9.876, 45.67, 2484.7, -1234567.0, -123.0].map(number);
        assert_eq!(written, ["0", "0.0123", "9.88", "45.7", "2,485", "-1,234,567", "-123"]);
    }

    #[test]
    fn an_endless_file_is_refused() {
        assert!(read(Path::new("/dev/zero"), 1 << 20).unwrap_err().to_string().contains("over the limit of 1 MiB"));
    }
}
