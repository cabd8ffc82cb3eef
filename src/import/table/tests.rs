use super::*;
use crate::analysis::doubts;
use crate::record::curves::Basis;
use crate::testing::seeded;
use fastrand::Rng;
use proptest::prelude::*;

/// Each is 10.5, 20 and 30.25 GB/s on 1, 2 and 4 cores.
pub const SPELLINGS: [&str; 26] = [
    "On 2 sockets with 8 GB:\n\n| Threads | 10K rows |\n|-|-|\n| 1 | 10.5 GB/s |\n| 2 | 20 GB/s |\n| 4 | 30.25 GB/s |",
    "threads,peak GB/s,best GB/s\n1,90,10.5\n2,90,20\n4,90,30.25",
    "cores,bandwidth_gbs\n1,10.5\n2,20\n4,30.25\n",
    "1 10.5\n2   20\n4 30.25",
    "Run 7 of 9\n1 10.5\n2   20\n4 30.25",
    "np GB/s\n1 10.5\n2 20 (odd, on 2 hosts)\n4 30.25\nIt appears you have 1 node(s)",
    "Node 7, run 2;;\n\nCORES;Bandwidth (GB/s);\n4;30,25;\n;;\n1;10,5;\n2;20;\n",
    "Rate [MB/s]\tThreads\r\n10,500.0\t1\r\n20,000.0\t2\r\n30,250.0\t4\r\n",
    ",cores,host,GB/s,speedup\n0,1,a,\"10,5\",1\n1,2,a,20,1.9\n2,4,a,\"30,25\",2.9\n",
    "| cores | MB/s |\n|---|---:|\n| 1 | 10,500 |\n| **2** | *20,000* |\n| 4 | `30,250` |",
    "cores;MB/s\n1;10.500\n2;20.000\n4;30.250",
    "# cores  bandwidth (MB/s)\n1\t10500\n2\t20000\n\x1b[31m4\t30250\x1b[0m",
    "threads,triad,size\n-,MB/s,GB\n1,10500,8\n2,20000,8\n3,--,8\n4,30250,8\nTotal,60750,24",
    "cores bandwidth\n1 10500 MB/s\n2 20 GB/s\n4 30.25 GB/s",
    "\"cores\" \"GB/s\"\n\"1\" 1 10.5\n\"2\" 2 20\n\"3\" 4 30.25",
    "Threads: 1 Triad: 10.5 GB/s\nThreads: 2 Triad: 20 GB/s\nThreads: 4 Triad: 30.25 GB/s",
    "threads=1, gbps=10.5\nthreads=2, gbps=20\nthreads=4, gbps=30.25",
    "threads,1,2,4\nGB/s,10.5,20,30.25",
    "| Variant | 1 thread | 2 threads | 4 threads |\n|-|-|-|-|\n| plain | 10.5 GB/s | 20 GB/s | 30.25 GB/s |",
    "Threads 1 2 4\n\nBest rate (GB/s) 10.5 20 30.25",
    "nodes,ranks,threads,GB/s per rank\n1,1,6,10.5\n1,2,6,10\n2,4,6,7.5625",
    "machine,cores,GB/s,ideal GB/s\na,1,10.5 ± 0.1,10.5\na,2,20 ± 0.2,21\na,4,30.25 ± 1,42\nSum,7,60.75,73.5",
    "cores & GB/s \\\\ \\hline\n1 & 10.5 \\\\\n2 & 20 \\\\\n4 & 30.25 \\\\",
    "cores,GB/s\n1,10.5\ncores,GB/s\n2,20\ncores,GB/s\n4,30.25\n",
    "> numThreads\t\tbandwidthGBs\n> 1\t\t10.5\n> 2\t\t\t20\n> 4\t30.25",
    "# threads, memory bandwidth in MByte/s\n1 1.05e4\n2 2.0E+04\n4 30250.",
];

fn curves(text: &str) -> Vec<Curve> {
    read(text, &Choices::default()).unwrap_or_else(|error| panic!("{text}: {error}"))
}

fn assert_points(curve: &Curve, expected: &[(usize, f64)], text: &str) {
    let found = curve.points.iter().flat_map(|(&cores, values)| values.iter().map(move |&value| (cores, value)));
    let is_same = found.clone().zip(expected).all(|(a, b)| a.0 == b.0 && (a.1 / b.1 - 1.0).abs() < 1e-9);
    assert!(is_same && found.count() == expected.len(), "{text}\nis {curve:?}\nand not {expected:?}");
}

