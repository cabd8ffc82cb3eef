//! The folder that stands for `/`: the live system, or a snapshot of another.

use crate::record::CpuSet;
use anyhow::{Result, ensure};
use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

/// `proc/cpuinfo` of 8,192 CPUs takes about 16 MiB. A larger file counts as absent.
const FILE_LIMIT: u64 = 32 << 20;

/// File contents by path under the root.
pub type Files = BTreeMap<PathBuf, String>;

#[derive(Clone)]
pub struct Root {
    dir: PathBuf,
    /// Kept while a snapshot is being made.
    seen: Option<Arc<Mutex<Files>>>,
}

fn field<T: std::str::FromStr>(text: &str, key: &str) -> Option<T> {
    text.lines().find_map(|line| line.split_whitespace().skip_while(|&word| word != key).nth(1)?.parse().ok())
}

/// In bytes, a field that the text gives in KiB.
pub fn kib_field(text: &str, key: &str) -> Option<u64> {
    field::<u64>(text, key).map(|kib| kib.saturating_mul(1024))
}

impl Root {
    pub fn live() -> Self {
        Self { dir: "/".into(), seen: None }
    }

    /// The snapshot in `dir`, or the live system.
    pub fn new(dir: Option<&Path>) -> Result<Self> {
        let Some(dir) = dir else { return Ok(Self::live()) };
        ensure!(
            dir.join("sys").is_dir(),
            "{} has no sys folder; give the top folder of an unpacked snapshot",
            dir.display()
        );
        Ok(Self { dir: dir.into(), seen: None })
    }

    pub fn is_live(&self) -> bool {
        self.dir == Path::new("/")
    }

    /// Every file that `reader` reads, so that a snapshot can never fall behind the code.
    pub fn files_read_by(&self, reader: impl FnOnce(&Root)) -> Files {
        let seen = Arc::default();
        reader(&Self { dir: self.dir.clone(), seen: Some(Arc::clone(&seen)) });
        seen.lock().map(|files| files.clone()).unwrap_or_default()
    }

    /// A file's content without surrounding white space or NUL bytes.
    pub fn text(&self, path: impl AsRef<Path>) -> Option<String> {
        let full = self.dir.join(&path);
        // A pipe or device in a snapshot would block or never end.
        full.metadata().ok().filter(|file| file.is_file())?;
        let mut bytes = Vec::new();
        std::fs::File::open(full)
            .ok()?
            .take(FILE_LIMIT)
            .read_to_end(&mut bytes)
            .ok()
            .filter(|&len| len < FILE_LIMIT as usize)?;
        let text = String::from_utf8_lossy(&bytes).replace('\0', "").trim().to_string();
        if let Some(mut seen) = self.seen.as_ref().and_then(|seen| seen.lock().ok()) {
            seen.insert(path.as_ref().into(), text.clone());
        }
        Some(text)
    }

    pub fn value<T: std::str::FromStr>(&self, path: impl AsRef<Path>) -> Option<T> {
        self.text(path)?.parse().ok()
    }

    /// The first word after `key` on its line, as in `meminfo` and `cpu.stat`.
    pub fn field<T: std::str::FromStr>(&self, path: impl AsRef<Path>, key: &str) -> Option<T> {
        field(&self.text(path)?, key)
    }

    /// In bytes, a field that the file gives in KiB.
    pub fn kib(&self, path: impl AsRef<Path>, key: &str) -> Option<u64> {
        kib_field(&self.text(path)?, key)
    }

    /// The CPUs in a list file, or in the hex mask that older kernels have instead.
    pub fn cpus(&self, list: String, mask: String) -> Option<CpuSet> {
        self.value(list).or_else(|| CpuSet::from_hex_mask(&self.text(mask)?))
    }

    /// The names in a folder, with numbers in their order: `imc_2` before `imc_10`.
    pub fn names(&self, dir: impl AsRef<Path>) -> Vec<String> {
        let entries = std::fs::read_dir(self.dir.join(dir)).into_iter().flatten().flatten();
        let mut names: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names
            .sort_by_cached_key(|name| (name.trim_end_matches(char::is_numeric).to_string(), name.len(), name.clone()));
        names
    }

    /// The numbers N of the entries `prefixN` in a folder.
    pub fn numbered(&self, dir: impl AsRef<Path>, prefix: &str) -> Vec<u32> {
        self.names(dir).iter().filter_map(|name| name.strip_prefix(prefix)?.parse().ok()).collect()
    }
}
