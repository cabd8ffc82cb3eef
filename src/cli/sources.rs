//! Finds the source files of a check's loops. A record has their names, but no folders.

use super::console;
use crate::record::Record;
use crate::report::{Sources, notes};
use crate::text;
use anyhow::{Result, ensure};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const MOST_ENTRIES: usize = 200_000;
const MOST_BYTES: u64 = 16 << 20;

pub fn find(folder: &Path, records: &[Record]) -> Result<Sources> {
    ensure!(
        folder.is_dir(),
        "--source needs the folder of the program's source files, and {} is none",
        folder.display()
    );
    let loops = records.iter().flat_map(|it| &it.check).flat_map(|it| &it.functions).flat_map(|it| &it.loops);
    let mut paths =
        BTreeMap::<String, Vec<PathBuf>>::from_iter(loops.filter_map(|it| Some((it.file.clone()?, Vec::new()))));
    for (count, entry) in walkdir::WalkDir::new(folder).into_iter().flatten().enumerate() {
        ensure!(
            count < MOST_ENTRIES,
            "{} holds over {MOST_ENTRIES} files; give --source a folder further in",
            folder.display()
        );
        if let Some(alike) =
            paths.get_mut(&*entry.file_name().to_string_lossy()).filter(|_| entry.file_type().is_file())
        {
            alike.push(entry.into_path());
        }
    }
    let mut sources = Sources::default();
    for (name, alike) in paths {
        let mut texts: Vec<String> = alike.iter().map(|path| text::read(path, MOST_BYTES)).collect::<Result<_>>()?;
        texts.dedup();
        if texts.len() > 1 {
            console::warn(&notes::sources_differ(&name));
        } else {
            sources.0.extend(texts.pop().map(|text| (name, text)));
        }
    }
    if sources.0.is_empty() {
        console::warn(notes::NO_SOURCES);
    }
    Ok(sources)
}
