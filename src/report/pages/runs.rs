//! Two checks, side by side.

use crate::record::{Check, Record};
use crate::report::Document;
use crate::report::document::{MISSING, Table};
use crate::report::figures::Inputs;
use crate::report::sentences::estimate::{rough, title_of};
use crate::report::wording;
use crate::text::number;

fn row(name: &str, check: &Check) -> Vec<String> {
    let estimate = check.estimate.as_ref();
    vec![
        name.into(),
        wording::subject(check),
        number(check.seconds),
        estimate.and_then(|it| it.loaded_gbs).map_or(MISSING.into(), rough),
        estimate.map_or(MISSING, |it| title_of(check.bound, it)).into(),
        wording::verdict(check.verdict),
    ]
}

pub fn comparison(records: &[Record], speedup: Option<f64>) -> Document {
    let mut document = Document::new("Runs compared");
    let inputs = Inputs::of(records);
    let names = Vec::from_iter(inputs.records.iter().map(|(name, _)| name.as_str()));
    let names = if records[0].machine.host == records[1].machine.host { vec!["before", "after"] } else { names };
    document.answer(match speedup {
        Some(speedup) => format!("The second run was {}× as fast as the first, timed once each.", number(speedup)),
        None => {
            "There is no speedup to give, since not both commands were watched from start to end and ended well.".into()
        }
    });
    let rows = names.iter().zip(records).filter_map(|(name, record)| Some(row(name, record.check.as_ref()?)));
    document.table(Table::new(&["Run", "Command", "Seconds", "Loaded GB/s, estimated", "Bound", "Verdict"], rows));
    document
}
