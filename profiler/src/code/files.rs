//! The files of code that samples have fallen in.

use super::frames::{Frame, Rule};
use super::image::Image;
use super::instruction::Reported;
use super::lines::{self, Line};
use super::mappings::Mappings;
use super::{arm, x86};
use crate::capture::RawSample;
use crate::samples::Owner;
use std::cell::RefCell;
use std::collections::HashMap;
use std::os::unix::fs::FileExt;
use std::time::SystemTime;

/// These bound the memory that a long run of ever new programs can take.
const MOST_FILES: usize = 128;
const MOST_FRAME_BYTES: usize = 20 << 20;
const MOST_INSTRUCTIONS: usize = 100_000;
/// Of code before and after an address, which is decoded.
const BYTES_BEFORE: u64 = 64;
const BYTES_AFTER: u64 = 16;
const MOST_RULES: usize = 50_000;
/// How far up the stack a name is looked for.
const CALLERS: usize = 8;
pub const GENERATED: &str = "[generated code]";

/// A file's number, and an address in it.
pub type Place = (usize, u64);

pub struct CodeFile {
    pub name: String,
    pub owner: Owner,
    /// `None` for code that is only in the process.
    pub image: Option<Image>,
    modified: Option<SystemTime>,
}

fn modified(image: &Image) -> Option<SystemTime> {
    image.with_symbols().metadata().ok()?.modified().ok()
}

impl CodeFile {
    pub fn unchanged_image(&self) -> Option<&Image> {
        self.image.as_ref().filter(|image| modified(image) == self.modified)
    }

    pub fn is_generated(&self) -> bool {
        self.image.is_none() && self.owner == Owner::Application
    }

    pub fn is_python(&self) -> bool {
        crate::names::is_python(&self.name)
    }
}

#[derive(Default)]
pub struct Files {
    pub all: Vec<CodeFile>,
    /// By inode and path, and when it was written.
    numbers: HashMap<(String, Option<SystemTime>), usize>,
    rules: RefCell<HashMap<Place, Option<Rule>>>,
    decoded: HashMap<Place, Reported>,
    /// Whether the frame tables have outgrown their memory, so that each use may read one again.
    pub are_frames_dear: bool,
}

fn code_in_process(pid: u32, address: u64, count: u64) -> Vec<u8> {
    let mut bytes = vec![0; count as usize];
    let read = std::fs::File::open(format!("/proc/{pid}/mem")).and_then(|memory| memory.read_at(&mut bytes, address));
    bytes.truncate(read.unwrap_or(0));
    bytes
}

impl Files {
    pub fn open(&mut self, pid: u32, inode: &str, path: &str) -> Option<usize> {
        let root = format!("/proc/{pid}/root");
        let on_disk = path.starts_with('/').then_some(path);
        let written = on_disk.and_then(|path| std::fs::metadata(format!("{root}{path}")).ok()?.modified().ok());
        let key = (format!("{inode} {path}"), written);
        if !self.numbers.contains_key(&key) && self.all.len() < MOST_FILES {
            let image = on_disk.and_then(|path| Image::open(&root, path));
            let modified = image.as_ref().and_then(modified);
            let name = path.rsplit('/').next().filter(|name| !name.is_empty()).unwrap_or(GENERATED);
            self.numbers.insert(key.clone(), self.all.len());
            self.all.push(CodeFile { name: name.into(), owner: Owner::of_library(name), image, modified });
        }
        self.numbers.get(&key).copied()
    }

    /// Drops what was decoded, if that has become too much. Generated code differs between processes and over time.
    pub fn tidy(&mut self) {
        if self.all.iter().any(|file| file.image.is_none()) {
            self.decoded.retain(|&(file, _), _| self.all[file].image.is_some());
        }
        if self.decoded.len() > MOST_INSTRUCTIONS {
            self.decoded.clear();
        }
        if self.all.iter().flat_map(|file| &file.image).map(Image::frame_bytes).sum::<usize>() > MOST_FRAME_BYTES {
            self.all.iter_mut().flat_map(|file| &mut file.image).for_each(Image::drop_frame_table);
            self.are_frames_dear = true;
        }
        if self.rules.get_mut().len() > MOST_RULES {
            self.rules.take();
        }
    }

