//! The folder that a record and its figures go to.

use super::console;
use super::output::Force;
use crate::archive::host_folder;
use crate::machine::launcher::Launcher;
use crate::record::{Record, raw_samples, store};
use crate::report::writers::html;
use crate::report::{Document, notes, pages};
use crate::saving;
use anyhow::{Context, Result, ensure};
use rustix::fs::{FlockOperation, flock};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

const ASIDE: &str = "record-incomplete.json";

#[derive(clap::Args)]
pub struct OutArgs {
    /// Save record.json, the figures and report.html here (under MPI or Slurm, in DIR/HOST)
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Replace an existing record, and a page or figure that was edited or that memsat did not write
    #[arg(long)]
    force: bool,
}

/// A folder that has been found writable, and that no other memsat is writing to.
pub struct OutDir {
    path: PathBuf,
    force: Force,
    /// When it was claimed.
    had_record: bool,
    _lock: std::fs::File,
}

impl OutArgs {
    pub fn claim(&self, host: &str, launcher: Option<&Launcher>) -> Result<Option<OutDir>> {
        let for_host = |dir: &PathBuf| if launcher.is_some() { dir.join(host_folder(host)) } else { dir.clone() };
        self.out.as_ref().map(|dir| OutDir::claim(for_host(dir), self.force)).transpose()
    }
}

impl OutDir {
    fn claim(path: PathBuf, force: bool) -> Result<Self> {
        let unwritable = || format!("cannot write to {}; choose another --out", path.display());
        std::fs::create_dir_all(&path).with_context(unwritable)?;
        let lock = std::fs::File::open(&path).with_context(unwritable)?;
        // Some cluster file systems have no locks, which must not stop the run.
        let taken = flock(&lock, FlockOperation::NonBlockingLockExclusive) == Err(rustix::io::Errno::WOULDBLOCK);
        ensure!(!taken, "another memsat is writing to {}; choose another --out", path.display());
        let record = path.join(store::FILE_NAME);
        let had_record = record.exists();
        ensure!(force || !had_record, "{} exists; replace it with --force, or choose another --out", record.display());
        saving::remove_unfinished(&path);
        tempfile::tempfile_in(&path)
            .and_then(|mut probe| std::io::Write::write_all(&mut probe, &[0; 65_536]))
            .with_context(unwritable)?;
        Ok(Self { path, force: Force { force }, had_record, _lock: lock })
    }

    /// A new folder here, named for the host and the time.
    pub fn fresh(record: &Record) -> Result<Self> {
        let stem = format!(
            "memsat-{}-{}",
            host_folder(&record.machine.host),
            record.created.replace(['-', ':', 'Z'], "").replace('T', "-")
        );
        let names =
            (1..100).map(|number| PathBuf::from(if number == 1 { stem.clone() } else { format!("{stem}-{number}") }));
        Self::claim(
            names
                .into_iter()
                .find(|name| std::fs::create_dir(name).is_ok())
                .context("the current folder is not writable")?,
            false,
        )
    }

    /// A run that was cut short never replaces a record.
    fn file_for(&self, record: &Record) -> PathBuf {
        self.path.join(if !record.complete && self.had_record { ASIDE } else { store::FILE_NAME })
    }

    /// Saves the record of a run that goes on. The last save tells of any failure.
    pub fn keep(&self, record: &Record) {
        let _ = store::save(record, &self.file_for(record));
    }

    /// Only its owner can read it.
    pub fn start_samples(&self) -> Result<NamedTempFile> {
        saving::start_private(&self.path)
    }

    /// They go with their record, so those of a run that was cut short replace none either.
    pub fn save_samples(&self, record: &Record, samples: NamedTempFile) -> Result<()> {
        let file = self.path.join(raw_samples::FILE_NAME);
        if samples.as_file().metadata()?.len() == 0 || self.file_for(record) == self.path.join(ASIDE) {
            console::warn(notes::NO_SAMPLES_SAVED);
            return Ok(());
        }
        samples.persist(&file).map(drop).with_context(|| format!("cannot write {}", file.display()))
    }

    pub fn save(&self, record: &Record, quietly: bool) -> Result<()> {
        let (file, aside) = (self.file_for(record), self.path.join(ASIDE));
        store::save(record, &file)?;
        if file == aside {
            console::note(&notes::saved_aside(&aside));
            return Ok(());
        }
        if self.had_record && store::load(&aside).is_ok_and(|kept| kept.created == record.created) {
            let _ = std::fs::remove_file(aside);
        }
        // An earlier run's samples are of no use without its record, and hold its registers.
        let samples = self.path.join(raw_samples::FILE_NAME);
        if self.had_record && raw_samples::Reader::open(&samples).is_ok_and(|earlier| earlier.created != record.created)
        {
            let _ = std::fs::remove_file(samples);
        }
        let names = save_page(&pages::record_in_full(record), &self.path, self.force)?;
        if !quietly {
            console::note(&notes::saved(&self.path, &[vec![store::FILE_NAME.into()], names].concat()));
        }
        Ok(())
    }
}

/// Writes `report.html` and each figure, unless a user's own file has that name. Returns the names written.
pub fn save_page(document: &Document, dir: &Path, force: Force) -> Result<Vec<String>> {
    std::fs::create_dir_all(dir).with_context(|| format!("cannot create {}", dir.display()))?;
    let figures = document.figures().map(|(name, figure)| (format!("{name}.svg"), figure.svg()));
    let mut written = Vec::new();
    for (name, content) in [("report.html".into(), html::write(document)?)].into_iter().chain(figures) {
        let file = dir.join(&name);
        if force.permits_content(&file, content.as_bytes()).is_ok() {
            force.write(&file, content.as_bytes())?;
            written.push(name);
        } else {
            console::warn(&notes::left_alone(&file));
        }
    }
    Ok(written)
}
