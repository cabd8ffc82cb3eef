//! The text and the JSON that the commands give for fixed inputs. `UPDATE_SNAPSHOTS=1 cargo test` rewrites them.

use crate::common::*;
use serde_json::Value;

const CURVE: &str = "cores,GB/s\n1,11\n2,21\n3,30\n4,36\n6,39\n8,40\n12,40\n";
const STREAM_LOG: &str = "Array size = 900000 (elements)\nNumber of Threads counted = 2\nTriad: 24000.5 0.1 0.1 0.1\n";
const PETSC_LOG: &str = "\
VecAXPY 100 1.0 1.0e+00 2.0 2.00e+09 1.0 0.0e+00 0.0e+00 0.0e+00 9 9 0 0 0 9 9 0 0 0 1500
VecNorm 900 1.0 9.0e+00 6.0 1.00e+09 1.1 0.0e+00 0.0e+00 1.0e+03 3 1 0 0 9 3 1 0 0 9 100
Average time for MPI_Barrier(): 0.002
";

/// Each name with its command.
const COMMANDS: [(&str, &str); 7] = [
    ("node", "memsat report node.json"),
    ("check", "memsat report check.json"),
    ("job", "memsat report check.json check.json"),
    ("compare", "memsat compare node.json node.json --baseline node.json --tolerance 50%"),
    ("knee", "memsat knee curve.csv"),
    ("stream-log", "memsat explain stream.log"),
    ("petsc-log", "memsat explain petsc.log --ranks 2 --reference node.json"),
];

/// One line for each field. Of a list of objects the first stands for all; other tests cover every measured value.
fn flatten(path: &str, value: &Value, lines: &mut String) {
    match value {
        Value::Object(fields) => fields.iter().for_each(|(key, value)| flatten(&format!("{path}.{key}"), value, lines)),
        Value::Array(items) if items.first().is_some_and(|first| !first.is_string()) => {
            flatten(&format!("{path}[0]"), &items[0], lines)
        }
        Value::Number(number) if number.is_f64() => *lines += &format!("{path} = {:.5e}\n", number.as_f64().unwrap()),
        _ => *lines += &format!("{path} = {value}\n"),
    }
}

fn assert_snapshot(name: &str, found: &str) {
    let file = format!("{PROJECT}/tests/snapshots/{name}");
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        std::fs::write(&file, found).unwrap();
    }
    assert!(std::fs::read_to_string(&file).unwrap() == found, "{name} is now:\n{found}");
}

#[test]
fn text_and_json_are_as_pinned() {
    let sandbox = Sandbox::new();
    sandbox.write("curve.csv", CURVE);
    sandbox.write("stream.log", STREAM_LOG);
    sandbox.write("petsc.log", PETSC_LOG);
    sandbox.sh("cp $FIXTURE node.json; cp $PROJECT/tests/fixtures/format-1-check.json check.json").ok();
    for (name, command) in COMMANDS {
        assert_snapshot(&format!("{name}.txt"), &sandbox.sh(&format!("{command} 2>&1")).ok().out);
        let mut fields = String::new();
        flatten("", &sandbox.sh(&format!("{command} --json")).json(), &mut fields);
        assert_snapshot(&format!("{name}.fields"), &fields);
    }
}
