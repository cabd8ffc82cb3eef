//! The watcher's own thread. A watchpoint that has used up its hits is blind until it looks, so it does nothing else.

use super::{Captured, Update, Watcher};
use crate::capture::{Kernel, Regions};
use crate::samples::Hardware;
use std::io::{self, PipeWriter};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::JoinHandle;

pub struct WatcherThread {
    updates: Sender<Update>,
    captured: Receiver<Captured>,
    /// Dropping it ends the thread.
    stop: PipeWriter,
    thread: JoinHandle<()>,
}

fn run(mut kernel: Kernel, hardware: Hardware, updates: Receiver<Update>, captured: Sender<Captured>) {
    let mut watcher = Watcher::new(&kernel, hardware, fastrand::Rng::new());
    while !kernel.is_stopped() {
        updates.try_iter().for_each(|update| watcher.update(&mut kernel, update));
        watcher.step(&mut kernel);
        if kernel.is_stopped() {
            watcher.close(&mut kernel);
        }
        if !watcher.captured.is_empty() {
            let _ = captured.send(std::mem::take(&mut watcher.captured));
        }
    }
}

fn joined(parts: &Receiver<Captured>) -> Captured {
    let mut all = Captured::default();
    for part in parts.try_iter() {
        all.hits.extend(part.hits);
        all.windows.extend(part.windows);
        all.losses.include(&part.losses);
    }
    all
}

impl WatcherThread {
    pub fn start(hardware: Hardware, regions: Option<Box<dyn Regions>>, first: Update) -> io::Result<Self> {
        let (stop_reader, stop) = io::pipe()?;
        let (updates, update_receiver) = mpsc::channel();
        let (captured_sender, captured) = mpsc::channel();
        let _ = updates.send(first);
        let work = move || run(Kernel::new(regions, stop_reader), hardware, update_receiver, captured_sender);
        Ok(Self { updates, captured, stop, thread: std::thread::Builder::new().spawn(work)? })
    }

    pub fn update(&self, update: Update) {
        let _ = self.updates.send(update);
    }

    pub fn take(&self) -> Captured {
        joined(&self.captured)
    }

    /// Ends the open window too.
    pub fn finish(self) -> Captured {
        drop(self.stop);
        let _ = self.thread.join();
        joined(&self.captured)
    }
}
