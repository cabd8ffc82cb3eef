use super::*;
use crate::record::logs::LogKind;

const PETSC: &str = "\
./solver on a arch named n1 with 64 processes, by someone on Mon Jan 1
Using PETSc Release Version 3.17.0
Event                Count      Time (sec)     Flop      --- Global ---  --- Stage ----  Total
--- Event Stage 1: Solve
Mesh: refine 2        40 1.0 2.5000e-0131.5 1.00e+08 1.2 0.0e+00 0.0e+00 4.0e+01 87100100 50100   1  2  3  4  5  4321
VecAXPY            50012.5 1.0000e+00 1.0 2.00e+09 1.0 0.0e+00 0.0e+00 0.0e+00100100  0  0  0 Multiple stages 128000
Average time for MPI_Barrier(): 1.5e-05
";
const STREAM: &str = "\
Array size = 1000000 (elements)
Number of Threads counted = 2
Function    Best Rate MB/s  Avg time     Min time     Max time
Copy:           21000.5     0.1     0.1     0.1
Triad:          24000.5     0.1     0.1     0.1
";
const LIKWID: &str = "\
Region solve, Group 1: MEM
|  Runtime (RDTSC) [s]          | 2.0 | 2.0 | 2.0 |
|  Memory bandwidth [MBytes/s]  | 4000 | 0 | 3000.4 |
|  Runtime (RDTSC) [s] STAT     | 6.0 | 2.0 | 2.0 | 2.0 |
|  Memory bandwidth [MBytes/s] STAT | 7000.5 | 0 | 4000 | 2333.5 |
+---+
";
const PERF: &str = "\
 Performance counter stats for 'system wide':
          1.500,00 MiB  uncore_imc/cas_count_read/
          1.500,00 MiB  uncore_imc_free_running/read/
         8.192.000      unc_m_cas_count.wr
       2,000000000 seconds time elapsed
";

const PERF_INTERVALS: &str = "\
101.0,1000000,,uncore_imc_0/event=0x04,umask=0x03/,1000000000,100.00
102.0,1000000,,uncore_imc_0/event=0x04,umask=0x03/,1000000000,100.00
";
const PERF_JSON: &str = r#"{"interval" : 0.5, "socket" : "S0", "aggregate-number" : 1, "counter-value" : "1000,000000", "unit" : "MiB", "event" : "imc/cas_count_read/", "event-runtime" : 4000000000, "pcnt-running" : 100,00}
{"interval" : 0.5, "socket" : "S0", "aggregate-number" : 1, "counter-value" : "500,000000", "unit" : "MiB", "event" : "imc/cas_count_write/", "event-runtime" : 4000000000, "pcnt-running" : 100,00}
"#;
const PERF_METRICS: &str = "#  time  MB/s  memory_bandwidth_read MB/s  memory_bandwidth_write\n1.000000000  900.0  100.0\n2.000000000  2700.0  300.0\n";
const BABELSTREAM: &str = "\
BabelStream
Implementation: OpenMP
Array size: 512.0 MiB (=0.5 GiB)
Function    MiBytes/sec  Min (sec)   Max         Average
Mul         9000.000  0.1     0.1     0.1
Triad       10000.000  0.1     0.1     0.1
";
const MLC: &str = "ALL Reads        :\t90000.5\n3:1 Reads-Writes :\t85000.0\n2:1 Reads-Writes :\t82000.0\nStream-triad like:\t80000.0\n";
const PCM: &str = "\
|--  System DRAM Read Throughput(MB/s):   1.00  --|
|--  System Read Throughput(MB/s):   3000.00  --|
|--  System Memory Throughput(MB/s):   4000.00  --|
|--  System Read Throughput(MB/s):   5000.00  --|
|--  System Memory Throughput(MB/s):   8000.00--|
";
const PCM_CSV: &str = "\
,,SKT0,SKT0,System,System,System
Date,Time,Mem Read (MB/s),Memory (MB/s),Read,Write,Memory
2026-01-05,10:00:00.100, 1.0, 2.0, 3000.00, 1000.00, 4000.00
";
const PCM_SOCKETS: &str = "\
|-- Mem Ch  0: Reads (MB/s):   800.00 --||-- Mem Ch  0: Reads (MB/s):  7000.00 --|
|-- SKT  0 Memory (MB/s):     1000.00 --||-- SKT  1 Memory (MB/s):     9000.00 --|
|--  System Memory Throughput(MB/s):  10000.00  --|
";
const MLC_MATRIX: &str = "\
Measuring idle latencies (in ns)...
Numa node 0 1
0 80.1 130.2
1 131.0 79.5
Measuring Memory Bandwidths between nodes within system
\tNuma node
Numa node 0 1
0 90000.0 30000.0
1 30100.0 70000.0
";
const BABELSTREAM_CSV: &str = "\
function,num_times,n_elements,sizeof,max_MB_per_sec,min_runtime,max_runtime,avg_runtime
Triad,20,100000000,8,1.5e+05,0.016,0.017,0.0165
";
pub const SAMPLES: [&str; 14] = [
    PCM_SOCKETS,
    MLC_MATRIX,
    BABELSTREAM_CSV,
    PETSC,
    STREAM,
    LIKWID,
    PERF,
    PERF_INTERVALS,
    PERF_JSON,
    PERF_METRICS,
    BABELSTREAM,
    MLC,
    PCM,
    PCM_CSV,
];

