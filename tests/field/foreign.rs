//! Other people's tables and logs, from the folder that `MEMSAT_DATA` names.

use crate::common::*;
use crate::data::index;
use serde_json::{Value, json};

/// Each is a filter that mangles a log as a mail program, a launcher or a pager would.
const MANGLES: [&str; 12] = [
    "cat",
    r"sed 's/^/>> /; s/$/\r/'",
    "iconv -f utf-8 -t utf-16",
    "gzip",
    "sed 's/^/ 0: /'",
    "sed 's/^/[1,0]<stdout>:/'",
    "sed 's/^/node07: /'",
    "sed 's/^/2026-01-05T10:00:00.123Z /'",
    "sed 's/^/[10:00:01] /'",
    "cat -n",
    "grep -n ''",
    r#"awk '{print " 0: " $0; print "11: step " NR " of rank 11"}'"#,
];

#[test]
fn published_logs_also_under_every_prefix() {
    let (sandbox, rows) = (Sandbox::new(), index("logs"));
    for rows in rows.chunk_by(|a, b| a["file"] == b["file"]) {
        let file = &rows[0]["file"];
        let read = |mangle: &str| {
            sandbox.sh(&format!("{mangle} < $MEMSAT_DATA/logs/{file} | memsat explain - --json")).json()["files"][0]
                .take()
        };
        let log = read(MANGLES[0]);
        for row in rows {
            let found = match row["field"].strip_prefix("event:").and_then(|field| field.rsplit_once(':')) {
                Some((event, field)) => &find(&log["events"], "name", event)[field],
                None => &log[&row["field"]],
            };
            let (expected, tolerance) =
                (row["expected"].parse::<f64>().unwrap(), if row["kind"] == "perf" { 1e-3 } else { 1e-9 });
            let is_right = found.as_f64().is_some_and(|found| (found - expected).abs() <= tolerance * expected);
            assert!(is_right && log["kind"] == row["kind"], "{file} {}: {found}", row["field"]);
        }
        for mangle in &MANGLES[1..] {
            // Whether the last line is whole cannot be told once other lines follow it.
            let without_end = |mut log: Value| {
                log["cut_off"].take();
                log
            };
            assert!(without_end(read(mangle)) == without_end(log.clone()), "{file} through {mangle}");
        }
    }
}