#[test]
fn every_spelling_gives_the_clean_curve() {
    for text in SPELLINGS {
        let curves = curves(text);
        assert_eq!((curves.len(), curves[0].reading.quantity), (1, Quantity::Bandwidth), "{text}");
        assert_points(&curves[0], &[(1, 10.5), (2, 20.0), (4, 30.25)], text);
    }
}

#[test]
fn times_in_every_form_are_inverted() {
    let hyperfine = r#"{"results": [
        {"command": "a -t 1", "mean": 80, "min": 1, "max": 99, "parameters": {"threads": "1"}},
        {"command": "a -t 2", "mean": 0.5, "min": 0.1, "max": 9, "parameters": {"threads": "2"}}]}"#;
    let spellings = [
        "ranks,time (s)\n1,80\n2,0.5\n4,\n",
        "cores,time/s,memory_GB\n1,80,4\n2,0.5,5",
        "threads,real,user,sys\n1,1m20.0s,0m1s,0m1s\n2,0m0.5s,0m1s,0m1s",
        "cores,total\n1,1:20\n2,0:00:00.5",
        "cores,total\n1,80 s\n2,500ms",
        "1 thread: 80 seconds\n2 threads: 0.5 seconds",
        "# cores run time\n1 80\n2 0.5",
        "command,mean,stddev,median,min,max,parameter_threads\na -t 1,80,1,9,9,9,1\na -t 2,0.5,1,9,9,9,2",
        "| Command | Mean [s] | Min [s] | Max [s] | Relative |\n|-|-|-|-|-|\n| `a2 --threads 1` | 80.0 ± 1.0 | 9 | 9 | 160 |\n| `a2 --threads 2` | 0.5 ± 0.1 | 9 | 9 | 1 |",
        hyperfine,
    ];
    for text in spellings {
        let curves = curves(text);
        assert_eq!((curves.len(), curves[0].reading.quantity), (1, Quantity::Time), "{text}");
        assert_points(&curves[0], &[(1, 0.0125), (2, 2.0)], text);
    }
}

#[test]
fn headings_settle_what_they_say_and_no_more() {
    use Quantity::*;
    let cases = [
        ("timesteps/s", Some(Rate)),
        ("ns/day", Some(Rate)),
        ("MLUP/s", Some(Rate)),
        ("mlups", Some(Rate)),
        ("GFLOPS", Some(Rate)),
        ("1/time", Some(Rate)),
        ("s/step", Some(Time)),
        ("ns/op", Some(Time)),
        ("minutes", Some(Time)),
        ("median_ms", Some(Time)),
        ("CPU time", Some(Time)),
        ("Speed-up", Some(Speedup)),
        ("best_MBs", Some(Bandwidth)),
        ("GiB per second", Some(Bandwidth)),
        ("total", None),
        ("timesteps", None),
        ("array_mb", None),
        ("miss rate", None),
        ("S", None),
        ("bs", None),
    ];
    for (heading, quantity) in cases {
        let found = read(&format!("cores,{heading}\n1,10\n2,20"), &Choices::default());
        assert_eq!(found.ok().map(|curves| curves[0].reading.quantity), quantity, "{heading}");
    }
}

