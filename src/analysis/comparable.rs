//! Which parts of some records can be set against each other.
//!
//! A check holds a copy of the reference that judged it. That copy says nothing of the application, and often
//! nothing of the node on that day.

use crate::record::{Record, ReferenceSource};

fn have_one_reference(a: &Record, b: &Record) -> bool {
    let samples = |record: &Record| record.stream.iter().find_map(|it| Some(it.timings().next()?.seconds.clone()));
    samples(a).is_some() && samples(a) == samples(b)
}

/// Whether a record is a check that was given its reference, or shares it with one of the others.
pub fn has_borrowed_reference<'a>(record: &Record, mut others: impl Iterator<Item = &'a Record>) -> bool {
    let Some(origin) = record.check.as_ref().and_then(|check| check.reference.as_ref()) else { return false };
    matches!(origin.from, ReferenceSource::File(_)) || others.any(|other| have_one_reference(other, record))
}

pub fn drop_borrowed_references(records: &mut [Record], baseline: Option<&Record>) {
    let is_borrowed = |(index, record): (usize, &Record)| {
        let others = records.iter().enumerate().filter(|&(other, _)| other != index).map(|(_, other)| other);
        has_borrowed_reference(record, others.chain(baseline))
    };
    let borrowed = Vec::from_iter(records.iter().enumerate().map(is_borrowed));
    for (record, _) in records.iter_mut().zip(borrowed).filter(|(_, is_borrowed)| *is_borrowed) {
        record.stream.clear();
        record.sweeps.clear();
    }
}