/// What each case's output must match, by the start of its file's name. The rest are records, which `data` checks.
const CASES: &[(&str, &str)] = &[
    ("time|gnuplot_r|gnuplot_t|sentence|ranks_threads|speedup_x|R.txt", r"^It saturates at 8 cores.* 6\.43×"),
    ("thousands_de_mixed", r"^It saturates at 8 cores.*with ',' as the decimal mark"),
    ("ansi|units_cells|md_thousands|base|gnuplot_units|thousands_de.csv", r"^It saturates at 8 cores.* 80\.4 GB/s"),
    ("unclosed_quote", "^error.*line 4: a quote"),
    ("latin1", "^error.*not UTF-8"),
    ("mem_col", "^It scales.*'time_s' as run time"),
    ("percore_linear|efficiency", "^It scales.*times the cores"),
    ("total_row", r"^It saturates at 8 cores[^\n]*core\.\n.*Left out 1 row: line 10"),
    ("two_points", "^Inconclusive"),
    ("stream_tag_output", "Triad reaches 41.2 GB/s"),
    ("perf_line_numbers|perf-event-twice", "Memory bandwidth is 15.7 GB/s"),
    ("petsc_tag_output", "- VecAXPY moves 24.0 GB/s"),
    ("perf-interval-s|perf-interval-a|perf-csv-dec|perf-bare|perf-short|perf-metric", "Memory bandwidth is 27.0 GB/s"),
    ("perf-one-channel", "that was counted is 3.38 GB/s.*not the whole node"),
    ("perf-interval-phase", r"25\.3 GB/s on average.*126 GB/s for 2\.00 s"),
    ("perf-json|perf-csv-no-duration", r"stat\n - The memory moved 27\.4 GB.*duration_time"),
    ("perf-grace", "read bandwidth +160 .*write bandwidth +40.0"),
    ("knee-long-kernels", "^error.*8 series.*'close, Triad'.*'spread, Triad'"),
    ("knee-long-domains", "^error.*series.*domains=1"),
    ("knee-two-tables", "^error.*2 series.*'Grid 50', 2 'Grid 500'"),
    ("knee-constant-threads", "^It scales.*'ranks' as the cores"),
    ("knee-hyperfine", r"^It saturates at 4 cores.* 3\.8.×"),
    ("knee-array-mb-time", "^It scales.*'median_ms' as run time"),
    ("knee-no-unit", "^error.*Is the unit right.*--unit MB/s"),
    ("knee-per-core", "'Total Bandwidth .MB/s.' as bandwidth"),
    ("knee-dip-slope", "^Inconclusive"),
    ("likwid-nil", "nil or no number for: Memory bandwidth, Memory load bandwidth"),
    ("stream-pipe-table", "Triad reaches 34.0 GB/s"),
    ("knee-wide.csv", "^It saturates at 8 cores.* 4[45].[0-9] GB/s"),
    ("knee-wide.md", "^error.*2 series.*'plain', 2 'tiled'"),
    ("knee-double-dash", "^error.*--column Actual --as"),
    ("stream-sweep-to-knee", "^It saturates at 4 cores"),
    ("babelstream", "Triad reaches 120 GB/s"),
    ("mlc", "triad-like mix reaches 175 GB/s"),
    ("pcm-memory", "Memory bandwidth is 80.0 GB/s"),
];

#[test]
fn tables_and_logs_that_invite_a_misreading() {
    let sandbox = Sandbox::new();
    sandbox.sh("ln -s $MEMSAT_DATA/cases/* .").ok();
    let is_of_records =
        |command: &str| ["memsat report", "memsat compare", "--reference"].iter().any(|it| command.contains(it));
    for case in index("cases").iter().filter(|case| !is_of_records(&case["command"])) {
        let is_its_own = |(starts, _): &&(&str, &str)| starts.split('|').any(|start| case["file"].starts_with(start));
        let (_, expected) =
            CASES.iter().find(is_its_own).unwrap_or_else(|| panic!("{} has no expectation", case["file"]));
        let out = sandbox.sh(&format!("{} 2>&1", case["command"])).out;
        assert!(regex::Regex::new(&format!("(?s){expected}")).unwrap().is_match(&out), "{}: {out}", case["command"]);
    }
    let answered = [
        ("knee knee-double-dash.csv --column Actual --as rate", "knee_cores", 32.0),
        ("knee knee-no-unit.dat --column Triad --unit MB/s", "plateau_gbs", 45.0),
        ("knee knee-long-kernels.csv --series close,triad", "plateau_gbs", 41.0),
        ("knee knee-long-domains.csv --series 1", "plateau_gbs", 30.0),
    ];
    for (command, field, expected) in answered {
        assert_near(number(&sandbox.sh(&format!("memsat {command} --json")).json()[field]), expected, 0.02, command);
    }
}

/// Each command of the table in `inputs/README.md`, with what its output must match.
const INPUTS: [(&str, &str); 14] = [
    ("knee clock_step.csv", r"^It scales[^\n]*more\.\n"),
    ("knee peak_then_fall.csv", "^It is best at 8 cores.*then falls"),
    ("knee stream_sizes_pooled.txt", r"^It saturates at 8 cores.* 71\.0 GB/s.*3 series"),
    ("explain pcm_uneven.csv --reference stream_sizes_pooled.txt", r"'6\.7 GiB' stand for.*23% to 31% of the whole"),
    ("explain babel_gpu_then_cpu.txt", "1,500 GB/s at best, on the GPU.* 200 GB/s at best, on the host"),
    ("explain babel_csv.txt", "Triad reaches 200 GB/s"),
    ("knee run_i_of_n.txt", "^It saturates at 8 cores.*Read 12 rows"),
    ("knee app_rate_in_mbps.csv", r"^It scales[^\n]*\nRead"),
    ("knee gbench.txt", "^error.*Google Benchmark, which memsat does not read"),
    ("knee records.json", "^error.*JSON of this shape is not read"),
    ("explain petsc_no_events.txt", "has no events"),
    ("explain pcm_minus_one.txt", "reads -1.*lower bound"),
    ("explain pcm_uneven.csv", "Socket 0 has 99% of the traffic"),
    ("explain mlc_matrix.txt", r"120 GB/s from local memory, and 50\.0 GB/s from remote"),
];