fn read(text: &str) -> Log {
    crate::archive::log_from_text(text.into(), Path::new("log")).unwrap()
}

#[test]
fn petsc_fields_that_run_together_are_told_apart() {
    let log = read(PETSC);
    let rows: Vec<_> = log
        .events
        .iter()
        .map(|it| (it.name.as_str(), it.count, it.time_ratio, it.percent_of_time, it.mflops))
        .collect();
    assert_eq!(
        rows,
        [
            ("Mesh: refine 2", 40, Some(31.5), Some(87.0), Some(4321.0)),
            ("VecAXPY", 500, Some(1.0), Some(100.0), Some(128000.0))
        ]
    );
    assert_eq!(
        (log.ranks, log.barrier_s, log.events[0].stage.as_deref(), log.cut_off),
        (Some(64), Some(1.5e-5), Some("Solve"), false)
    );
}

#[test]
fn petsc_gpu_columns_are_found_behind_memory_columns_and_unmeasured_times_stay_unknown() {
    let row = "12:VecDot 9 1.0 n/a n/a 1.00e+06 1.0 0.0e+00 0.0e+00 9.0e+00 1 1 0 0 1 1 1 0 0 1 n/a 1 2 3 4 7777 0 0.00e+00 0 0.00e+00 100";
    let event = &read(row).events[0];
    assert_eq!(
        (event.name.as_str(), event.seconds, event.mflops, event.gpu_mflops),
        ("VecDot", None, None, Some(7777.0))
    );
}

#[test]
fn each_kind_is_recognised_and_survives_mail_and_windows() {
    let kinds = [
        (PETSC, LogKind::Petsc, None),
        (STREAM, LogKind::Stream, Some(24000.5)),
        (LIKWID, LogKind::Likwid, Some(7000.5)),
        (PERF, LogKind::Perf, Some(1048.576)),
        (PERF_JSON, LogKind::Perf, Some(3145.728)),
        (PERF_METRICS, LogKind::Perf, Some(2000.0)),
        (BABELSTREAM, LogKind::Babelstream, Some(10485.76)),
        (BABELSTREAM_CSV, LogKind::Babelstream, Some(150000.0)),
        (MLC_MATRIX, LogKind::Mlc, None),
        (MLC, LogKind::Mlc, Some(80000.0)),
        (PCM, LogKind::Pcm, Some(6000.0)),
        (PCM_CSV, LogKind::Pcm, Some(4000.0)),
    ];
    for (text, kind, rate) in kinds {
        let clean = read(text);
        let found = clean.triad_mbs.or(clean.memory_bandwidth_mbs).map(|mbs| (mbs * 1e6).round() / 1e6);
        assert_eq!((clean.kind, found, clean.cut_off), (kind, rate, false), "{text}");
        let mailed: String = text.lines().map(|line| format!("> > {line}\r\n>\r\n")).collect();
        assert_eq!(read(&format!("module: command not found\r\n{mailed}Job done.\r\n")), clean);
        assert_eq!(read(&format!("\x1b[32m{}\x1b[0m", text.replace(' ', "\u{a0}"))), clean);
    }
    assert_eq!(read(&PETSC.replace(" 4.0e+01", "\n4.0e+01")), read(PETSC), "a wrapped row");
    assert_eq!(read(&PERF.replace('.', "\u{202f}").replace("count\u{202f}", "count.")), read(PERF), "French digits");
}

