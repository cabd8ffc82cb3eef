//! The snippets for NHC and Slurm, around a memsat that prints what the test wants.

use crate::common::*;

/// Each would break out of some kind of quoting, or be expanded.
const TEXTS: [&str; 7] = [
    "the others' speed",
    "'; touch ran; '",
    "'$(touch ran)' and $(touch ran)",
    "'`touch ran`' and `touch ran`",
    "\"$HOME\"  * \\ & \\' '' %s {0}",
    "first\ntouch ran\n'\ttouch ran",
    "-n",
];

/// As in NHC 1.4.3, the command that drains a node gets the host and the reason in single quotes, through `eval`.
const NHC: &str = r#"
    set -f
    log() { :; }
    drain() { printf '%s\n' "$@" > drained; }
    die() {
        local status=$1 command
        shift
        command="drain 'n01' '$*'"
        eval "$command"
        exit "$status"
    }
    MEMSAT=./memsat
    . "$PROJECT/examples/admin/memsat.nhc"
    check_memsat_health"#;

fn let_memsat_say(sandbox: &Sandbox, code: i32, line: &str) {
    sandbox.write("line", line);
    sandbox.write("memsat", format!("#!/bin/bash\ncat line; exit {code}"));
    sandbox.sh("chmod +x memsat; rm -f drained").ok();
}

/// The arguments of the command that drained the node, if one did.
fn run_nhc(sandbox: &Sandbox, fault_file: &str) -> Option<String> {
    let ran = sandbox.sh(&format!("MEMSAT_FAULT_FILE={fault_file}; {NHC}"));
    let drained = std::fs::read_to_string(sandbox.path("drained")).ok();
    assert_eq!(ran.code, i32::from(drained.is_some()), "{ran:?}");
    drained
}

#[test]
fn nhc_drains_a_node_with_any_text_as_its_reason_until_a_test_clears_it() {
    let sandbox = Sandbox::new();
    for text in TEXTS {
        let arguments = format!("n01\ncheck_memsat_health: {}\n", text.replace(char::is_control, " "));
        let steps = [
            (1, "error: no baseline".into(), None),
            (3, format!("n01: FAULT: {text}"), Some(&arguments)),
            (0, "n01: not tested: busy".into(), Some(&arguments)),
            (0, "n01: healthy: fast".into(), None),
        ];
        for (code, line, expected) in steps {
            let_memsat_say(&sandbox, code, &line);
            assert_eq!(run_nhc(&sandbox, "fault").as_ref(), expected, "{line}");
        }
        assert!(!sandbox.path("ran").exists(), "{text}");
    }
}

#[test]
fn nhc_drains_a_node_on_which_the_fault_cannot_be_saved() {
    let sandbox = Sandbox::new();
    let_memsat_say(&sandbox, 3, "n01: FAULT: slow");
    assert_eq!(run_nhc(&sandbox, "missing/fault").as_deref(), Some("n01\ncheck_memsat_health: slow\n"));
}

#[test]
fn the_prolog_drains_a_node_with_any_text_as_its_reason() {
    let sandbox = Sandbox::new();
    let prolog = std::fs::read_to_string(format!("{PROJECT}/examples/admin/prolog.sh")).unwrap();
    sandbox.write("prolog.sh", prolog.replace("/usr/local/bin/memsat", "./memsat").replace("export PATH=", "UNUSED="));
    let slurm = "logger() { :; }; scontrol() { printf '%s\\n' \"$@\"; }; SLURMD_NODENAME=n01; . ./prolog.sh";
    for text in TEXTS {
        let_memsat_say(&sandbox, 3, &format!("n01: FAULT: {text}"));
        let ran = sandbox.sh(slurm);
        let reason = text.replace(char::is_control, " ");
        assert_eq!((ran.code, ran.out), (1, format!("update\nNodeName=n01\nState=DRAIN\nReason=memsat: {reason}\n")));
        assert!(!sandbox.path("ran").exists(), "{text}");
    }
}
