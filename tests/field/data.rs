//! Published curves, topologies and tables of DIMMs, and PMU layouts, from the folder that `MEMSAT_DATA` names.

use crate::common::*;
use serde_json::Value;
use std::collections::HashMap;

fn read(name: &str) -> String {
    std::fs::read_to_string(format!("{}/{name}", std::env::var("MEMSAT_DATA").unwrap())).unwrap()
}

pub fn index(folder: &str) -> Vec<HashMap<String, String>> {
    let rows: Vec<_> = csv::Reader::from_reader(read(&format!("{folder}/index.csv")).as_bytes())
        .deserialize()
        .map(Result::unwrap)
        .collect();
    assert!(rows.len() > 10);
    rows
}

#[test]
fn knees_of_published_curves() {
    let (sandbox, mut rng) = (Sandbox::new(), fastrand::Rng::with_seed(1));
    for (noise, repeats, least_near) in [(0.0, 1, 0.95), (0.03, 5, 0.85)] {
        let [mut clear, mut undecided, mut saturating, mut near] = [0.0; 4];
        for row in index("curves").iter().filter(|row| row["shape"] != "borderline").flat_map(|row| vec![row; repeats])
        {
            let mut perturb = |(cores, gbs): (&str, &str)| {
                let normal = (0..12).map(|_| rng.f64()).sum::<f64>() - 6.0;
                Some(format!("{cores},{}\n", gbs.parse::<f64>().ok()? * (1.0 + noise * normal)))
            };
            sandbox.write(
                "curve.csv",
                read(&format!("curves/{}", row["file"]))
                    .lines()
                    .filter_map(|line| perturb(line.split_once(',')?))
                    .collect::<String>(),
            );
            let knee = sandbox.sh("memsat knee curve.csv --json").json();
            assert!(
                knee["verdict"] == row["shape"] || knee["verdict"] == "inconclusive",
                "{} with noise {noise}: {knee}",
                row["file"]
            );
            clear += 1.0;
            undecided += f64::from(knee["verdict"] == "inconclusive");
            saturating += f64::from(row["shape"] == "saturates");
            near += f64::from(
                knee["knee_cores"].as_u64().is_some_and(|cores| cores.abs_diff(row["n90"].parse().unwrap()) <= 1),
            );
        }
        println!("noise {noise}: {undecided} of {clear} inconclusive, {near} of {saturating} knees within one core");
        assert!(undecided <= 0.1 * clear && near >= least_near * saturating);
    }
}

#[test]
fn topologies_of_other_machines() {
    for row in index("topologies") {
        let (sandbox, file) = (Sandbox::new(), &row["file"]);
        let counts = &sandbox
            .sh(&format!("tar xf $MEMSAT_DATA/topologies/{file} && memsat topology --root * --json"))
            .json()["counts"];
        for (name, found) in counts.as_object().unwrap() {
            // The two cores of an Opteron module are thread siblings in sysfs.
            let expected = if file.starts_with("64amd64") && name == "cores" { "32" } else { &row[name] };
            assert_eq!(found.to_string(), expected, "{name} of {file}");
        }
        if cfg!(feature = "hwloc") {
            let xml = format!("$MEMSAT_DATA/topologies/xml/{}.xml", file.split(".tar").next().unwrap());
            let ran = sandbox.sh(&format!("{} topology --root * --hwloc-xml {xml}", env!("CARGO_BIN_EXE_memsat")));
            assert_eq!(ran.code, if file.starts_with("64amd64") { 3 } else { 0 }, "{file}: {ran:?}");
        }
    }
}

#[test]
fn events_of_every_pmu_layout() {
    let word = |value: &Value| value.as_str().map_or(0, |hex| u64::from_str_radix(&hex[2..], 16).unwrap());
    let plan = |events: &Value| {
        let key = |it: &Value| {
            let fields = ["pmu", "cpu", "direction", "bytes_per_count", "socket"].map(|field| it[field].to_string());
            (fields, ["config", "config1", "config2"].map(|field| word(&it[field])), it["memory"] == "hbm")
        };
        let mut keys: Vec<_> = list(events).iter().map(key).collect();
        keys.sort();
        keys
    };
    for layout in list(&serde_json::from_str(&read("counters/pmu-layouts.json")).unwrap()) {
        let name = &layout["name"];
        let doctor = Sandbox::new()
            .sh(&format!("python3 $MEMSAT_DATA/counters/make-root {name} root && memsat doctor --root root --json"))
            .json();
        assert_eq!(plan(&doctor["memory_events"]), plan(&layout["expect"]), "{name}");
        for event in list(&doctor["memory_events"]) {
            assert_eq!(layout["sysfs"][format!("{}/type", event["pmu"].as_str().unwrap())], event["type"].to_string());
            let is_this = |no: &Value| {
                no["pmu"] == event["pmu"]
                    && (no["cpu"].is_null() || no["cpu"] == event["cpu"])
                    && (no["config"].is_null() || word(&no["config"]) == word(&event["config"]))
            };
            assert!(!list(&layout["must_not_open"]).iter().any(is_this), "{name}: {event}");
        }
    }
}