#[test]
fn a_cut_off_log_gives_what_it_has_and_says_so() {
    let cut = |text: &str, at: &str| read(&text[..text.find(at).unwrap()]);
    let petsc = cut(PETSC, "000\nAverage");
    assert_eq!((petsc.cut_off, petsc.events[0].mflops, petsc.events[1].mflops), (true, Some(4321.0), None));
    let (stream, likwid, perf) = (cut(STREAM, "Triad"), cut(LIKWID, "|  Runtime (RDTSC) [s] STAT"), cut(PERF, "2,000"));
    assert_eq!((stream.cut_off, stream.rates.len(), stream.triad_mbs), (true, 1, None));
    assert_eq!((likwid.cut_off, likwid.memory_bandwidth_mbs), (true, Some(7000.4)));
    assert_eq!((perf.cut_off, perf.memory_bandwidth_mbs), (true, None));
}

#[test]
fn several_stream_runs_make_a_curve() {
    let run =
        |(threads, mbs)| format!("Number of MPI processes {threads} Processor names n\nTriad: {mbs} Rate (MB/s)\n");
    assert_eq!(
        read(&[(1, 10000), (2, 19000), (3, 20000), (4, 20000)].map(run).concat()).knee.unwrap().knee_cores,
        Some(2)
    );
}

#[test]
fn perf_intervals_from_the_middle_of_a_run_use_their_own_span() {
    assert_eq!(read(PERF_INTERVALS).memory_bandwidth_mbs, Some(64.0));
}

#[test]
fn an_unknown_file_lists_the_kinds() {
    let message = log("Dear all,\nmy code is slow.".into(), Path::new("mail")).unwrap_err().to_string();
    assert!(["PETSc", "STREAM", "LIKWID", "perf"].iter().all(|kind| message.contains(kind)));
}

#[test]
fn the_run_time_of_merged_counters_is_not_taken_for_the_elapsed_time() {
    let merged = "1000000,,uncore_imc/cas_count_read/,8000000000,100.00,,\n";
    let rate = |text: String| read(&text).memory_bandwidth_mbs;
    assert_eq!(rate(format!("1.0,{merged}")), Some(64.0));
    assert_eq!(rate(format!("{merged}2000000000,ns,duration_time,2000000000,100.00,,\n")), Some(32.0));
    assert_eq!(rate(merged.into()), None);
    assert_eq!(rate(format!("S0,1,{}", merged.replace("imc/", "imc_0/"))), Some(8.0));
}

#[test]
fn what_is_not_the_memorys_bandwidth_is_named() {
    let findings = |text: &str| Vec::from_iter(read(text).findings.iter().map(ToString::to_string));
    let cases = [
        ("LIKWID MICRO BENCHMARK\nSize (Byte): 48000\nMByte/s: 135000", "may fit in cache"),
        ("Runtime (RDTSC) [s],1\nMemory BW [MBytes/s],0", "no measurement"),
        ("0 uncore_imc/cas_count_read/\n1.0 seconds time elapsed", "no measurement"),
    ];
    for (text, words) in cases {
        assert!(read(text).memory_bandwidth_mbs.is_none() && findings(text).concat().contains(words), "{text}");
    }
    assert!(findings(&LIKWID.replace("7000.5", "3e15"))[0].contains("impossible"));
    assert!(findings(&PERF.repeat(2))[0].contains("more than one run"));
    let regions = findings(&(LIKWID.to_string() + &LIKWID.replace("solve", "hot").replace("7000.5", "9000")));
    assert_eq!(regions, ["That is region 'solve'; 'hot' draws the most, 9.00 GB/s."]);
}