#[test]
fn what_is_in_doubt_is_asked_with_the_command_to_type() {
    let cases = [
        ("cores,total,init\n1,9,1\n2,5,1", "knee f --column total --as time"),
        ("width,GB/s\n1,10\n2,20", "knee f --cores width"),
        ("iterations,GB/s\n1,10\n2,20", "Give the table a column of its own for the cores"),
        ("Sum-1 250 4000 ns/op\nSum-2 480 2100 ns/op", "Give the table a column of its own for the cores"),
        ("Name Time CPU Iterations\nSum/threads:1 9 ms 9 ms 70 1GB/s\nSum/threads:2 5 ms 9 ms 130 2GB/s", "Google"),
        (r#"[{"np": 1, "time": 8}, {"np": 2, "time": 4}]"#, "JSON of this shape is not read"),
        (r#"{"np": [1, 2], "time": [8, 4]}"#, "JSON of this shape is not read"),
        ("np,time,gc\n1,9,3\n1,12,4\n1,9,3\n2,5,4\n2,7,3\n2,5,4", "knee f --by gc, or give --by none"),
        ("np,time,power\n1,12,100\n1,9,200\n2,7,100\n2,5,200", "knee f --by power"),
        ("threads MB/s\n1 40.125\n2 78.250", "the point in '40.125'"),
        ("ranks,threads,time\n1,1,8\n2,1,4\n2,2,2", "'threads', 'ranks' all vary"),
        ("cores,ops/s\n1,\"10,500\"\n2,\"20,000\"", "knee f --decimal point"),
        ("cores,GB/s\n1,10,5\n2,20,1", "decimal commas"),
        ("cores,GB/s\n1,10\n2,-3", "line 3"),
        ("cores,GB/s\n\n1,10\n2,fast\n3,12", "line 4"),
        ("cores,GB/s\n1.5,10\n2,12", "whole number"),
        ("cores,GB/s,note\n1,10,\"a\n2,20,\n3,30,", "line 2: a quote"),
        ("cores  time  speedup\n1      80.0  1.0\n2            2.0\n4      20.0  4.0", "line 3 has fewer cells"),
        ("cores,time\n1,8 s\n2,9 GB/s", "does not fit"),
        ("1,2,3\n2,3,4", "no header"),
        ("", "no rows of two numbers"),
    ];
    for (text, cause) in cases {
        let error = read(text, &Choices { command: "knee f".into(), ..Choices::default() }).unwrap_err().to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
}

#[test]
fn series_are_never_pooled_but_repeats_are() {
    let cases: [(&str, &[&str]); 9] = [
        ("kernel,threads,GB/s\ncopy,1,9\nadd,1,5\ncopy,2,18\nadd,2,9", &["copy", "add"]),
        ("kernel,threads,GB/s\ncopy,1,9\n,2,18\nadd,1,5\n,2,9", &["copy", "add"]),
        ("threads,domains,GB/s\n1,1,9\n2,1,12\n1,2,18\n2,2,24", &["domains=1", "domains=2"]),
        ("Small\nnp,time\n1,2\n2,1\n\nLarge\nnp,time\n1,9\n2,5", &["Small", "Large"]),
        ("Small\nnp,time,rss\n1,2,7\n2,1,7\n\nLarge\nnp,time,rss\n1,9,70\n2,5,70", &["Small", "Large"]),
        ("1 10\n2 20\n\n1 5\n2 9", &["from line 1", "from line 4"]),
        ("np,gcc (s),clang (s)\n1,9,8\n2,5,4", &["gcc (s)", "clang (s)"]),
        ("what,np,time\na -n 1,1,9\nb -n 1,1,7\na -n 2,2,5\nb -n 2,2,4", &["a -n N", "b -n N"]),
        ("run,np,time\n1,1,9\n2,1,9.1\n\n1,2,5\n2,2,5.1", &["time"]),
    ];
    for (text, names) in cases {
        assert_eq!(Vec::from_iter(curves(text).into_iter().map(|curve| curve.name)), names, "{text}");
    }
    for wanted in ["2", "ADD"] {
        assert_points(&pick(curves(cases[0].0), wanted)[0], &[(1, 5.0), (2, 9.0)], wanted);
    }
}

/// Three runs on each of three counts of cores, which differ by this factor from each run to the next.
fn three_runs(header: &str, step: f64, row: impl Fn(usize, usize, f64) -> String) -> String {
    let runs = [1, 2, 4].into_iter().flat_map(|cores| (1..=3).map(move |run| (cores, run)));
    let rows = runs.map(|(cores, run)| row(cores, run, 40.0 / cores as f64 * step.powi(run as i32)) + "\n");
    format!("{header}\n{}", String::from_iter(rows))
}

#[test]
fn neither_a_measurement_nor_the_number_of_a_repeat_splits_a_series() {
    let with_column = |heading: &str, step: f64, cells: [&str; 3]| {
        three_runs(&format!("np,time,{heading}"), step, |cores, run, time| format!("{cores},{time},{}", cells[run - 1]))
    };
    let titled = |run: usize| format!("Run {run}\nnp,time\n1,9\n2,5\n4,3\n");
    let numbered = |run: usize| format!("{run},1,9\n{run},2,5\n{run},4,3\n\n");
    let cases = [
        with_column("cpu%", 1.04, ["97", "98", "99"]),
        with_column("max_rss_kb", 1.04, ["1024", "1028", "1032"]),
        with_column("heap size", 1.04, ["512", "520", "528"]),
        with_column("ipc", 1.01, ["1.1", "1.2", "1.3"]),
        with_column("status", 1.01, ["ok", "ok", "slow"]),
        with_column("date", 1.04, ["2026-01-01", "2026-01-02", "2026-01-03"]),
        with_column("Run #", 1.1, ["1", "2", "3"]),
        with_column("repeats", 1.1, ["5", "10", "20"]),
        with_column("tag", 1.1, ["rep1", "rep2", "rep3"]),
        with_column("file", 1.1, ["a_run1.log", "a_run2.log", "a_run3.log"]),
        three_runs("", 1.1, |cores, run, time| format!("{cores} threads | pass {run}/3 | time {time} ms")),
        three_runs("", 1.1, |cores, run, time| format!("np={cores} run #{run} time={time}")),
        three_runs("np,time,gc", 1.04, |cores, run, time| format!("{cores},{time},{}", 7 + (cores + run) % 2)),
        String::from_iter((1..=3).map(titled)),
        format!("run,np,time\n{}", String::from_iter((1..=3).map(numbered))),
    ];
    for text in cases {
        let found = curves(&text);
        assert!(found.len() == 1 && found[0].points.values().all(|repeats| repeats.len() == 3), "{text}: {found:?}");
    }
}

#[test]
fn a_setting_splits_unless_it_grows_with_the_cores() {
    let cases: [(&str, &[&str]); 8] = [
        ("size_mb,np,GB/s\n0.5,1,90\n2048,1,9\n0.5,2,180\n2048,2,15", &["size_mb=0.5", "size_mb=2048"]),
        ("size,np,GB/s\n64,1,20\n64,2,39\n4096,4,30\n4096,8,31", &["size=64", "size=4096"]),
        ("model,np,GB/s\nOpenMP,1,20\nOpenMP,2,39\nMPI,4,30\nMPI,8,31", &["OpenMP", "MPI"]),
        ("run,np,time\nplain,1,9\ntiled,1,7\nplain,2,5\ntiled,2,4", &["plain", "tiled"]),
        ("device_id,np,time\n0,1,9\n1,1,7\n0,2,5\n1,2,4", &["device_id=0", "device_id=1"]),
        ("size,np,GB/s\n100,1,20\n200,2,39\n400,4,41", &["GB/s"]),
        ("size,app,np,GB/s\n100,a,1,20\n200,a,2,39\n200,b,1,10\n400,b,2,19", &["a", "b"]),
        ("nodes,ranks,time\n1,1,9\n1,2,5\n2,4,3\n2,8,2", &["time"]),
    ];
    for (text, names) in cases {
        assert_eq!(Vec::from_iter(curves(text).into_iter().map(|curve| curve.name)), names, "{text}");
    }
}

#[test]
fn three_zeros_are_thousands_of_cores_unless_every_count_has_them() {
    for (text, counts) in [("cores;GB/s\n500;9\n1,000;18", [500, 1000]), ("cores;GB/s\n1,000;9\n2,000;18", [1, 2])] {
        assert!(curves(text)[0].points.keys().eq(&counts), "{text}");
    }
}

#[test]
fn a_low_rate_keeps_its_decimal_point() {
    let text = "threads,MB/s\n1,40.125\n2,78.250";
    assert_points(&curves(text)[0], &[(1, 0.040125), (2, 0.07825)], text);
}

#[test]
fn no_row_is_left_out_without_a_word() {
    let reading = &curves("cores,GB/s\nserial,9\n1,10\n2,n/a\n#3,25\n4,30\n8,0\n\nTotal,49")[0].reading;
    assert_eq!((reading.rows, Vec::from_iter(reading.left_out.iter().map(|it| it.line))), (2, vec![2, 4, 5, 7, 9]));
}

#[test]
fn a_curve_that_belies_its_reading_is_questioned() {
    let cases = [
        ("1,80\n2,41\n4,22", Some(true)),
        ("1,12500\n2,24000", Some(true)),
        ("cores,GB/s\n1,80\n2,41", Some(false)),
        ("cores,time\n1,10\n2,19", Some(false)),
        ("1,10\n1,20\n2,19\n2,40", Some(false)),
        ("1,0.9\n2,1\n4,900", Some(true)),
        ("threads,packed_MBps\n1,40.125\n2,78.250", None),
        ("1,0.04\n2,0.078", Some(true)),
        ("1,20\n2,19.8\n4,19.9", None),
    ];
    for (text, forbids) in cases {
        let curve = &curves(text)[0];
        assert_eq!(doubts::find(curve).first().map(|&doubt| doubts::forbids_answer(doubt, curve)), forbids, "{text}");
    }
}

fn any_of<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

/// The number with that many decimals, in one of the ways of marking decimals and thousands.
fn spelled(value: f64, decimals: usize, (decimal, thousands): (&str, &str)) -> String {
    let text = format!("{value:.decimals$}");
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    let groups: Vec<&str> =
        whole.as_bytes().rchunks(3).rev().map(|group| std::str::from_utf8(group).unwrap()).collect();
    groups.join(thousands) + if fraction.is_empty() { "" } else { decimal } + fraction
}

/// A table of the curve, in a random spelling, and the values that it should give.
fn random_table(rng: &mut Rng) -> (String, Vec<(usize, f64)>) {
    let (knee, core_gbs) = (rng.usize(2..20) as f64, 4.0 + 30.0 * rng.f64());
    let counts: &[usize] = any_of(rng, &[&[1, 2, 4, 8, 16, 32], &[1, 2, 3, 4, 5, 6], &[4, 8, 12, 128]]);
    let is_time = rng.bool();
    let units: &[(&str, f64)] =
        if is_time { &[("s", 1.0), ("ms", 1.0)] } else { &[("GB/s", 1.0), ("MB/s", 1e-3), ("MiB/s", 1.048_576e-3)] };
    let ((unit, factor), decimals) = (any_of(rng, units), rng.usize(..5));
    let marks = any_of(rng, &[(".", ""), (".", ""), (",", ""), (".", ","), (",", "."), (",", "\u{a0}"), (".", "'")]);
    let name = any_of(
        rng,
        if is_time {
            &["time", "Elapsed", "wall time", "total"]
        } else {
            &["bandwidth", "Triad", "best rate", "result"]
        },
    );
    let unit_place = rng.u8(..4);
    let mut rows = vec![vec![
        any_of(rng, &["cores", "Threads", "np", "# of ranks", "nprocs"]).to_string(),
        if unit_place == 0 { format!("{name} ({unit})") } else { name.into() },
    ]];
    if unit_place == 1 {
        rows.push(vec!["-".into(), format!("[{unit}]")]);
    }
    let mut expected = Vec::new();
    for &cores in counts {
        let gbs = core_gbs * knee.min(cores as f64);
        let value = if is_time { 9000.0 / gbs } else { gbs / factor };
        let rounded: f64 = format!("{value:.decimals$}").parse().unwrap();
        expected.push((cores, if is_time { rounded.recip() } else { rounded * factor }));
        rows.push(vec![
            cores.to_string(),
            spelled(value, decimals, marks) + &if unit_place == 2 { format!(" {unit}") } else { String::new() },
        ]);
    }
    match rng.u8(..6) {
        0 if unit_place != 1 => {
            rows = (0..2).map(|column| rows.iter().map(|row| row[column].clone()).collect()).collect()
        }
        1 => rows.iter_mut().for_each(|row| row.reverse()),
        2 => rows.push(vec!["Total".into(), "99".into()]),
        3 => {
            rows.iter_mut().enumerate().for_each(|(at, row)| row.insert(0, if at == 0 { "host" } else { "n01" }.into()))
        }
        _ => {}
    }
    let separator = any_of(rng, &[",", ", ", ";", "\t", " | ", "   "]);
    // Where a point marks thousands, spreadsheets separate by semicolons.
    let separator = if marks.1 == "." && decimals == 0 && separator.contains(',') { ";" } else { separator };
    let quoted =
        |cell: &String| if separator == "," && cell.contains(',') { format!("\"{cell}\"") } else { cell.clone() };
    let mut text = any_of(rng, &["", "", "Scaling on node 7, run 2\n", "# results\n\n"]).to_string();
    for row in rows {
        text += &(row.iter().map(quoted).collect::<Vec<_>>().join(separator)
            + any_of(rng, &["\n", "\n", "\n", "\r\n", "\n\n"]));
    }
    (text, expected)
}

/// The one curve, unless the table or the curve is refused.
fn answer(text: &str) -> Option<Curve> {
    let [curve] = <[Curve; 1]>::try_from(read(text, &Choices::default()).ok()?).ok()?;
    (!doubts::find(&curve).iter().any(|&doubt| doubts::forbids_answer(doubt, &curve))).then_some(curve)
}

#[test]
fn most_random_spellings_are_read() {
    let read = (0..300).filter(|&seed| answer(&random_table(&mut Rng::with_seed(seed)).0).is_some()).count();
    println!("{read} of 300");
    assert!(read > 200, "{read}");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_spelling_gives_that_curve_or_a_refusal(seed: u64) {
        let (text, mut expected) = random_table(&mut Rng::with_seed(seed));
        if let Some(curve) = answer(&text) {
            // With no unit in the file, a rate has no scale, and a bandwidth is taken as GB/s; the result says so.
            if curve.reading.quantity != Quantity::Time && curve.reading.unit_from == Basis::Default {
                let scale = curve.points.values().next().unwrap()[0] / expected[0].1;
                prop_assert!(curve.reading.quantity == Quantity::Rate || (0.95..1.01).contains(&scale), "{text}");
                expected.iter_mut().for_each(|point| point.1 *= scale);
            }
            assert_points(&curve, &expected, &text);
        }
    }
}
