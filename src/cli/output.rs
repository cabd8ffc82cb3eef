//! Files that a command writes, which never take the place of what a person wrote or edited.

use crate::archive::written;
use crate::record::store;
use crate::saving;
use anyhow::{Result, bail};
use std::io::Read;
use std::path::Path;

/// A larger file is not read, and so never counts as memsat's.
const MOST_BYTES: u64 = 256 << 20;
/// How each line of memsat's metrics for Prometheus begins.
const METRIC_LINES: [&str; 3] = ["memsat_", "# HELP memsat_", "# TYPE memsat_"];

#[derive(Clone, Copy, clap::Args)]
pub struct Force {
    /// Replace a file that is read-only, that was edited, or that memsat did not write
    #[arg(long)]
    pub force: bool,
}

fn holds_only_our_metrics(content: &[u8]) -> bool {
    let is_ours = |line: &str| line.is_empty() || METRIC_LINES.iter().any(|start| line.starts_with(start));
    String::from_utf8_lossy(content).lines().all(is_ours)
}

fn read(file: &Path) -> std::io::Result<Vec<u8>> {
    let mut content = Vec::new();
    std::fs::File::open(file)?.take(MOST_BYTES).read_to_end(&mut content)?;
    Ok(content)
}

impl Force {
    /// `is_expendable` accepts content that may go, though memsat has no checksum of it.
    fn check(self, file: &Path, is_expendable: impl Fn(&[u8]) -> bool) -> Result<()> {
        let Some(existing) = file.metadata().ok().filter(|_| !self.force && !saving::is_stream(file)) else {
            return Ok(());
        };
        let may_go = |content: Vec<u8>| content.is_empty() || is_expendable(&content) || written::contains(&content);
        let obstacle = if existing.permissions().readonly() {
            "is read-only"
        } else if store::load(file).is_ok() {
            "is a saved record"
        } else if existing.len() > MOST_BYTES || !read(file).is_ok_and(may_go) {
            "exists, and memsat did not write it, or it was changed since"
        } else {
            return Ok(());
        };
        bail!("{} {obstacle}; choose another name, or replace it with --force", file.display())
    }

    /// Whether `file` may get this content.
    pub fn permits_content(self, file: &Path, bytes: &[u8]) -> Result<()> {
        self.check(file, |content| content == bytes)
    }

    /// For metrics that memsat is asked to keep current, perhaps as a service that has no cache folder.
    pub fn permits_metrics(self, file: &Path) -> Result<()> {
        self.check(file, holds_only_our_metrics)
    }

    pub fn write(self, file: &Path, bytes: &[u8]) -> Result<()> {
        self.permits_content(file, bytes)?;
        saving::write_whole(file, bytes)?;
        written::add(bytes);
        Ok(())
    }
}
