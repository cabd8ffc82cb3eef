//! The file of `check --save-samples`: gzipped lines of JSON, a header and then each turn of the profiler.

use super::{Check, Pattern, Record, Symbol, Usage};
use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use memsat_profiler::analysis::Reducer;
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
    /// That of the record which the samples belong to.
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

/// A sample may be several turns joined. Which of its threads could not be chosen is known only to the record.
fn usage_of_sample(saved: &[Usage], turns: &[(f64, Vec<Usage>)]) -> Vec<Usage> {
    let sampled: f64 = saved.iter().filter(|it| it.pattern != Pattern::Unsampled).map(|it| it.share).sum();
    let parts = turns.iter().flat_map(|(cpu_seconds, usage)| usage.iter().map(move |it| (*cpu_seconds, it)));
    let all: f64 = parts.clone().map(|(cpu_seconds, it)| cpu_seconds * it.share).sum();
    let unsampled = saved.iter().filter(|it| it.pattern == Pattern::Unsampled).map(|it| (1.0, it));
    Usage::blend(parts.map(|(cpu_seconds, it)| (sampled * cpu_seconds / all, it)).chain(unsampled))
}

fn replay_into(check: &mut Check, hardware: Hardware, reader: &mut impl BufRead) -> Result<()> {
    let mut reducer = Reducer::new(hardware);
    let mut functions = Vec::new();
    let mut turns = vec![Vec::new(); check.samples.len()];
    let mut last_end = 0.0;
    while let Some(turn) = next_line::<Turn>(reader)? {
        let usage = Usage::of_shares(&reducer.take(&turn));
        let cpu_seconds = turn.batches.iter().map(|batch| batch.weight * batch.cpu_seconds).sum();
        let middle = turn.run_seconds.midpoint(last_end);
        let sample = check.samples.partition_point(|it| it.start_seconds + it.seconds < middle);
        // A turn that took no time of the run was a pause.
        if let Some(of_sample) = turns.get_mut(sample).filter(|_| turn.run_seconds > last_end) {
            of_sample.push((cpu_seconds, usage));
        }
        last_end = turn.run_seconds;
        functions.extend(turn.functions);
    }
    for (sample, turns) in check.samples.iter_mut().zip(turns) {
        sample.usage = usage_of_sample(&sample.usage, &turns);
    }
    let saved = check.sampling.as_ref().map(|sampling| sampling.symbols.clone()).unwrap_or_default();
    let with_line = |number: &usize| {
        let function: Symbol = functions.get(*number).cloned().unwrap_or_default();
        saved.iter().find(|it| it.name == function.name && it.library == function.library).cloned().unwrap_or(function)
    };
    check.set_profile(&reducer, |numbers| numbers.iter().map(with_line).collect());
    Ok(())
}

/// Analyses the samples in a record's folder afresh, if it has any that belong to this record.
pub fn replay(record: &mut Record, folder: &Path) -> Result<()> {
    let path = folder.join(FILE_NAME);
    let Some(check) = record.check.as_mut().filter(|_| path.is_file()) else { return Ok(()) };
    let mut read = || {
        let mut reader = BufReader::new(GzDecoder::new(File::open(&path)?));
        let header: Header = next_line(&mut reader)?.context("it is empty")?;
        ensure!(header.format == FORMAT, "it has format {}, and this memsat reads {FORMAT}", header.format);
        if header.created == record.created { replay_into(check, header.hardware, &mut reader) } else { Ok(()) }
    };
    read().with_context(|| format!("cannot replay {}; name the record.json beside it to do without", path.display()))
}
