//! `health` under the tools that run it, and the metrics in the systems that read them. These need root.

use crate::common::*;
use crate::simnode::boot;
use crate::system::under_slurm;
use serde_json::Value;
use std::time::Instant;

const HOSTILE: &str = "a b,c=d\"} 1\\";

/// Saves `good`, and `better`: a baseline that this node cannot reach.
fn with_baselines() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sh("chmod 755 . && memsat health --out good").ok();
    let mut better = sandbox.record("good");
    for reference in better["stream"].as_array_mut().unwrap() {
        reference["kernels"][0]["mean_gbs"] = (3.0 * number(&reference["kernels"][0]["mean_gbs"])).into();
    }
    sandbox.write("better/record.json", better);
    sandbox
}

#[test]
fn a_quiet_node_passes_a_hundred_times_and_a_busy_one_is_not_tested() {
    let sandbox = with_baselines();
    let (mut seconds, mut shares) = (Vec::new(), Vec::new());
    for _ in 0..100 {
        let start = Instant::now();
        shares.extend(sandbox.sh("memsat health --baseline good --json").json()["domains"][0]["of_baseline"].as_f64());
        seconds.push(start.elapsed().as_secs_f64());
    }
    [&mut seconds, &mut shares].into_iter().for_each(|values| values.sort_by(f64::total_cmp));
    println!(
        "{:.2} s in the median, {:.2} at most; {} tested, from {:.2} of the baseline",
        seconds[50],
        seconds[99],
        shares.len(),
        shares[0]
    );
    assert!(shares.len() >= 90);
    let busy = sandbox
        .sh("timeout 3 sh -c 'while :; do :; done' & memsat health --baseline better; code=$?; wait; exit $code");
    assert!(busy.ok().out.contains(": not tested: other processes"));
}

#[test]
fn the_prolog_drains_a_faulty_node_under_slurm_and_no_other() {
    let slurm = under_slurm();
    for (baseline, is_drained) in [("good", false), ("missing", false), ("better", true)] {
        let sandbox = with_baselines();
        let script = format!(
            "sed \"s|^MEMSAT=.*|MEMSAT=$(which memsat)|; s|^OPTIONS=.*|OPTIONS=(--baseline $PWD/{baseline})|\" \
                $PROJECT/examples/admin/prolog.sh > prolog.sh && chmod 755 prolog.sh &&
            EXTRA_CONF=Prolog=$PWD/prolog.sh {slurm} -- \
                sh -c 'timeout 15 srun echo job ran; sinfo --noheader --format \"%t %E\"'"
        );
        let out = sandbox.sh(&script).ok().out;
        println!("{baseline}: {out}");
        assert_eq!(
            [
                out.contains("memsat: socket 0 reads"),
                out.contains("dra") || out.contains("drng"),
                !out.contains("job ran")
            ],
            [is_drained; 3]
        );
    }
}

/// NHC is in no package, so its two functions are stood in for. `tests/cli/admin.rs` tests its quoting.
#[test]
fn the_nhc_check_dies_of_a_fault_until_it_is_cleared() {
    let sandbox = with_baselines();
    let nhc = "die() { echo died \"$@\"; }; log() { :; }; MEMSAT=memsat MEMSAT_FAULT_FILE=fault; . $PROJECT/examples/admin/memsat.nhc";
    // With arrays that small the node is not tested.
    let steps = [
        ("--baseline missing", 0),
        ("--baseline better", 1),
        ("--size 1MB", 1),
        ("--baseline good", 0),
        ("--size 1MB", 0),
    ];
    for (options, code) in steps {
        let ran = sandbox.sh(&format!("{nhc}; check_memsat_health {options}"));
        assert_eq!(
            (ran.code, ran.out.starts_with("died 1 check_memsat_health: socket 0 reads")),
            (code, code == 1),
            "{options}"
        );
    }
}

#[test]
fn the_reframe_test_passes_and_fails() {
    let sandbox = with_baselines();
    let reframe = "HOME=$PWD reframe -c $PROJECT/examples/admin/reframe_memsat.py -r -S baseline=$PWD";
    let [good, better] = ["good", "better"].map(|it| sandbox.sh(&format!("PYTHONDONTWRITEBYTECODE=1 {reframe}/{it}")));
    assert!(good.code == 0 && good.out.contains("P: socket0: "), "{good:?}");
    assert!(better.code == 1 && better.out.contains("of the baseline"), "{better:?}");
}