    pub fn place(&self, mappings: &Mappings, address: u64) -> Option<Place> {
        let mapping = mappings.at(address)?;
        let Some(image) = &self.all[mapping.file].image else { return Some((mapping.file, address)) };
        Some((mapping.file, image.address_of(address - mapping.addresses.start + mapping.offset)?))
    }

    /// Of the function there, if it has a name.
    pub fn named_start(&self, (file, address): Place) -> Option<Place> {
        Some((file, self.all[file].image.as_ref()?.named_start(address)?))
    }

    pub fn rule(&self, place @ (file, address): Place) -> Option<Rule> {
        *self
            .rules
            .borrow_mut()
            .entry(place)
            .or_insert_with(|| self.all[file].image.as_ref()?.frame_table()?.rule(address))
    }

    /// The start of the function there, or 0 if the file does not tell.
    pub fn start(&self, place: Place) -> Place {
        self.named_start(place).unwrap_or_else(|| (place.0, self.rule(place).map_or(0, |rule| rule.function_start)))
    }

    /// The place itself, and then each call that led there, as far as the sample's stack reaches.
    pub fn call_chain(&self, mappings: &Mappings, place: Place, sample: &RawSample) -> impl Iterator<Item = Place> {
        let call_site = move |&(place, frame): &(Place, Frame)| {
            let (address, frame) = self.rule(place)?.caller(frame, sample)?;
            // A return address may be the first of the next function.
            Some((self.place(mappings, address.checked_sub(1)?)?, frame))
        };
        std::iter::successors(Some((place, Frame::innermost(sample))), call_site).map(|(site, _)| site)
    }

    /// The starts of the callers that have a name, from the nearest up.
    pub fn callers(&self, mappings: &Mappings, place: Place, sample: &RawSample) -> impl Iterator<Item = Place> {
        self.call_chain(mappings, place, sample).skip(1).take(CALLERS).filter_map(|site| self.named_start(site))
    }

    /// The source lines of those places that have one. The C library's would take long, and tell little.
    pub fn lines(&self, places: &[Place]) -> HashMap<Place, Line> {
        let mut found = HashMap::new();
        for (file, code) in self.all.iter().enumerate().filter(|(_, code)| code.owner != Owner::System) {
            let addresses = Vec::from_iter(places.iter().filter(|place| place.0 == file).map(|place| place.1));
            let image = code.unchanged_image().filter(|_| !addresses.is_empty());
            let lines = image.and_then(|image| lines::find(image.with_symbols(), &addresses)).unwrap_or_default();
            found.extend(addresses.into_iter().zip(lines).filter_map(|(address, line)| Some(((file, address), line?))));
        }
        found
    }

    /// `None` if the code cannot be read.
    pub fn decode(&mut self, pid: u32, place @ (file, address): Place) -> Option<Reported> {
        if let Some(&known) = self.decoded.get(&place) {
            return Some(known);
        }
        let code = |from, count| match &self.all[file].image {
            Some(image) => image.bytes(from, count),
            None => code_in_process(pid, from, count),
        };
        let after = Some(code(address, BYTES_AFTER)).filter(|bytes| !bytes.is_empty())?;
        // The page before may not be mapped.
        let read_before =
            |count: u64| Some(code(address.checked_sub(count)?, count)).filter(|it| it.len() as u64 == count);
        let before = read_before(BYTES_BEFORE).or_else(|| read_before(address % BYTES_BEFORE)).unwrap_or_default();
        let decode = if cfg!(target_arch = "x86_64") { x86::reported } else { arm::reported };
        Some(*self.decoded.entry(place).or_insert(decode(&before, &after)))
    }
}
