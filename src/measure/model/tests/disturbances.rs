//! The answer beside other work, and references that are unfit to judge by.

use super::{entry, text, truth};
use crate::analysis::{is_better_reference, is_fit};
use crate::measure::model::{Burst, ModelNode};
use crate::plan::Options;
use crate::record::{Domain, Flaw, Record, Repeat, Shape, Task, WarningKind};
use crate::testing::models::*;

fn beside(burst: Burst, node: ModelNode) -> Record {
    default_run(&ModelNode { bursts: vec![burst], ..node })
}

fn flaws(record: &Record) -> &[Flaw] {
    &record.stream[0].flaws
}

#[test]
fn a_burst_of_other_work_at_any_time_changes_no_answer() {
    let truth = truth::of_socket(&monolithic());
    let quiet = default_run(&monolithic());
    for from in (0..quiet.summary.seconds.unwrap() as u32).step_by(2) {
        let record = beside(
            Burst { from: from.into(), seconds: 4.0, loss: 0.4, other_cores: 16.0, ..Burst::default() },
            monolithic(),
        );
        assert!(is_fit(&record) && record.summary.seconds <= Some(60.0), "from {from} s: {:?}", record.steps);
        assert!(entry(&record, Domain::Socket(0)).whole.full_cores.unwrap().abs_diff(truth.full_cores) <= 1);
        let kernels =
            |record: &Record| Vec::from_iter(record.stream.iter().flat_map(|it| &it.kernels).map(|it| it.model_gbs));
        assert!(kernels(&record).iter().zip(kernels(&quiet)).all(|(own, quiet)| *own > 0.95 * quiet), "from {from} s");
    }
}

#[test]
fn lasting_load_or_steal_gives_no_answer_and_no_reference() {
    let lasting = Burst { seconds: 1e3, loss: 0.3, ..Burst::default() };
    let cases = [
        (Burst { other_cores: 16.0, ..lasting }, WarningKind::OtherLoad),
        (Burst { stolen_cores: 9.0, ..lasting }, WarningKind::StealTime),
    ];
    for (burst, warning) in cases {
        let record = beside(burst, monolithic());
        assert!(
            flaws(&record) == [Flaw::Disturbed] && record.warns_of(warning) && record.summary.seconds <= Some(60.0)
        );
        assert!(record.summary.saturation.iter().all(|entry| entry.whole.verdict == Shape::Inconclusive));
    }
}

#[test]
fn a_reference_that_the_sweep_beats_is_measured_again() {
    // A neighbouring guest, which no accounting shows, during the first domain's kernels.
    let node = ModelNode { sockets: 1, ..monolithic() };
    let steps = default_run(&node).steps;
    let from = steps.iter().take_while(|step| step.task != Task::Kernels).map(|step| step.seconds).sum::<f64>() + 0.5;
    let kernels_seconds = steps.iter().find(|step| step.task == Task::Kernels).unwrap().seconds;
    let burst = Burst { from, seconds: 3.0 * kernels_seconds, loss: 0.35, ..Burst::default() };
    let record = beside(burst, node.clone());
    assert!(record.steps.iter().any(|step| step.repeated_for == Some(Repeat::Contradiction)), "{:?}", record.steps);
    assert!(is_fit(&record) || text(&record).contains("The reference is too low"));

    let record = beside(Burst { seconds: 1e3, ..burst }, node);
    assert!(flaws(&record) == [Flaw::Beaten] && text(&record).contains("The reference is too low"));
}

#[test]
fn remote_pages_and_small_arrays_make_a_reference_unfit() {
    let remote = default_run(&ModelNode { remote_pages: 1.0, ..monolithic() });
    let small = measure(&monolithic(), &Options { array_bytes: Some(2 << 20), ..run_options(&monolithic(), false) });
    assert!(flaws(&remote).contains(&Flaw::RemotePages) && flaws(&small).contains(&Flaw::InCache));
    for record in [remote, small] {
        assert!(entry(&record, Domain::Node).whole.verdict != Shape::Saturates && record.summary.ranks.is_none());
    }
}

#[test]
fn a_worse_reference_does_not_replace_a_better_one_unless_that_is_old() {
    let made = |created: &str, domain_gbs| Record {
        created: created.into(),
        ..default_run(&ModelNode { domain_gbs, ..monolithic() })
    };
    let kept = made("2030-01-01T00:00:00Z", 170.0);
    assert!(is_better_reference(&kept, &made("2030-01-02T00:00:00Z", 150.0)));
    assert!(!is_better_reference(&kept, &made("2030-01-02T00:00:00Z", 180.0)));
    assert!(!is_better_reference(&kept, &made("2030-03-01T00:00:00Z", 150.0)));
}

#[test]
fn a_burst_that_no_accounting_shows_gives_no_wrong_answer() {
    let truth = truth::of_socket(&monolithic());
    let unseen = |from: u32| Burst { from: from.into(), seconds: 4.0, loss: 0.4, ..Burst::default() };
    for from in 0..16 {
        let record = beside(unseen(from), monolithic());
        for (domain, sockets) in [(Domain::Socket(0), 1.0), (Domain::Socket(1), 1.0), (Domain::Node, 2.0)] {
            let found = &entry(&record, domain).whole;
            let is_right = |gbs: f64| (gbs / sockets / truth.plateau_gbs - 1.0).abs() < 0.05;
            assert!(
                found.verdict != Shape::Scales && found.plateau_gbs.is_none_or(is_right),
                "{from} s, {domain}: {found:?}"
            );
        }
        let record = beside(unseen(from), too_few_cores());
        assert!(record.summary.saturation.iter().all(|entry| entry.whole.verdict != Shape::Saturates), "{from} s");
    }
}
