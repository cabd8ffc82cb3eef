//! Results to stdout; progress, warnings and errors to stderr. Nothing here panics on a closed pipe.

use crate::launch::{asked_to_end, is_ignored};
use crate::measure::{Activity, Observer};
use crate::record::{Record, Warning, WarningKind};
use crate::report::writers::terminal;
use crate::report::{Document, notes};
use crate::text::one_line;
use anyhow::{Context, Result};
use clap::builder::styling::AnsiColor;
use indicatif::{ProgressBar, ProgressStyle};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use std::io::{ErrorKind, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

/// Returns false if the reader has gone, as `head` does, which is no error.
fn deliver(mut to: impl Write, text: &str) -> Result<bool> {
    match to.write_all(text.as_bytes()).and_then(|()| to.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        written => written.map(|()| true).context("cannot write the results"),
    }
}

pub fn print(text: &str) -> Result<bool> {
    deliver(std::io::stdout().lock(), text)
}

pub fn json(value: &impl serde::Serialize) -> Result<String> {
    Ok(serde_json::to_string_pretty(value)? + "\n")
}

/// Prints the value as JSON, or the document as text.
pub fn show(as_json: bool, value: &impl serde::Serialize, document: impl FnOnce() -> Document) -> Result<()> {
    if as_json { print(&json(value)?) } else { deliver(anstream::stdout().lock(), &terminal::write(&document())) }
        .map(drop)
}

/// For text that a writer has made.
pub fn to_stderr(text: &str) {
    // There is nowhere left to report a failure to.
    let _ = deliver(anstream::stderr().lock(), &format!("{}\n", text.trim_end()));
}

pub fn note(text: &str) {
    to_stderr(&one_line(text));
}

fn labelled(label: &str, colour: AnsiColor, text: &str) {
    let style = colour.on_default().bold();
    to_stderr(&format!("{style}{label}:{style:#} {}", one_line(text)));
}

pub fn warn(text: &str) {
    labelled("warning", AnsiColor::Yellow, text);
}

/// For options that were given where they can have no effect. `given` says for each whether it was.
pub fn warn_unused(given: &[(&str, bool)], use_is_for: &str) {
    given.iter().filter(|(_, is_given)| *is_given).for_each(|(option, _)| warn(&notes::unused(option, use_is_for)));
}

pub fn warnings(warnings: &[Warning]) {
    warnings.iter().for_each(|warning| warn(&warning.to_string()));
}

/// For records that a result rests on without showing their own warnings.
pub fn warn_of_models<'a>(records: impl IntoIterator<Item = &'a Record>) {
    records.into_iter().filter_map(|record| record.model.as_ref()).for_each(|name| warn(&notes::modelled(name)));
}

/// For a record that rates are set against, without a verdict that would tell of its flaws.
pub fn warn_of_reference(reference: &Record) {
    warn_of_models([reference]);
    let unfit = reference.warnings.iter().filter(|warning| warning.kind == WarningKind::UnfitReference);
    unfit.for_each(|warning| warn(&warning.to_string()));
}

pub fn error(error: &anyhow::Error) {
    labelled("error", AnsiColor::Red, &format!("{error:#}"));
}

/// A progress bar where stderr is a terminal, and the flag that Ctrl-C sets. A second Ctrl-C ends the process.
pub struct Progress {
    bar: ProgressBar,
    started: Instant,
    stop: Arc<AtomicBool>,
}

impl Progress {
    pub fn new() -> Result<Self> {
        let stop = Arc::default();
        for signal in [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&signal| !is_ignored(signal)) {
            if signal == SIGINT {
                signal_hook::flag::register_conditional_shutdown(signal, 1, Arc::clone(&stop))?;
            }
            signal_hook::flag::register(signal, Arc::clone(&stop))?;
        }
        let style = ProgressStyle::with_template("{bar:24} {wide_msg}")?;
        Ok(Self {
            bar: ProgressBar::new(1000).with_style(style).with_finish(indicatif::ProgressFinish::AndClear),
            started: Instant::now(),
            stop,
        })
    }
}

impl Observer for Progress {
    fn progress(&mut self, activity: Activity, seconds_left: f64) {
        let elapsed = self.started.elapsed().as_secs_f64();
        let done = if seconds_left > 0.0 { 1000.0 * elapsed / (elapsed + seconds_left) } else { 0.0 };
        self.bar.set_position(self.bar.position().max(done as u64));
        self.bar.set_message(notes::progress(activity, seconds_left));
    }

    fn interrupted(&self) -> bool {
        self.stop.load(Ordering::Relaxed) || asked_to_end()
    }
}
