//! The ceiling at any mix, and of any memory.

use super::*;

/// Sets the rate of each kernel, counted and modelled, by its share of reads.
fn with_rates(gbs: impl Fn(f64) -> f64) -> Record {
    let mut record = reference_record(&TWO_SOCKETS, "0-31", true);
    for reference in &mut record.stream {
        let kernels = reference.kernels.iter_mut().map(|it| (&it.timing, &mut it.model_gbs, &mut it.measured_gbs));
        let scan = reference.scan.iter_mut().map(|it| (&it.timing, &mut it.model_gbs, &mut it.measured_gbs));
        for (timing, model_gbs, measured_gbs) in kernels.chain(scan) {
            *model_gbs *= gbs(timing.element_bytes.read_share()) / 60.0;
            *measured_gbs = Some(*model_gbs);
        }
    }
    record
}

fn at_mix(record: &Record, gbs: f64, read_share: f64) -> Check {
    let mut samples = phase(2.0, &[16.0, 0.0], &[Some(gbs), Some(0.0)]);
    for traffic in samples.iter_mut().map(|sample| &mut sample.sockets[0].traffic) {
        (traffic.read_gbs, traffic.write_gbs) = (Some(gbs * read_share), Some(gbs * (1.0 - read_share)));
    }
    judged(record.clone(), samples, |_| {})
}

fn reading_faster() -> Record {
    with_rates(|read_share| if read_share > 0.9 { 80.0 } else { 60.0 })
}

#[test]
fn the_ceiling_has_no_cliff_between_two_mixes() {
    let record = reading_faster();
    for percent in 60..=100 {
        let ceiling = at_mix(&record, 50.0, f64::from(percent) / 100.0).sockets[0].ceiling_gbs.unwrap();
        let on_the_line = 60.0 + 0.8 * f64::from(percent.max(75) - 75);
        assert!((ceiling - on_the_line).abs() < 0.5, "{ceiling} at {percent}%");
    }
}

#[test]
fn from_70_percent_it_is_near_the_limit() {
    let record = reference_record(&TWO_SOCKETS, "0-31", true);
    let at = |percent: f64| at_mix(&record, 0.6 * percent, 0.7);
    assert_eq!(
        [69.0, 71.0, 84.0, 86.0].map(|it| at(it).verdict),
        [NotSaturated, Inconclusive, Inconclusive, Saturated]
    );
    assert!(says(&at(78.0), "near the limit of socket 0, at up to 78%"));
    let region = |gbs: u64| Region { seconds: 10.0, declared_bytes: Some(gbs * 10_000_000_000), ..Region::default() };
    assert_eq!(
        [41, 43].map(|gbs| uncounted(|check| check.regions = vec![region(gbs)]).verdict),
        [NotSaturated, Inconclusive]
    );
}

#[test]
fn declared_reads_and_writes_narrow_the_ceiling() {
    let verdicts = |written: Option<u64>| {
        let samples = || phase(10.0, &[16.0, 0.0], &[None, None]);
        let (declared_bytes, declared_write_bytes) = (Some(550_000_000_000), written.map(|it| it * 1_000_000_000));
        let region = Region { seconds: 10.0, declared_bytes, declared_write_bytes, ..Region::default() };
        let of_run = |check: &mut Check| {
            (check.declared_bytes, check.declared_write_bytes) = (declared_bytes, declared_write_bytes)
        };
        [
            judged(reading_faster(), samples(), of_run).verdict,
            judged(reading_faster(), samples(), |it| it.regions = vec![region]).verdict,
        ]
    };
    assert_eq!(
        [None, Some(180), Some(0)].map(verdicts),
        [[Inconclusive; 2], [Saturated; 2], [Inconclusive, NotSaturated]]
    );
}

#[test]
#[ignore = "needs the folder that MEMSAT_DATA names"]
fn published_application_plateaus_are_never_cleared() {
    let plateau = |name: &str| {
        let file = format!("{}/curves/sapphirerapids-8470-snc_mem_{name}.csv", std::env::var("MEMSAT_DATA").unwrap());
        let rates = |line: &str| line.split_once(',')?.1.parse::<f64>().ok();
        crate::stats::most(std::fs::read_to_string(file).unwrap().lines().filter_map(rates)).unwrap()
    };
    let [update, daxpy, triad, load] = ["update", "daxpy", "triad", "load"].map(plateau);
    let record = with_rates(|read_share| match read_share {
        ..0.6 => update,
        ..0.7 => daxpy,
        ..0.9 => triad,
        _ => load,
    });
    for name in ["app-pot3d", "app-clvleaf", "app-tealeaf", "app-hpgmgfv"] {
        let checks =
            Vec::from_iter((60..=95).map(|percent| at_mix(&record, plateau(name), f64::from(percent) / 100.0)));
        let shares = checks.iter().filter_map(|check| check.sockets[0].peak_share);
        let saturated = checks.iter().filter(|check| check.verdict == Saturated).count();
        println!(
            "{name}: from {:.2} of the ceiling, saturated at {saturated} of 36 mixes",
            crate::stats::least(shares).unwrap()
        );
        assert!(checks.iter().all(|check| check.verdict != NotSaturated), "{name}");
    }
}

#[test]
fn hbm_and_cxl_take_their_ceiling_from_the_numa_matrix() {
    let run = |matrix_gbs: f64, gbs: f64, is_counted: bool, counts_hbm: bool| {
        let mut record = reference_record(&TWO_SOCKETS, "0-31", is_counted);
        let cell = |memory_node, gbs| NumaCell {
            cpu_node: 0,
            memory_node,
            gbs: Some(gbs),
            latency_ns: Some(100.0),
            pages_on_node: None,
        };
        record.numa_matrix = vec![cell(0, 60.0), cell(7, matrix_gbs)];
        let mut samples = phase(10.0, &[16.0, 0.0], &[gbs, 0.0].map(|gbs| is_counted.then_some(gbs)));
        samples.iter_mut().for_each(|sample| sample.sockets[0].traffic.hbm_gbs = counts_hbm.then_some(gbs));
        judged(record, samples, |check| {
            check.pages_by_node = [(7, 1 << 34)].into();
            check.declared_bytes = (!is_counted).then_some((gbs * 1e10) as u64);
        })
    };
    let hbm = |matrix_gbs, gbs| run(matrix_gbs, gbs, true, true);
    assert_eq!([hbm(70.0, 68.0).verdict, hbm(70.0, 45.0).verdict], [Saturated, NotSaturated]);
    assert!(says(&hbm(70.0, 68.0), "saturates the memory of NUMA node 7"));
    assert!(says(&hbm(150.0, 148.0), "draws all that its cores can"), "sixteen cores draw no more");
    assert_eq!(run(25.0, 24.0, false, false).verdict, Saturated, "CXL, from declared bytes");
    for counts_hbm in [false, true] {
        assert_eq!(run(25.0, 0.1, true, counts_hbm).verdict, Inconclusive, "no counter sees CXL");
    }
}

#[test]
fn an_early_look_without_a_time_does_not_speak_for_a_job_that_grew() {
    let verdict = |bytes: u64| {
        let samples = phase(5.0, &[16.0; 4], &[Some(58.0)]);
        judged(reference_record(&FOUR_DOMAINS, "0-63", true), samples, |it| it.pages_by_node = [(0, bytes)].into())
            .verdict
    };
    assert_eq!([verdict(1 << 34), verdict(1 << 28)], [Saturated, NotSaturated]);
}
