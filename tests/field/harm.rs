//! memsat does no harm to the machine or to the job, as other tools see it.

use crate::common::*;

/// On Linux 6.16 and early 6.17, a clock event that reaches the limit of that call freezes the machine.
#[test]
fn no_clock_event_is_given_a_limit_by_refresh() {
    let sandbox = Sandbox::new();
    let busy = "bash -c 'while ((SECONDS < 2)); do :; done'";
    for command in ["memsat doctor".into(), format!("memsat check --reference $FIXTURE -- {busy}")] {
        sandbox.sh(&format!("strace -f -o calls -e trace=perf_event_open,ioctl {command}")).ok();
        let calls = sandbox.read("calls");
        assert!(calls.contains("PERF_COUNT_SW_CPU_CLOCK") && calls.contains("PERF_EVENT_IOC_ENABLE"), "{calls}");
        assert!(!calls.contains("PERF_EVENT_IOC_REFRESH"), "{calls}");
    }
}