#[test]
fn a_serial_stream_run_does_not_inherit_the_threads_of_the_one_before() {
    let log = read(&format!("{STREAM}STREAM version 5.10\nTriad: 9000.0"));
    assert_eq!(log.rates.iter().map(|rate| rate.threads).collect::<Vec<_>>(), [Some(2), Some(2), None]);
}

/// Each with `{}` for the number of a line's rank, and `#` for its own.
const PREFIXES: [&str; 12] = [
    "{}: ",
    "[1,{}]<stdout>:",
    "[prterun-n1-77@1,{}]<stderr>: ",
    "Mon Jan  5 10:00:00 2026[1,{}]<stdout>:",
    "[{}] ",
    "node0{}: ",
    "login{}.cluster.example:  {}: ",
    "2026-01-05T10:00:00.1234567Z {}: ",
    "Jan  5 10:00:00 n{} app[31]: ",
    "[  12.345678] {}: ",
    "    #\t{}: ",
    "runs/job-{}.out:#:",
];

#[test]
fn prefixes_change_nothing_and_interleaved_ranks_are_sorted_apart() {
    for (text, prefix) in SAMPLES.iter().flat_map(|text| PREFIXES.map(|prefix| (text, prefix))) {
        let prefixed = |lines: Vec<(usize, &str)>| -> String {
            let line = |(number, (rank, line)): (usize, (usize, &str))| {
                prefix.replace("{}", &rank.to_string()).replace('#', &(number + 1).to_string()) + line + "\n"
            };
            lines.into_iter().enumerate().map(line).collect()
        };
        assert_eq!(read(&prefixed(text.lines().map(|line| (0, line)).collect())), read(text), "{prefix}");
        let other = "Number of Threads counted = 7";
        let mixed = text.lines().chain(["done"]).flat_map(|line| [(0, line), (1, other)]);
        assert_eq!(read(&prefixed(mixed.collect())), read(text), "{prefix} with another rank");
    }
}

#[test]
fn perf_counts_each_byte_once() {
    let row = |stamp: &str, event: &str, mib: u32| format!("{stamp} {mib}.00 MiB {event}\n");
    let interval = |stamp: &str, mib: u32| {
        row(stamp, "uncore_imc/cas_count_read/", mib) + &row(stamp, "uncore_imc/cas_count_write/", 0)
    };
    let two = interval("1.000000000", 1000) + &interval("2.000000000", 1000);
    let whole =
        |rows: String| format!("Performance counter stats for 'system wide':\n{rows}2.0 seconds time elapsed\n");
    let cases = [
        two.clone() + &whole(interval("", 2000)),
        two.clone() + &interval("1.000000000", 5000),
        two.clone() + &interval("3.000000000", 1000) + &interval("90.000000000", 1000),
        two.clone() + &row("3.000000000", "uncore_imc/cas_count_read/", 7),
        interval("1.000000000", 1000) + &interval("1.200000000", 200),
        interval("5.000000000", 1000) + &interval("6.000000000", 1000),
        whole(row("", "imc/event=0x04,umask=0x03/", 1500) + &row("", "imc/event=0x04,umask=0x0c/", 500) + &row("", "imc/event=0x04,umask=0x0f/", 2000)),
        whole(interval("", 4000) + &interval("", 2000)),
        whole(interval("", 2000) + &row("", "unc_m_cas_count.rd", 2000) + &row("", "uncore_imc_0/cas_count_read/", 0)),
        whole(row("", "cas_count_read_sch0", 1000) + &row("", "cas_count_read_sch1", 1000) + &row("", "cas_count_write", 0)),
        "1.000000000,999,50,MiB,imc/cas_count_read/,8000000000,100,00,,\n1.000000000,0,50,MiB,imc/cas_count_write/,8000000000,100,00,,\nsummary,999,50,MiB,imc/cas_count_read/,8000000000,100,00,,".into(),
    ];
    for text in cases {
        let log = read(&text);
        assert!(log.memory_bandwidth_mbs.is_some_and(|mbs| (mbs - 1048.576).abs() < 1e-6), "{text}: {log:?}");
    }
}

