use super::*;
use crate::record::logs::{LogKind, Quantity};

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
pub const SAMPLES: [&str; 5] = [PETSC, STREAM, LIKWID, PERF, PERF_INTERVALS];

fn read(text: &str) -> Log {
    crate::archive::log_from_text(text, Path::new("log")).unwrap()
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
    ];
    for (text, kind, rate) in kinds {
        let clean = read(text);
        assert_eq!((clean.kind, clean.triad_mbs.or(clean.memory_bandwidth_mbs), clean.cut_off), (kind, rate, false));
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
    let message = log("Dear all,\nmy code is slow.", Path::new("mail")).unwrap_err().to_string();
    assert!(["PETSc", "STREAM", "LIKWID", "perf"].iter().all(|kind| message.contains(kind)));
}

#[test]
fn spreadsheet_csvs_give_the_clean_curve() {
    let variants = [
        "cores,bandwidth_gbs\n1,10.5\n2,20\n4,30.25\n",
        "1 10.5\n2   20\n4 30.25",
        "np GB/s\n1 10.5\n2 20 (odd, on 2 hosts)\n4 30.25\nIt appears you have 1 node(s)",
        "Node 7, run 2;;\n\nCORES;Bandwidth (GB/s);\n4;30,25;\n;;\n1;10,5;\n2;20;\n",
        "Rate [MB/s]\tThreads\r\n10,500.0\t1\r\n20,000.0\t2\r\n30,250.0\t4\r\n",
        ",cores,host,GB/s,speedup\n0,1,a,\"10,5\",1\n1,2,a,20,1.9\n2,4,a,\"30,25\",2.9\n",
        "| cores | GB/s |\n|---|---|\n| 1 | 10.5 |\n| 2 | 20 |\n| 4 | 30.25 |",
    ];
    for text in variants {
        let curves = curves::read(text, None).unwrap_or_else(|error| panic!("{text}: {error}"));
        assert_eq!((curves.len(), curves[0].quantity), (1, Quantity::Bandwidth), "{text}");
        assert_eq!(curves[0].points, [(1, vec![10.5]), (2, vec![20.0]), (4, vec![30.25])].into(), "{text}");
    }
    let times = &curves::read("ranks,time (s)\n1,8\n2,4\n2,4\n4,\n", None).unwrap()[0];
    assert_eq!(times.quantity, Quantity::Time);
    assert_eq!(times.points, [(1, vec![0.125]), (2, vec![0.25; 2]), (4, vec![])].into());
}

#[test]
fn an_ambiguous_or_wrong_csv_names_the_cause() {
    let cases = [
        ("cores,MB/s\n1,\"10,500\"\n2,\"20,000\"", "decimals or thousands"),
        ("cores,GB/s\n1,10,5\n2,20,1", "more cells than the header"),
        ("cores,GB/s\n1,10\n2,-3", "line 3"),
        ("cores,GB/s\n1,10\n2,fast\n3,12", "line 3"),
        ("cores,GB/s\n1.5,10\n2,12", "whole number"),
        ("1,2,3\n2,3,4", "no header"),
        ("", "no rows of numbers"),
    ];
    for (text, cause) in cases {
        let error = curves::read(text, None).unwrap_err().to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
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
