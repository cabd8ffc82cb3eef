//! A table of signals, each of which must do the same with and without memsat.

use crate::common::*;

/// By their names in bash. memsat's two processes use the last two between themselves.
const TO_ANYONE: &str = "HUP INT QUIT ABRT KILL USR1 SEGV USR2 PIPE ALRM TERM CONT TSTP TTIN URG XCPU XFSZ WINCH RTMIN RTMAX RTMAX-1 RTMAX-2";
const TARGETS: [(&str, &str); 4] =
    [("process", TO_ANYONE), ("group", TO_ANYONE), ("group", "STOP"), ("terminal", "INT QUIT TSTP WINCH")];
const AT_ONCE: usize = 36;

fn difference(sandbox: &Sandbox, [signal, target, disposition]: [&str; 3]) -> Option<String> {
    let [alone, watched] = ["", "memsat check --reference $FIXTURE --"].map(|prefix| {
        let script = format!(
            "n=$(kill -l {signal}); timeout 60 ./signals send $n {target} {prefix} ./signals take $n {disposition}"
        );
        sandbox.sh(&script).ok().out
    });
    (watched != alone).then(|| format!("{signal} to the {target}, {disposition}: '{watched}', not '{alone}'"))
}

#[test]
fn deliveries_and_status_are_the_same_with_and_without_memsat() {
    let sandbox = Sandbox::new();
    sandbox.sh("cc $PROJECT/tests/programs/signals.c -o signals").ok();
    assert_eq!(sandbox.sh("./signals send 2 terminal ./signals take 2 handled; true").out, "1 deliveries, exit 0");
    let mut table = Vec::new();
    for (target, signals) in TARGETS {
        for signal in signals.split(' ') {
            table.extend(["handled", "ignored", "default"].map(|disposition| [signal, target, disposition]));
        }
    }
    let mut differences = Vec::new();
    for rows in table.chunks(AT_ONCE) {
        std::thread::scope(|scope| {
            let sandbox = &sandbox;
            let running = Vec::from_iter(rows.iter().map(|&row| scope.spawn(move || difference(sandbox, row))));
            differences.extend(running.into_iter().filter_map(|row| row.join().unwrap()));
        });
    }
    println!("{} rows, {} differences", table.len(), differences.len());
    assert!(differences.is_empty(), "{differences:#?}");
}

#[test]
fn ctrl_c_ends_a_shell_loop_of_checks() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "loop",
        "for round in 1 2; do memsat check --reference $FIXTURE -- ./signals take 2 default; echo went on; done",
    );
    let ran =
        sandbox.sh("cc $PROJECT/tests/programs/signals.c -o signals && timeout 60 ./signals send 2 terminal bash loop");
    assert_eq!(ran.ok().out, "signal 2");
}
