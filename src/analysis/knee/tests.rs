use super::*;
use crate::record::Shape;
use proptest::prelude::*;

fn knee_of(values: impl IntoIterator<Item = (usize, f64)>) -> Knee {
    let points: Vec<_> = values.into_iter().map(|(cores, value)| CurvePoint { cores, value, error: None }).collect();
    find(&points, true)
}

fn of(values: impl IntoIterator<Item = (usize, f64)>) -> (Shape, Option<usize>) {
    let knee = knee_of(values);
    (knee.verdict, knee.knee_cores)
}

fn dense(values: &[u32]) -> (Shape, Option<usize>) {
    of((1..).zip(values.iter().copied().map(f64::from)))
}

#[test]
fn awkward_curves_that_saturate() {
    let cases: [(&[u32], usize); 6] = [
        (&[10, 20, 30, 30], 3),
        (&[96, 100, 98, 96], 1),
        (&[20, 38, 55, 70, 82, 91, 96, 98, 99, 100, 100, 100], 6),
        (&[25, 50, 75, 99, 100, 100, 99, 85, 88, 93, 97, 99], 4),
        (&[25, 50, 75, 100, 99, 97, 92, 88, 84, 80], 4),
        (&[25, 50, 50, 50, 75, 100, 100, 100, 100, 100], 6),
    ];
    for (values, knee) in cases {
        assert_eq!(dense(values), (Shape::Saturates, Some(knee)), "{values:?}");
    }
    let sparse = [(1, 10.0), (2, 20.0), (4, 40.0), (8, 78.0), (16, 98.0), (32, 100.0), (64, 99.0)];
    assert_eq!(of(sparse), (Shape::Saturates, Some(16)));
}

#[test]
fn a_step_on_the_way_is_no_plateau() {
    assert_eq!(dense(&[10, 20, 30, 30, 30, 30, 40, 50, 60]), (Shape::Scales, None));
    assert_eq!(dense(&[20, 40, 60, 62, 78, 94, 110, 126]), (Shape::Scales, None));
}

#[test]
fn a_drop_of_the_clock_is_neither_a_plateau_nor_a_domain() {
    for (last_fast, share, most) in [(3, 0.7, 12), (5, 0.78, 18), (6, 0.6, 20), (12, 0.8, 24), (16, 0.75, 20)] {
        let rate = |cores: usize| 30.0 * cores as f64 * if cores > last_fast { share } else { 1.0 };
        let knee = knee_of((1..=most).map(|cores| (cores, rate(cores))));
        let expected = if most >= 2 * last_fast { Shape::Scales } else { Shape::Inconclusive };
        assert_eq!((knee.verdict, knee.domain_cores), (expected, None), "{share} after {last_fast}");
    }
}

#[test]
fn a_users_curve_is_best_at_its_peak_unless_that_is_one_lucky_point() {
    let doubling = |values: &[f64]| {
        let points = values.iter().enumerate().map(|(power, &value)| (1 << power, vec![value])).collect();
        let reading = crate::record::curves::Reading::new("cores", "GB/s", Quantity::Bandwidth);
        of_curve(&Curve { name: String::new(), points, reading, caveats: Vec::new() })
    };
    let peak = doubling(&[10.0, 19.0, 34.0, 47.0, 36.0, 24.0]);
    assert_eq!((peak.knee_cores, peak.plateau_gbs), (Some(8), Some(47.0)));
    assert_eq!(peak.reason.found(), Some(&KneeReason::Peak { cores: 8 }));
    assert_eq!(doubling(&[10.0, 19.0, 34.0, 47.0, 33.0]).verdict, Shape::Inconclusive);
    let lucky = doubling(&[10.0, 19.0, 30.0, 30.0, 30.0, 38.0, 30.0, 30.0, 30.0]);
    assert_eq!((lucky.knee_cores, lucky.plateau_gbs), (Some(4), Some(30.0)));
}

#[test]
fn too_little_or_too_noisy_is_inconclusive() {
    let cases: [&[u32]; 6] =
        [&[10], &[10, 13], &[10, 15], &[10, 20, 30, 12], &[50, 90, 55, 110, 60, 120, 70, 115, 75], &[1, 0, 1]];
    for values in cases {
        assert_eq!(dense(values), (Shape::Inconclusive, None), "{values:?}");
    }
    assert_eq!(of([(1, 10.0), (64, 25.0)]).0, Shape::Inconclusive);
}

#[test]
fn two_points_show_no_plateau() {
    assert_eq!([dense(&[40, 41]), dense(&[38, 43]), dense(&[34, 28])], [(Shape::Inconclusive, None); 3]);
    assert_eq!(dense(&[10, 19]).0, Shape::Scales);
}

#[test]
fn climbing_out_of_a_dip_is_not_scaling() {
    assert_eq!(of([(1, 2.0), (6, 9.0), (24, 20.0), (40, 28.0), (64, 22.0), (80, 33.0)]).0, Shape::Inconclusive);
}

#[test]
fn a_socket_filled_in_order_saturates_in_its_first_domain() {
    let filled = |cores: usize| match cores {
        ..=10 => (12.0 * cores as f64).min(40.0),
        _ => 4.0 * cores as f64,
    };
    for counts in [Vec::from_iter(1..=40), vec![1, 2, 4, 6, 8, 10, 14, 20, 40]] {
        let knee = knee_of(counts.into_iter().map(|cores| (cores, filled(cores))));
        assert_eq!((knee.verdict, knee.domain_cores, knee.plateau_gbs), (Shape::Saturates, Some(10), Some(40.0)));
        assert!(knee.knee_cores <= Some(4));
    }
    assert_eq!(knee_of((1..=40).map(|cores| (cores, filled(cores.min(10))))).domain_cores, None);
}

#[test]
fn the_saw_of_uneven_teams_is_read_at_its_peaks() {
    // Six groups, each of which carries 30 from three cores on; the team waits for the fullest.
    let team = |cores: usize| {
        let fullest = cores.div_ceil(6) as f64;
        cores as f64 * (11.0 * fullest).min(30.0) / fullest
    };
    let knee = knee_of((1..=36).map(|cores| (cores, team(cores))));
    assert_eq!((knee.team_step, knee.knee_cores, knee.plateau_gbs), (Some(6), Some(18), Some(180.0)));
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn noise_never_reverses_a_clear_verdict(knee in 2usize..16, noise in prop::collection::vec(0.97..1.03, 32)) {
        let curve = |cap: usize| (1..).zip(&noise).map(move |(cores, noise): (usize, _)| (cores, cores.min(cap) as f64 * noise));
        prop_assert_eq!(of(curve(usize::MAX)).0, Shape::Scales);
        let (shape, found) = of(curve(knee));
        prop_assert!(shape == Shape::Saturates && found.unwrap().abs_diff(knee) <= 1);
    }
}