#[test]
fn runs_that_differ_and_figures_that_a_total_hides() {
    let sandbox = Sandbox::new();
    let table = sandbox.sh("cat $MEMSAT_DATA/inputs/README.md").ok().out;
    let commands = table.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next());
    assert_eq!(Vec::from_iter(commands), INPUTS.map(|(command, _)| command));
    for (command, expected) in INPUTS {
        let out = sandbox.sh(&format!("cd $MEMSAT_DATA/inputs; memsat {command} 2>&1")).out;
        assert!(regex::Regex::new(&format!("(?s){expected}")).unwrap().is_match(&out), "{command}: {out}");
    }
}

#[test]
fn published_gpu_logs_against_a_reference() {
    let sandbox = Sandbox::new();
    let explained = |file: &str, options: &str| {
        sandbox.sh(&format!("memsat explain $MEMSAT_DATA/logs/petsc/{file} {options} --json")).json()["files"][0].take()
    };
    // A made-up GPU: 850 GB/s, links of 10 GB/s, and 10 µs for a launch with its wait.
    let kernel = |name: &str, gbs: f64| json!({"name": name, "bytes": 1_000_000_000, "seconds": [1.0 / gbs]});
    let sizes = Vec::from_iter(
        (10..28).map(|power| json!({"bytes": 24u64 << power, "seconds": [1e-5 + (24u64 << power) as f64 / 850e9]})),
    );
    let kernels = [kernel("triad", 850.0), kernel("to_device", 10.0), kernel("to_host", 10.0)];
    let gpu = json!({"kernels": kernels, "sizes": sizes, "launch_wait_seconds": [1e-5]});
    sandbox.write("six.json", json!({"format": 1, "machine": {}, "gpus": vec![gpu; 6]}));
    sandbox.write("babel.log", "BabelStream\nImplementation: CUDA\nFunction MBytes/sec Min (sec)\nTriad 850000.0 0.1");
    for options in ["--ranks 24 --nodes 1 --reference six.json", "--gpus 6 --reference babel.log"] {
        let log = explained("gpu-grep-excerpt.txt", options);
        let event = find(&log["events"], "name", "MatMultTranspose");
        assert_near(number(&event["gpu_gbs"]), 451_131.0 * 6.0 / 1e3, 1e-9, "GB/s at 6 bytes a flop");
        assert_near(number(&event["reference_share"]), 2706.786 / (6.0 * 850.0), 1e-9, "of six GPUs");
        let finding = log["findings"].to_string();
        assert!(finding.contains("53% to 106% of 6 GPUs at 850 GB/s"), "{finding}");
        // 1.72e8 flop in 136 calls, at 6 bytes each; 10 µs are 8.5 MB.
        let has_sizes =
            finding.contains("One call moves 7.6 MB on a rank. The reference reaches half its bandwidth at 8.");
        assert_eq!(has_sizes, options.contains("six"), "{finding}");
    }
    // 1,203 copies of 9.62e-3 MB in all take 2.049e-2 s.
    let findings = explained("v320-gpu-memory-columns.txt", "--reference six.json")["findings"].to_string();
    assert!(
        findings.contains("moves 8 B in 17.0 µs, where the reference would need about 10.0 µs. That is latency"),
        "{findings}"
    );
}