#[test]
fn perfs_events_are_those_of_the_platform_table() {
    let cases = [
        ("nvidia_scf_pmu/cmem_rd_data/", Some(32.0)),
        ("amd_umc/rdwrmask=2,event=0xa/", Some(64.0)),
        ("amd_df/event=0x1c7,umask=0x38/", Some(64.0)),
        ("dram_channel_data_controller_3", Some(64.0)),
        ("imc/config=0xcf05/", Some(64.0)),
        ("hisi_sccl1_ddrc0/flux_wr/", Some(32.0)),
        ("uncore_hbm_3/event=0x05,umask=0xcf/", Some(32.0)),
        ("uncore_imc/clockticks/", None),
        ("uncore_cha/event=0x04,umask=0x03/", None),
        ("armv8_pmuv3_0/event=0x17/", None),
    ];
    for (event, bytes) in cases {
        let log = read(&format!("Performance counter stats\n1,000,000 {event}\n1.0 seconds time elapsed"));
        assert_eq!(log.memory_bandwidth_mbs, bytes, "{event}");
    }
}

#[test]
fn part_of_the_channels_is_called_that() {
    let perf = |units: &[u32]| {
        let rows = units
            .iter()
            .map(|unit| format!("9 uncore_imc_{unit}/cas_count_read/\n9 uncore_imc_{unit}/cas_count_write/\n"));
        read(&(rows.collect::<String>() + "1.0 seconds time elapsed")).partial
    };
    assert_eq!([perf(&[0]), perf(&[0, 4]), perf(&[0, 1, 2, 3])], [true, true, false]);
    let group =
        |channels: &str| format!("Runtime (RDTSC) [s],1\nMemory bandwidth (channels {channels}) [MBytes/s],100\n");
    let (half, whole) = (read(&group("0-3")), read(&(group("0-3") + &group("4-7"))));
    assert_eq!(
        [(half.memory_bandwidth_mbs, half.partial), (whole.memory_bandwidth_mbs, whole.partial)],
        [(Some(100.0), true), (Some(200.0), false)]
    );
}

#[test]
fn a_phase_is_not_averaged_away() {
    let interval = |second: u32| {
        format!("{second}.000000000 {} unc_m_cas_count.all\n", if (4..6).contains(&second) { 1_000_000 } else { 0 })
    };
    let log = read(&(1..=8).map(interval).collect::<String>());
    let phase = crate::record::logs::Interval { start_s: 3.0, seconds: 2.0, mbs: 64.0 };
    assert_eq!((log.memory_bandwidth_mbs, log.phases), (Some(16.0), vec![phase]));
}

#[test]
fn only_the_hosts_memory_serves_as_a_reference_and_mlcs_rates_are_taken_as_traffic() {
    use crate::analysis::{ceiling, imported::as_reference};
    let ceiling = |text: &str| {
        let record = as_reference(&read(text), &Default::default())?;
        ceiling::for_mix(record.stream.first()?, &[], false, None).map(|it| [it.low, it.high].map(f64::round))
    };
    assert_eq!([ceiling(MLC), ceiling(BABELSTREAM)], [Some([80.0, 90.0]), Some([10.0, 14.0])]);
    assert_eq!(ceiling(&BABELSTREAM.replace("OpenMP", "HIP").replace("MiBytes/sec", "MB/s")), None);
    let flaws = |text: &str| as_reference(&read(text), &Default::default()).unwrap().stream[0].flaws.clone();
    assert_eq!(
        flaws(&format!("Command line parameters: --max_bandwidth -k0-3\n{MLC}")),
        [crate::record::Flaw::Narrowed]
    );
    assert_eq!(read(MLC).rates.len(), 4, "a ratio is no rank's label");
    assert_eq!(ceiling(&BABELSTREAM.replace("OpenMP", "CUDA")), None);
}

