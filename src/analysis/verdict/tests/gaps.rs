//! Runs that were not seen whole.

use super::*;
use crate::record::timeline::join_all;

type Change = fn(&mut Record, &mut Check);

fn with_second_rank(check: &mut Check, exit_status: Option<i32>) {
    let ranks =
        vec![Rank { exit_status: Some(0), ..Rank::default() }, Rank { rank: 1, exit_status, ..Rank::default() }];
    check.job = Some(JobPart { ranks, ..JobPart::default() });
}

const GAPS: [(&str, Change); 10] = [
    ("application ended with status 139", |_, check| check.exit_status = Some(139)),
    ("Rank 1 ended with status 9", |_, check| with_second_rank(check, Some(9))),
    ("Rank 1 was not seen to end", |_, check| with_second_rank(check, None)),
    ("was interrupted", |_, check| check.disruptions.interrupted = true),
    ("ends before the run did", |record, _| record.complete = false),
    ("was stopped for 3.00 s", |_, check| check.disruptions.paused_seconds = 3.0),
    ("left work running", |_, check| check.disruptions.leftover_processes = 1),
    ("left work running", |record, _| record.warnings.push(Concern::LeftoverProcesses { count: 1 }.into())),
    ("ran srun", |_, check| check.delegated_to = Some("srun".into())),
    ("at most 4% of the first run", |_, check| {
        let point = ScalePoint { cores: 1, seconds: vec![0.4], ..ScalePoint::default() };
        check.scale = Some(Scaling { points: vec![point], ..Scaling::default() });
    }),
];

fn changed(gbs: f64, is_counted: bool, change: Change) -> Check {
    let mut record = reference_record(&TWO_SOCKETS, "0-31", is_counted);
    let samples = phase(10.0, &[16.0, 0.0], &[gbs, 0.0].map(|gbs| is_counted.then_some(gbs)));
    let declared_bytes = (!is_counted).then_some((gbs * 1e10) as u64);
    let regions = vec![Region { seconds: 10.0, covered: join_all(&samples), declared_bytes, ..Region::default() }];
    let mut changed = Check { exit_status: Some(0), ..Check::default() };
    change(&mut record, &mut changed);
    judged(record, samples, |check| {
        let Check { seconds, samples, resident_bytes, .. } = std::mem::take(check);
        *check = Check { seconds, samples, resident_bytes, regions, declared_bytes, ..changed };
    })
}

#[test]
fn nothing_of_such_a_run_is_cleared_whatever_the_evidence() {
    for is_counted in [true, false] {
        let whole = changed(1.0, is_counted, |_, check| with_second_rank(check, Some(0)));
        assert_eq!([whole.verdict, whole.regions[0].verdict], [NotSaturated; 2]);
        for (words, change) in GAPS {
            let check = changed(1.0, is_counted, change);
            assert_eq!(
                [check.verdict, check.regions[0].verdict, check.sockets[0].verdict],
                [Inconclusive; 3],
                "{words}"
            );
            assert!(check.evidence[0].to_string().contains(words), "{words}: {:?}", check.evidence);
        }
    }
}

#[test]
fn the_saturation_that_was_seen_stands() {
    for (words, change) in GAPS {
        let check = changed(58.0, true, change);
        assert!(check.verdict == Saturated && says(&check, words), "{words}");
    }
}
