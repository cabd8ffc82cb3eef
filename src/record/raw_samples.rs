//! The file of `check --save-samples`: gzipped lines of JSON, a header and then each turn of the profiler.

use super::Record;
use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use memsat_profiler::samples::{Hardware, Turn};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::Path;

pub const FILE_NAME: &str = "samples.jsonl.gz";
const FORMAT: u32 = 1;
/// A turn takes some tens of kilobytes.
const LONGEST_LINE: u64 = 16 << 20;

#[derive(serde::Serialize, serde::Deserialize)]
struct Header {
    format: u32,
    created: String,
    hardware: Hardware,
}

/// After any failure it leaves the file empty.
pub struct Writer(GzEncoder<File>);

impl Writer {
    pub fn start(file: &File, record: &Record, hardware: &Hardware) -> Option<Self> {
        let mut file = file.try_clone().ok()?;
        file.set_len(0).and_then(|()| file.rewind()).ok()?;
        let header = Header { format: FORMAT, created: record.created.clone(), hardware: hardware.clone() };
        Self(GzEncoder::new(file, Compression::fast())).add(&header)
    }

    fn unless_failed(self, written: io::Result<()>) -> Option<Self> {
        if written.is_ok() {
            return Some(self);
        }
        let file = self.0.get_ref().try_clone();
        drop(self);
        let _ = file.and_then(|file| file.set_len(0));
        None
    }

    pub fn add(mut self, line: &impl serde::Serialize) -> Option<Self> {
        let text = serde_json::to_string(line).map_err(io::Error::other);
        let written = text.and_then(|text| self.0.write_all((text + "\n").as_bytes()));
        self.unless_failed(written)
    }

    pub fn finish(mut self) {
        let written = self.0.try_finish();
        self.unless_failed(written);
    }
}

fn next_line<T: serde::de::DeserializeOwned>(reader: &mut impl BufRead) -> Result<Option<T>> {
    let mut line = String::new();
    reader.take(LONGEST_LINE).read_line(&mut line)?;
    Ok(if line.is_empty() { None } else { Some(serde_json::from_str(&line)?) })
}

pub struct Reader {
    /// That of the record which the samples belong to.
    pub created: String,
    pub hardware: Hardware,
    lines: BufReader<GzDecoder<File>>,
}

impl Reader {
    pub fn open(path: &Path) -> Result<Self> {
        let mut lines = BufReader::new(GzDecoder::new(File::open(path)?));
        let Header { format, created, hardware } = next_line(&mut lines)?.context("it is empty")?;
        ensure!(format == FORMAT, "it has format {format}, and this memsat reads {FORMAT}");
        Ok(Self { created, hardware, lines })
    }

    pub fn next_turn(&mut self) -> Result<Option<Turn>> {
        next_line(&mut self.lines)
    }
}