#[test]
fn a_kind_that_is_not_read_is_named_with_what_to_do() {
    let cases = [
        ("HPCG-Benchmark\nversion=3.1", "memsat check"),
        ("Stage Name,Event Name,Rank,Count,Time", "plain -log_view"),
        (
            "CPU name: X\n# GID|MetricsCount|CpuCount|Total runtime [s]|Memory bandwidth [MBytes/s]\n1,1,1,0.5,100",
            "without -t",
        ),
    ];
    for (text, advice) in cases {
        assert!(log(text.into(), Path::new("log")).unwrap_err().to_string().contains(advice), "{text}");
    }
}

#[test]
fn a_lone_row_of_petsc_loses_its_prefix_and_a_name_keeps_its_colons() {
    let name = |start: &str| {
        let row = "100 1.0 1.0e+00 1.0 2.00e+09 1.0 0.0e+00 0.0e+00 0.0e+00 9 9 0 0 0 9 9 0 0 0 9500";
        super::log(format!("$ grep it\n{start} {row}\n"), "log".as_ref()).unwrap().events.remove(0).name
    };
    for start in ["112:VecAXPY", "run.log:112:VecAXPY", "n01: VecAXPY", "[0] VecAXPY"] {
        assert_eq!(name(start), "VecAXPY");
    }
    assert_eq!(["GAMG: partLevel", "Mesh::MatFill"].map(name), ["GAMG: partLevel", "Mesh::MatFill"]);
}

fn findings(text: &str) -> String {
    read(text).findings.iter().map(ToString::to_string).collect()
}

#[test]
fn a_socket_with_most_of_the_traffic_is_named() {
    let csv =
        "Date,Time,Ch0Read,Memory (MB/s),Ch0Read,Memory (MB/s),Memory\n2026-01-05,10:00:00,800,1000,7000,9000,10000\n";
    let perf = "S0 1 15625000 unc_m_cas_count.all\nS1 1 140625000 unc_m_cas_count.all\n1.0 seconds time elapsed\n";
    for text in [PCM_SOCKETS, csv, perf] {
        assert!(findings(text).contains("Socket 1 has 90% of the traffic, 9.00 GB/s"), "{text}");
    }
    assert_eq!(findings(&PCM_SOCKETS.replace(" 1000.00", " 8000.00")), "");
    for text in [PCM_SOCKETS.replace("800.00", "-1.00"), csv.replace("800", "-1.00")] {
        assert!(read(&text).partial && findings(&text).ends_with("the total is a lower bound."), "{text}");
    }
}

#[test]
fn mlcs_matrix_gives_local_and_remote_rates_and_no_latencies() {
    assert!(findings(MLC_MATRIX).contains("70.0 to 90.0 GB/s from local memory, and 30.1 GB/s from remote memory."));
    let two = ["-W2", "-W5"].map(|option| format!("Command line parameters: {option}\n{MLC_MATRIX}")).concat();
    assert!(findings(&two).contains("(with -W2)") && findings(&two).contains("(with -W5)"));
}

#[test]
fn a_petsc_log_without_events_says_so() {
    let without = String::from_iter(PETSC.split_inclusive('\n').filter(|line| !line.contains("e+")));
    assert!(findings(&without).contains("no events") && !findings(PETSC).contains("no events"));
}

#[test]
fn babelstreams_csv_with_grouped_digits_gives_no_rate() {
    for grouped in ["\"100,000,000\"", "100.000.000", "100 000 000"] {
        let text = BABELSTREAM_CSV.replace("100000000", grouped);
        assert!(read(&text).rates.is_empty() && findings(&text).contains("give the original file"), "{text}");
    }
}