#[test]
fn knees_of_whole_sockets() {
    let knee = |file: &str| Sandbox::new().sh(&format!("memsat knee $MEMSAT_DATA/nodes/{file} --json")).json();
    for row in index("nodes").iter().filter(|row| row["kind"] != "bandwidth-latency") {
        let (file, found) = (&row["file"], knee(&row["file"]));
        let [verdict, cores, domain, step] =
            ["verdict", "knee_cores", "domain_cores", "team_step"].map(|it| &found[it]);
        println!("{file}: {verdict} at {cores}, domain of {domain}, teams of {step}");
        if ["copy", "triad", "jacobi3d7", "app-cloverleaf"].contains(&row["kind"].as_str()) {
            assert_ne!(verdict, "scales", "{file}");
        }
    }
    assert_eq!(knee("grace_app-minibude.csv")["verdict"], "scales");
    assert_eq!(knee("zen5-epyc-9r45_triad_spread.csv")["team_step"], 12);
    for (file, domain_cores) in [
        ("broadwell-e5-2697v4-cod_jacobi3d7", 9),
        ("zen-epyc-7451_jacobi3d7", 6),
        ("zen2-epyc-7452_socket_copy", 8),
        ("graniterapids-6975p-snc3_triad_compact", 32),
    ] {
        let found = knee(&format!("{file}.csv"));
        assert!(found["verdict"] == "saturates" && found["domain_cores"] == domain_cores, "{file}: {found}");
    }
}

#[test]
fn records_and_references_that_must_not_mislead() {
    let cases = [
        ("report check_100GB.json --reference stream_failed_validation.txt", "Inconclusive.*failed validation"),
        ("report check_100GB.json --reference steal_record.json", "Inconclusive.*hypervisor took 14%.*vary by 21%"),
        ("report check_145GB.json --reference quiet_record.json", "The code draws all.*did not saturate"),
        ("report steal_record.json", "Whether Jacobi saturates socket 0 is inconclusive"),
        ("report burst_record.json", "Whether Jacobi saturates socket 0 is inconclusive"),
        ("report quiet_record.json", "Whether Jacobi saturates socket 0 is inconclusive"),
        ("report one_thread_reference.json", ".*The reference is too low, since the sweep beats it"),
        ("explain hpcc-reference-solve.log --nodes 1 --reference hpcc-reference.txt", ".*the rate of one process"),
        ("compare fleet_half_slow", "2 of 4 nodes fall short"),
        ("compare fleet_three", "1 of 3 nodes fall"),
        ("compare fleet_two_kinds", "1 of 3 nodes fall"),
        ("compare interrupted_record.json --baseline steal_record.json", "Failed.*incomplete"),
    ];
    for (command, start) in cases {
        let out = Sandbox::new().sh(&format!("cd $MEMSAT_DATA/cases; memsat {command} 2>&1")).out;
        assert!(regex::Regex::new(&format!("(?s)^{start}")).unwrap().is_match(&out), "{command}: {out}");
    }
}

/// dmidecode's memory devices as udev's helper would list them.
fn as_udev(dmidecode: &str) -> String {
    let mut listing = String::new();
    for (index, device) in dmidecode.split("\nMemory Device\n").skip(1).enumerate() {
        for (key, value) in
            device.lines().take_while(|line| !line.is_empty()).filter_map(|line| line.trim().split_once(": "))
        {
            let (count, unit) = value.trim().split_once(' ').unwrap_or((value, ""));
            let field = match (key, count.parse::<u64>()) {
                ("Size", Ok(count)) => format!("SIZE={}", count << if unit == "MB" { 20 } else { 30 }),
                ("Size", _) => "PRESENT=0".into(),
                ("Speed", Ok(mts)) => format!("SPEED_MTS={mts}"),
                ("Configured Memory Speed" | "Configured Clock Speed", Ok(mts)) => {
                    format!("CONFIGURED_SPEED_MTS={mts}")
                }
                ("Data Width", Ok(bits)) => format!("DATA_WIDTH={bits}"),
                // The helper in Debian 12 has no name for it.
                ("Type", _) if value == "DDR5" && index % 2 == 0 => "TYPE=<OUT OF SPEC>".into(),
                _ => format!("{}={}", key.to_uppercase().replace(' ', "_"), value.trim()),
            };
            listing += &format!("E:MEMORY_DEVICE_{index}_{field}\n");
        }
    }
    listing
}

#[test]
fn peaks_of_real_tables_of_dimms_also_in_udevs_form() {
    for row in index("dimms") {
        let (sandbox, file, text) = (Sandbox::new(), &row["file"], read(&format!("dimms/{}", row["file"])));
        let listing = if file.ends_with(".udev") {
            text.lines().map(|line| format!("E:{line}\n")).collect()
        } else {
            as_udev(&text)
        };
        sandbox.write("root/run/udev/data/+dmi:id", listing);
        sandbox.write("root/proc/cpuinfo", format!("model name : {}", row["cpu"]));
        for cpu in 0..row["sockets"].parse().unwrap() {
            sandbox.write(&format!("root/sys/devices/system/cpu/cpu{cpu}/topology/physical_package_id"), cpu);
        }
        let explain = |mangle: &str| format!("{mangle} $MEMSAT_DATA/dimms/{file} | memsat explain - --json");
        let mut found = vec![sandbox.sh("memsat topology --root root --json").json()["peak_gbs"].as_f64()];
        for mangle in
            ["cat", r"sed 's/^/> /; s/$/\r/'", "grep -v '^$'", "sed 's/\\t/    /'", "iconv -f utf-8 -t utf-16"]
        {
            found.push(sandbox.sh(&explain(mangle)).json()["files"][0]["peak_gbs"].as_f64());
        }
        println!("{file}: {:?} against {}", found[0], row["peak_gbs"]);
        let is_right = |found: &Option<f64>| match (row["peak_gbs"].parse::<f64>(), found) {
            (Ok(peak), Some(found)) => (found / peak - 1.0).abs() < 0.001,
            (peak, found) => peak.is_err() && found.is_none(),
        };
        assert!(found.iter().all(is_right), "{file}: {found:?}");
    }
}