#[test]
fn the_reframe_test_gives_any_text_as_the_reason() {
    let sandbox = Sandbox::new();
    let text = "{0} it's { $(date)";
    let result = serde_json::json!({"healthy": false, "not_tested": null, "domains": [], "findings": [{"text": text}]});
    sandbox.write("result", result);
    sandbox.write("bin/memsat", format!("#!/bin/sh\ncat {}; exit 3", sandbox.path("result").display()));
    let ran = sandbox.sh("chmod +x bin/memsat; export PATH=$PWD/bin:$PATH HOME=$PWD PYTHONDONTWRITEBYTECODE=1
        reframe -c $PROJECT/examples/admin/reframe_memsat.py -r");
    assert!(ran.code == 1 && ran.out.contains(&format!("sanity error: {text}")), "{ran:?}");
}

#[test]
fn the_systemd_unit_is_sound() {
    let unit =
        "sed \"s|/usr/local/bin/memsat|$(which memsat)|\" $PROJECT/examples/admin/memsat-watch.service > it.service";
    assert_eq!(Sandbox::new().sh(&format!("{unit}; systemd-analyze verify ./it.service")).ok().err, "");
}

/// systemd runs as the first process of a namespace, and `probe.service` watches the unit's file come and go.
#[test]
fn the_systemd_unit_writes_to_anyones_folder_on_the_emulated_node() {
    let unit = include_str!("../../examples/admin/memsat-watch.service").replace("--interval 15s", "--interval 1s");
    let script = format!(
        r#"units=/etc/systemd/system; mkdir -p $units /run /var/tmp /var/lib/prometheus/node-exporter
        cat > $units/memsat-watch.service <<'END'
{unit}
END
        printf '[Unit]\nDescription=Nothing\n' | tee $units/sysinit.target > $units/basic.target
        printf '[Unit]\nSuccessAction=exit-force\nFailureAction=exit-force\n[Service]\nExecStart=/bin/sh /probe\n' \
            > $units/probe.service
        cat > /probe <<'END'
            exec > /out/log 2>&1
            set -ex
            cd /var/lib/prometheus/node-exporter
            for owner in root user; do
                chown $owner:$owner . && chmod 755 .
                systemctl start memsat-watch
                until [ -e memsat.prom ]; do systemctl is-active --quiet memsat-watch; sleep 1; done
                su user -c 'cat memsat.prom' > /out/$owner.prom
                cat /proc/$(systemctl show --value --property MainPID memsat-watch)/status > /out/$owner.status
                systemctl stop memsat-watch
                ls -A > /out/$owner.left
            done
END
        container=test unshare -m -p -f --mount-proc systemd --unit probe.service || true"#
    );
    let (sandbox, _) = boot("--mode constant --copy /lib/systemd/systemd --copy systemctl", &script);
    println!("{}", sandbox.read("log"));
    for owner in ["root", "user"] {
        let metrics = sandbox.read(&format!("{owner}.prom"));
        let line = metrics.lines().find(|line| line.starts_with("memsat_traffic_bytes_per_second{")).unwrap();
        assert_near(line.rsplit(' ').next().unwrap().parse().unwrap(), 20e9, 0.05, "socket 0's traffic");
        let status = sandbox.read(&format!("{owner}.status"));
        assert!(!status.contains("Uid:\t0\t") && status.contains("CapEff:\t0000004000000002"), "{status}");
        assert_eq!(sandbox.read(&format!("{owner}.left")), "");
    }
}

#[test]
fn node_exporter_promtool_and_influxdb_take_what_the_emulated_node_wrote() {
    let script = format!(
        "printf %s '{HOSTILE}' > /proc/sys/kernel/hostname; mkdir /out/metrics
        memsat watch --count 2 --channels -o /out/metrics/watch.prom
        memsat watch --count 2 --channels --format influx --cluster test > /out/lines"
    );
    let (sandbox, _) = boot("--mode constant", &script);
    let servers = "ip link set lo up
        prometheus-node-exporter --collector.disable-defaults --collector.textfile --collector.textfile.directory metrics \
            --web.listen-address 127.0.0.1:9100 2> exporter.log &
        INFLUXDB_REPORTING_DISABLED=true INFLUXDB_META_DIR=db/meta INFLUXDB_DATA_DIR=db/data INFLUXDB_DATA_WAL_DIR=db/wal \
            INFLUXDB_HTTP_BIND_ADDRESS=127.0.0.1:8086 influxd -config /dev/null 2> influx.log &
        get() { curl --noproxy '*' --silent --show-error --fail-with-body --retry 20 --retry-connrefused --retry-delay 1 \"$@\"; }
        get -o served 127.0.0.1:9100/metrics
        get 127.0.0.1:8086/query --data-urlencode 'q=create database it' > /dev/null
        get '127.0.0.1:8086/write?db=it' --data-binary @lines
        get '127.0.0.1:8086/query?db=it' --data-urlencode 'q=select mean(value) from mem_bw group by *'";
    sandbox.write("servers", servers);
    let script = format!(
        "set -e; memsat report $FIXTURE $PROJECT/tests/fixtures/format-1-check.json -o metrics/records.prom
        memsat report $FIXTURE --format influx >> lines
        for file in metrics/*; do promtool check metrics < $file; done; {}",
        apart(200, "bash -e servers")
    );
    let answer: Value = sandbox.sh(&script).json();
    let series = list(&answer["results"][0]["series"]);
    assert_eq!(series.len(), 2, "{answer}");
    for (series, gbs) in series.iter().zip([20.0, 7.0]) {
        assert!(
            series["tags"]["hostname"] == HOSTILE.replace('\\', "_") && series["tags"]["type"] == "socket",
            "{series}"
        );
        assert_near(number(&series["values"][0][1]), gbs, 0.05, "InfluxDB's mem_bw");
    }
    let served = sandbox.read("served");
    let line =
        served.lines().find(|line| line.starts_with("memsat_traffic_bytes_per_second{domain=\"socket0\"")).unwrap();
    assert!(line.contains(r#"host="a b,c=d\"} 1\\""#) && served.contains("\nnode_textfile_scrape_error 0"), "{line}");
    assert!(served.contains("\nmemsat_kernel_bytes_per_second{"));
    assert_near(line.rsplit(' ').next().unwrap().parse().unwrap(), 20e9, 0.05, "node_exporter's traffic");
}
