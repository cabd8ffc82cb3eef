//! `memsat gpu` on PoCL, which runs OpenCL on the CPU, and behind a driver that has faults.

use crate::common::*;

/// Keeps PoCL's compiled kernels from one test to the next.
const POCL: &str = concat!("export POCL_CACHE_DIR=", env!("CARGO_TARGET_TMPDIR"), "/pocl;");

/// A sandbox in which `faulty FAULTS COMMAND` runs a command on a GPU that has those faults.
fn with_faulty_driver() -> Sandbox {
    let sandbox = Sandbox::new();
    // The real library has the same soname as the one that hides it, so it is linked under another.
    sandbox
        .sh("cc -shared -x c /dev/null -o libreal.so
            cc -shared -fPIC $PROJECT/tests/programs/driver.c -o libOpenCL.so.1 -L. -Wl,--no-as-needed -lreal
            ln -sf $(cc -print-file-name=libOpenCL.so.1) libreal.so")
        .ok();
    sandbox.write("faulty", format!("{POCL} FAULTS=$1 LD_LIBRARY_PATH=$PWD exec \"${{@:2}}\""));
    sandbox
}

#[test]
fn a_device_is_measured_saved_drawn_and_used_as_a_reference() {
    let sandbox = Sandbox::new();
    let record = sandbox.sh(&format!("{POCL} memsat gpu --device 0 --out gpu --json")).json();
    let (gpu, figure) = (&record["gpus"][0], |name: &str| number(&record["gpus"][0][name]));
    let names = Vec::from_iter(list(&gpu["kernels"]).iter().map(|kernel| kernel["name"].as_str().unwrap()));
    assert_eq!(names, ["copy", "triad", "dot", "device_copy", "to_device", "to_host"]);
    assert!(gpu["is_gpu"] == false && figure("triad_gbs") > 0.0 && figure("launch_us") > 0.0, "{gpu}");
    // The CPU's pace drifts, so the size is held only against its own curve, whose sizes double.
    let reaches_half = list(&gpu["sizes"]).iter().find(|size| number(&size["gbs"]) >= figure("triad_gbs") / 2.0);
    let share_of_that = figure("half_bandwidth_bytes") / number(&reaches_half.unwrap()["bytes"]);
    assert!((0.5..=1.0).contains(&share_of_that) && figure("cheap_launch_bytes") > 0.0, "{gpu}");
    assert!(sandbox.sh("memsat report gpu --json").json() == record);
    assert!(
        sandbox.read("gpu/gpu.svg").contains("half the bandwidth")
            && sandbox.read("gpu/report.html").contains("no GPU")
    );
    let row = "VecAXPY 100 1.0 1.0e+00 1.0 2.00e+09 1.0 0.0e+00 0.0e+00 0.0e+00 9 9 0 0 0 9 9 0 0 0 900 1000 0 0.00e+00 0 0.00e+00 100";
    let event = &sandbox.sh(&format!("echo '{row}' | memsat explain - --ranks 1 --reference gpu --json")).json()["files"]
        [0]["events"][0];
    assert_near(number(&event["reference_share"]), 12.0 / figure("triad_gbs"), 1e-9, "VecAXPY over triad");
}

#[test]
fn each_refusal_is_one_line_and_gives_no_number() {
    let sandbox = with_faulty_driver();
    let cases = [
        ("OCL_ICD_VENDORS=$PWD/none memsat gpu", 1, "no OpenCL driver"),
        ("mkdir bad; touch bad/libOpenCL.so.1; LD_LIBRARY_PATH=bad memsat gpu", 1, "no OpenCL driver"),
        ("memsat gpu", 1, "shows no GPU; in a batch job, ask for one. --device measures one of its other devices: 0"),
        ("memsat gpu --device 99", 2, "no device 99"),
        ("HIP_VISIBLE_DEVICES=1 bash faulty none memsat gpu", 1, "shows no GPU"),
        ("bash faulty no_doubles memsat gpu", 1, "no double precision"),
        ("bash faulty small memsat gpu", 1, "short of memory"),
        ("bash faulty taken memsat gpu", 1, "short of memory"),
        ("bash faulty broken memsat gpu --out broken", 1, "its triad gave wrong results"),
        ("bash faulty crash memsat gpu", 1, "fell off the bus"),
        ("bash faulty hang_at_start memsat gpu --gpu-timeout 1s", 1, "did not answer for 1 s"),
        ("bash faulty hang_at_work memsat gpu --gpu-timeout 3s", 1, "did not answer for 3 s"),
    ];
    for (command, code, words) in cases {
        let ran = sandbox.sh(command);
        assert!(ran.out.is_empty() && ran.err.lines().count() == 1, "{command}: {ran:?}");
        ran.fails(code, words);
    }
    let broken = &sandbox.record("broken")["gpus"][0];
    assert!(broken["triad_gbs"].is_null() && list(&broken["kernels"]).is_empty(), "{broken}");
}

#[test]
fn a_full_run_keeps_the_cpus_results_whatever_the_driver_does() {
    let sandbox = with_faulty_driver();
    let run = "memsat run --full --quick --size 1MB --threads 1 --json --no-save";
    let crashed = sandbox.sh(&format!("bash faulty crash {run}")).json();
    assert!(
        crashed["complete"] == true
            && crashed["stream"][0].is_object()
            && crashed["gpus"][0]["failure"]["kind"] == "crashed"
    );
    let sound = sandbox.sh(&format!("bash faulty none {run}")).json();
    assert!(sound["stream"][0].is_object() && sound["gpus"][0]["triad_gbs"].is_number());
}

/// Runs a command on a node whose only PCI device has this class and vendor. It is attached to NUMA node 1, which has
/// only the last of our CPUs. Returns that CPU too.
fn with_pci_device(sandbox: &Sandbox, class: &str, vendor: &str, command: &str) -> (Ran, u32) {
    let mut cpus = memsat_stream::current_cpus().unwrap();
    let last = cpus.pop().unwrap();
    sandbox.write("nodes/node0/cpulist", Vec::from_iter(cpus.iter().map(u32::to_string)).join(","));
    sandbox.write("nodes/node1/cpulist", last);
    for (name, content) in [("class", class), ("vendor", vendor), ("numa_node", "1")] {
        sandbox.write(&format!("pci/0000:c1:00.0/{name}"), content);
    }
    let mounts = "mount --bind pci /sys/bus/pci/devices && mount --bind nodes /sys/devices/system/node";
    sandbox.write("mounted", format!("{mounts} && {command}"));
    (sandbox.sh("unshare --map-root-user --mount bash mounted"), last)
}

#[test]
fn a_gpu_is_driven_from_its_own_numa_node_and_has_its_products_name() {
    let sandbox = with_faulty_driver();
    for driver in ["standard_address", "amd"] {
        let command = format!("bash faulty {driver},tell_cpus memsat gpu --out {driver}");
        let (ran, cpu) = with_pci_device(&sandbox, "0x038000", "0x1002", &command);
        ran.fails(1, &format!("on 1 CPUs, now on CPU {cpu}"));
        assert_eq!(sandbox.record(driver)["gpus"][0]["name"] == "AMD Instinct MI210", driver == "amd");
    }
    let (ran, cpu) = with_pci_device(&sandbox, "0x038000", "0x1002", "bash faulty amd memsat gpu --json");
    let gpu = &ran.json()["gpus"][0];
    assert!(gpu["triad_gbs"].is_number() && gpu["numa_node"] == 1 && gpu["host_cpus"] == cpu.to_string(), "{gpu}");
}

#[test]
fn a_full_run_tells_of_a_gpu_that_opencl_does_not_show() {
    let sandbox = Sandbox::new();
    let run = "memsat run --full --quick --size 1MB --threads 1 --no-save";
    let without_driver = format!("OCL_ICD_VENDORS=$PWD/none {run}");
    let cases = [
        ("0x10de", without_driver.as_str(), Some("there is no OpenCL driver")),
        ("0x10de", run, Some("OpenCL shows no GPU")),
        // This is the display of a server's management controller.
        ("0x1a03", &without_driver, None),
    ];
    for (vendor, command, words) in cases {
        let out = with_pci_device(&sandbox, "0x030000", vendor, command).0.ok().out;
        match words {
            Some(words) => assert!(out.contains(&format!("No GPU was measured: {words}")), "{out}"),
            None => assert!(!out.contains("GPU"), "{out}"),
        }
    }
}
