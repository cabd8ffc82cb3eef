//! The folder that a record and its figures go to.

use super::console;
use crate::archive::host_folder;
use crate::machine::launcher::Launcher;
use crate::record::{Record, store};
use crate::report::writers::html;
use crate::report::{Document, notes, pages};
use anyhow::{Context, Result, ensure};
use rustix::fs::{FlockOperation, flock};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct OutArgs {
    /// Save record.json, the figures and report.html here (under MPI or Slurm, in DIR/HOST)
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Replace an existing record
    #[arg(long)]
    force: bool,
}

/// A folder that has been found writable, and that no other memsat is writing to.
pub struct OutDir {
    path: PathBuf,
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
        ensure!(
            force || !record.exists(),
            "{} exists; replace it with --force, or choose another --out",
            record.display()
        );
        tempfile::tempfile_in(&path)
            .and_then(|mut probe| std::io::Write::write_all(&mut probe, &[0; 65_536]))
            .with_context(unwritable)?;
        Ok(Self { path, _lock: lock })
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
    pub fn save(&self, record: &Record, quietly: bool) -> Result<()> {
        let file = self.path.join(store::FILE_NAME);
        if !record.complete && file.exists() {
            let aside = self.path.join("record-incomplete.json");
            store::save(record, &aside)?;
            console::note(&notes::saved_aside(&aside));
            return Ok(());
        }
        store::save(record, &file)?;
        let names = save_page(&pages::record_in_full(record), &self.path)?;
        if !quietly {
            console::note(&notes::saved(&self.path, &[vec![store::FILE_NAME.into()], names].concat()));
        }
        Ok(())
    }
}

/// Writes `report.html` and each figure, and returns their names.
pub fn save_page(document: &Document, dir: &Path) -> Result<Vec<String>> {
    std::fs::create_dir_all(dir).with_context(|| format!("cannot create {}", dir.display()))?;
    let figures = document.figures().map(|(name, figure)| (format!("{name}.svg"), figure.svg()));
    let save =
        |(name, content): (String, String)| store::write_whole(&dir.join(&name), content.as_bytes()).map(|()| name);
    [("report.html".into(), html::write(document)?)].into_iter().chain(figures).map(save).collect()
}
