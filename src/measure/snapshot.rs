//! The parts of sysfs and procfs that `--root` needs, as one archive.

use crate::counters::{pmu::Pmu, resctrl};
use crate::machine::{self, Root, dimms};
use anyhow::Result;
use flate2::{Compression, write::GzEncoder};

/// A `.tar.gz` with `sys/`, `proc/` and `run/` at its top.
pub fn archive(root: &Root) -> Result<Vec<u8>> {
    let mut files = root.files_read_by(|root| {
        machine::read(root).iter().for_each(|machine| drop(resctrl::monitors(root, &machine.topology)));
        Pmu::all(root).iter().for_each(Pmu::read_all_files);
    });
    // The other lines would give away server, user and process names, and serial numbers.
    let mut keep_lines = |file: &str, is_wanted: fn(&str) -> bool| {
        if let Some(text) = files.get_mut(std::path::Path::new(file)) {
            *text = text.lines().filter(|line| is_wanted(line)).collect::<Vec<_>>().join("\n");
        }
    };
    keep_lines("proc/mounts", |line| [" cgroup ", " cgroup2 ", " cpuset "].iter().any(|kind| line.contains(kind)));
    keep_lines("proc/self/status", |line| line.contains("Cpus_allowed_list"));
    keep_lines(dimms::UDEV_FILE, dimms::is_needed);
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    for (path, text) in files {
        let (mut header, text) = (tar::Header::new_gnu(), text + "\n");
        header.set_size(text.len() as u64);
        header.set_mode(0o644);
        header.set_mtime(1);
        archive.append_data(&mut header, path, text.as_bytes())?;
    }
    Ok(archive.into_inner()?.finish()?)
}
