//! Time and memory of the readers, up to their limits. Time is the CPU's, and only a fourfold excess over linear fails.

use crate::common::*;

const MEMORY_CAP_KIB: u32 = 512 << 10;
const PETSC_ROW: &str = "VecAXPY 100 1.0 1.0e+00 1.0 2.00e+09 1.0 0.0e+00 0.0e+00 0.0e+00 9 9 0 0 0 9 9 0 0 0 1500";

/// The CPU seconds of `memsat COMMAND` on about that many bytes of what an awk statement prints for i = 1, 2, …
fn seconds(command: &str, statement: &str, bytes: u64) -> f64 {
    let sandbox = Sandbox::new();
    sandbox
        .sh(&format!("awk 'BEGIN {{ for (i = 1; ; i++) {{ {statement} }} }}' | head -c {bytes} | head -n -1 > file"));
    let ran = sandbox.sh(&format!(
        "ulimit -v {MEMORY_CAP_KIB}; TIMEFORMAT='%U %S'; time (cat file | memsat {command} - --json > out)"
    ));
    assert!(ran.code <= 1, "{statement}: {ran:?}");
    let seconds = ran.err.lines().last().unwrap().split(' ').map(|it| it.parse::<f64>().unwrap()).sum();
    println!("{bytes:>10} bytes, {seconds:5.2} s, exit {}: {statement:.70}", ran.code);
    seconds
}

fn assert_linear(command: &str, statement: &str, limit: u64) {
    let (part, whole) = (seconds(command, statement, limit / 16), seconds(command, statement, limit));
    assert!(whole < 4.0 * 16.0 * part.max(0.02), "{statement}");
}

#[test]
fn logs_up_to_256_mib() {
    let padding = "x".repeat(40);
    for statement in [
        format!(r#"print "solver named x uses a process with 4 threads {padding}""#),
        format!(r#"print i % 64 ": \033[1mstep " i " {padding}{padding}"; if (i % 1000 == 0) print "0: {PETSC_ROW}""#),
        format!(r#"print "{PETSC_ROW}""#),
        r#"printf "%d.000000000,1234.56,MiB,uncore_imc_%d/cas_count_read/,1000000000,100.00,,\n", i / 24 + 1, i % 24"#
            .into(),
        r#"printf "1000 uncore_imc_%d/cas_count_read/ # with a remark that makes the line longer\n", i"#.into(),
        r#"print i ".000000000 1000 unc_m_cas_count.all""#.into(),
        r#"print "Add: 1""#.into(),
    ] {
        assert_linear("explain", &statement, 256 << 20);
    }
}

#[test]
fn tables_up_to_4_mib() {
    for statement in [
        r#"print "1,1""#,
        r#"print i "," i"#,
        r#"print "1,1\n\n2,2\nnp,time""#,
        r#"if (i == 1) { printf "cores"; for (j = 1; j < 256; j++) printf ",time%d", j; print "" } print "1,1""#,
        r#"if (i == 1) print "kernel,cores,GB/s"; print "k" i % 999 "," int(i / 999) + 1 ",9""#,
        r#"print "Threads: " i % 9 + 1 " time: 2 s""#,
    ] {
        assert_linear("knee", statement, 4 << 20);
    }
}
