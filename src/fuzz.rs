//! Seeded mutation tests of every reader: whatever the input, an answer or an error, and never a panic.
//!
//! `PROPTEST_CASES` sets how long they run.

use crate::analysis::{derive, fleet, job, knee, petsc};
use crate::machine::{self, cpu_expression};
use crate::record::{CpuSet, Record, store};
use crate::report::writers::{classic, csv, html, markdown, metrics, terminal};
use crate::report::{figures, pages};
use crate::testing::{Node, seeded};
use crate::{archive, counters, import};
use clap::ValueEnum;
use fastrand::Rng;
use proptest::prelude::*;
use serde_json::Value;

const SPLINTERS: [&str; 24] = [
    "",
    " ",
    "\n",
    ",",
    ";",
    ":",
    "/",
    "-",
    "=",
    "|",
    "\"",
    ".",
    "0",
    "é",
    "\u{202f}",
    "e+",
    "1e308",
    "nan",
    "-1",
    "0x",
    "18446744073709551615",
    "4294967295",
    "65535",
    "100100",
];

/// A few cuts, copies and insertions.
fn mutated(text: &str, rng: &mut Rng) -> String {
    let mut letters: Vec<char> = text.chars().collect();
    for _ in 0..rng.usize(1..6) {
        let from = rng.usize(..=letters.len());
        let to = letters.len().min(from + rng.usize(..12));
        let new: Vec<char> = if rng.u8(..4) == 0 {
            letters[from..to].repeat(2)
        } else {
            SPLINTERS[rng.usize(..SPLINTERS.len())].chars().collect()
        };
        letters.splice(from..if rng.bool() { from } else { to }, new);
    }
    letters.into_iter().collect()
}

/// Damages one value, keeping its type so that the record still loads.
fn damage(value: &mut Value, rng: &mut Rng) {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            let key = fields.keys().nth(rng.usize(..fields.len())).unwrap().clone();
            if rng.u8(..10) == 0 { drop(fields.remove(&key)) } else { damage(&mut fields[&key], rng) }
        }
        Value::Array(items) if !items.is_empty() => match rng.usize(..items.len()) {
            index if rng.u8(..8) == 0 => items.truncate(index),
            index => damage(&mut items[index], rng),
        },
        Value::Number(number) if number.is_f64() => *value = [0.0, -1.0, 1e308, 1e-308][rng.usize(..4)].into(),
        Value::Number(_) => *value = [0, 1, 255, u64::from(u32::MAX), u64::MAX][rng.usize(..5)].into(),
        Value::String(text) if text.contains(' ') || text.len() < 3 => *text = mutated(text, rng),
        _ => {}
    }
}

fn render(mut record: Record) {
    derive(&mut record);
    let document = pages::record_in_full(&record);
    drop((
        terminal::write(&document),
        html::write(&document),
        markdown::write(&document, Some("")),
        classic::write(&record),
        metrics::influx(&metrics::of_record(&record, true), None),
    ));
    let records = [record.clone(), record];
    drop((
        csv::write(&records),
        pages::fleet::job(&job::merge(&records, &[]), &records, pages::Detail::Full, &Default::default()),
    ));
    drop((crate::report::writers::folded::write(&records), crate::report::writers::trace::write(&records)));
    pages::fleet::comparison(&fleet::compare(&[&records[0], &records[1], &records[0]], records.first()), &records, &[]);
    figures::Kind::value_variants()
        .iter()
        .for_each(|kind| drop(kind.draw(&figures::Inputs::of(&records)).map(|figure| figure.svg())));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn logs(seed: u64) {
        let (mut rng, tables) = (Rng::with_seed(seed), crate::analysis::peak::tests::samples());
        for text in import::tests::SAMPLES.into_iter().chain(tables.iter().map(String::as_str)) {
            if let Ok(mut log) = archive::log_from_text(mutated(text, &mut rng), "log".as_ref()) {
                petsc::explain(&mut log, petsc::Context::default());
                crate::analysis::imported::as_reference(&log, &Default::default()).iter_mut().for_each(derive);
                terminal::write(&pages::logs::logs(&[log], &[], &[]));
            }
        }
    }

    #[test]
    fn curves(seed: u64) {
        let mut rng = Rng::with_seed(seed);
        for text in import::table::tests::SPELLINGS {
            for curve in import::table::read(&mutated(text, &mut rng), &Default::default()).unwrap_or_default() {
                let knee = knee::of_curve(&curve);
                prop_assert!(knee.knee_cores.is_none_or(|cores| curve.points.contains_key(&cores)));
                terminal::write(&pages::curves::knee(&curve, &knee, &crate::analysis::doubts::find(&curve)));
            }
        }
    }

    #[test]
    fn sysfs_cpu_lists_and_events(seed: u64) {
        let (mut rng, tree) = (Rng::with_seed(seed), Node { sockets: 2, cores_per_group: 1, threads: 2, ..Node::default() }.tree());
        let pmu = [("type", "9"), ("cpumask", "0,1"), ("format/event", "config:0-7,32-35"), ("events/read", "event=0x1"), ("events/write", "event=2")];
        for (file, content) in pmu {
            tree.put(&format!("sys/bus/event_source/devices/uncore_imc_0/{file}"), content);
        }
        tree.put("proc/mounts", "none /cg cgroup2 rw 0 0").put("proc/self/cgroup", "0::/a").put("cg/a/cpu.max", "200000 100000");
        let files = tree.root().files_read_by(|root| drop(counters::select(root, &machine::read(root).unwrap(), &[])));
        for (path, text) in rng.choose_multiple(files, 4) {
            tree.put(path.to_str().unwrap(), mutated(&text, &mut rng));
        }
        if let Ok(machine) = machine::read(&tree.root()) {
            terminal::write(&pages::topology::page(&machine, &Default::default()));
            drop(crate::plan::Plan::new(&machine, machine::memory::room(&tree.root()), &Default::default()).map(|plan| plan.estimate()));
            drop(counters::select(&tree.root(), &machine, &[]));
            drop(counters::select(&tree.root(), &machine, &[mutated("uncore_imc/event=0x104,config1=3/:read:64", &mut rng)]));
            for list in ["0-1,3", "S0:0-1@M1", "E:N:2:1:2", "C:scatter"] {
                let cpus = cpu_expression::resolve(&mutated(list, &mut rng), &machine.topology).unwrap_or_default();
                prop_assert!(CpuSet::from_iter(cpus).is_within(&machine.topology.allowed));
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: seeded().cases / 16, ..seeded() })]

    #[test]
    fn records(seed: u64) {
        let mut rng = Rng::with_seed(seed);
        for text in [include_str!("../tests/fixtures/format-1.json"), include_str!("../tests/fixtures/format-1-check.json")] {
            let mut value: Value = serde_json::from_str(text).unwrap();
            (0..rng.usize(1..60)).for_each(|_| damage(&mut value, &mut rng));
            store::parse(&value.to_string(), "record".as_ref()).into_iter().for_each(render);
        }
    }
}
