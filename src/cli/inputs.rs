//! Records named on the command line.

use super::console;
use crate::archive::{self, is_job_folder};
use crate::record::{Record, store};
use anyhow::{Result, ensure};
use rayon::prelude::*;
use std::path::PathBuf;

#[derive(Default)]
pub struct Records {
    pub records: Vec<Record>,
    /// Hosts that have a folder but no readable record.
    pub silent: Vec<String>,
    /// The paths that were folders of hosts.
    pub job_folders: Vec<PathBuf>,
    /// For each record, which of those it lay in.
    pub job_folder_of: Vec<Option<PathBuf>>,
}

/// On several threads, unless a limit on processes forbids them.
fn load_all(places: &[PathBuf]) -> Vec<Result<Record>> {
    let load = |place: &PathBuf| archive::replayed(place);
    match rayon::ThreadPoolBuilder::new().build() {
        Ok(pool) => pool.install(|| places.par_iter().map(load).collect()),
        Err(_) => places.iter().map(load).collect(),
    }
}

/// Each path is a record, a folder with one, or a folder of hosts' folders.
pub fn records(paths: &[PathBuf]) -> Result<Records> {
    let mut all = Records::default();
    for path in paths {
        if !is_job_folder(path) {
            all.records.push(archive::replayed(path)?);
            all.job_folder_of.push(None);
            continue;
        }
        let is_host = |folder: &PathBuf| {
            folder.join(store::FILE_NAME).exists()
                || folder.read_dir().is_ok_and(|mut entries| entries.next().is_none())
        };
        let loose = std::fs::read_dir(path)?
            .flatten()
            .map(|entry| entry.path())
            .filter(|file| file.extension().is_some_and(|it| it == "json"));
        let mut places: Vec<PathBuf> = store::host_folders(path)?.into_iter().filter(is_host).chain(loose).collect();
        places.sort();
        let before = all.records.len();
        for (place, loaded) in places.iter().zip(load_all(&places)) {
            match loaded {
                Ok(record) => all.records.push(record),
                Err(error) => {
                    console::warn(&format!("{error:#}"));
                    all.silent
                        .extend(place.file_name().filter(|_| place.is_dir()).map(|name| name.to_string_lossy().into()));
                }
            }
        }
        ensure!(all.records.len() > before, "{} holds no record; `memsat run --out DIR` saves one", path.display());
        all.job_folder_of.resize(all.records.len(), Some(path.clone()));
        all.job_folders.push(path.clone());
    }
    Ok(all)
}
