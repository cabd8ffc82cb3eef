//! What `.ci/wheel` has built, on old systems and in containers. `MEMSAT_TOOLS` holds Apptainer and glibc 2.28. They need root.

use crate::common::*;
use serde_json::Value;

/// A sandbox in which `root` is a system with that glibc, and has memsat from the wheel and a program in `/opt`.
fn old_system(architecture: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let pip =
        format!("python3 -m pip install -q --no-index --only-binary :all: --platform manylinux_2_28_{architecture}");
    let cc = format!("{architecture}-linux-gnu-gcc -O2 -g --sysroot root -B root/usr/lib64 -L root/usr/lib64");
    sandbox
        .sh(&format!(
            "set -e; chmod 755 .; cp -aL $MEMSAT_TOOLS/{architecture}-conda-linux-gnu/sysroot root
            {pip} --target root/opt --find-links $PROJECT/target/wheels memsat
            mkdir -p root/{{bin,proc,sys,dev,tmp}}; cp $(which busybox) root/bin/sh
            {cc} $PROJECT/examples/particles.c -o root/opt/particles
            cc $PROJECT/tests/programs/refuse.c -o refuse"
        ))
        .ok();
    sandbox
}

/// The newest glibc that a file has a symbol of.
fn newest_glibc(sandbox: &Sandbox, file: &str) -> u32 {
    let versions = sandbox.sh(&format!("readelf -V {file} | grep -o 'GLIBC_2\\.[0-9]*' | cut -d. -f2")).ok().out;
    versions.lines().map(|minor| minor.parse().unwrap()).max().unwrap()
}

/// `memsat` starts the binary under test.
fn runs_the_main_job_and_writes_old_markers(sandbox: &Sandbox, memsat: &str, folder: &str) {
    sandbox.sh(&format!("{memsat} --quick --out {folder}/node && {memsat} markers {folder}/markers")).ok();
    let record = sandbox.record("root/tmp/node");
    assert!(record["complete"] == true && number(&record["sweeps"][0]["points"][0]["mlups"]) > 0.0);
    assert!(sandbox.read("root/tmp/node/sweep.svg").contains("Jacobi"));
    for file in ["root/opt/bin/memsat", "root/tmp/markers/lib/liblikwid.so"] {
        assert!(newest_glibc(sandbox, file) <= 28, "{file}");
    }
}

#[track_caller]
fn assert_names_the_loop(record: &Value) {
    let (check, top) = (&record["check"], &record["check"]["functions"][0]);
    assert!(top["name"] == "cool" && top["file"] == "particles.c" && top["loaded_gb"].is_number(), "{top}");
    assert_eq!(check["estimate"]["method"], "watchpoints");
}

#[test]
fn x86_64_runs_on_glibc_2_28_with_only_the_system_calls_of_linux_4_18() {
    let sandbox = old_system("x86_64");
    let mounts = "for dir in proc sys dev; do mount --rbind /$dir root/$dir; done";
    sandbox.write("enter", format!("{mounts}; XDG_CACHE_HOME=/tmp/cache REFUSE=new exec ./refuse chroot root \"$@\""));
    let memsat = "unshare --mount sh enter /opt/bin/memsat";
    runs_the_main_job_and_writes_old_markers(&sandbox, memsat, "/tmp");
    sandbox.sh(&format!("{memsat} check --out /tmp/app -- /opt/particles")).ok();
    assert_names_the_loop(&sandbox.record("root/tmp/app"));

    let body = "LIKWID_MARKER_INIT; LIKWID_MARKER_START(\"nap\"); usleep(1000); LIKWID_MARKER_STOP(\"nap\");";
    sandbox.write("nap.c", format!("#include <likwid-marker.h>\n#include <unistd.h>\nint main(void) {{ {body} }}"));
    let markers =
        "-DLIKWID_PERFMON -Iroot/tmp/markers/include -Lroot/tmp/markers/lib -Wl,-rpath,/tmp/markers/lib -llikwid";
    sandbox.sh(&format!("cc --sysroot root -B root/usr/lib64 -L root/usr/lib64 nap.c {markers} -o root/opt/nap")).ok();
    sandbox.sh(&format!("{memsat} check --out /tmp/nap -- /opt/nap")).ok();
    assert_eq!(find(&sandbox.record("root/tmp/nap")["check"]["regions"], "name", "nap")["calls"], 1);
}

/// The emulator has no perf_event, so memsat must say so and do the rest.
#[test]
fn aarch64_runs_on_glibc_2_28_under_emulation() {
    let sandbox = old_system("aarch64");
    let emulated = "qemu-aarch64 -cpu neoverse-n1 -L root";
    let memsat = format!("{emulated} root/opt/bin/memsat");
    runs_the_main_job_and_writes_old_markers(&sandbox, &memsat, "root/tmp");
    assert_eq!(sandbox.record("root/tmp/node")["stream"][0]["kernels"][0]["timing"]["variant"]["isa"], "neon");
    let ran = sandbox.sh(&format!("{memsat} check --flops 10G --out app -- {emulated} root/opt/particles")).ok();
    let record = sandbox.record("app");
    assert!(ran.out.ends_with(" K\n") && ran.err.contains("refuses timer samples"), "{ran:?}");
    assert!(record["complete"] == true && number(&record["roofs"]["peak_gflops"]) > 0.0, "{ran:?}");
}

#[test]
fn the_archives_hold_the_wheels_binaries_with_man_pages_and_completions() {
    for architecture in ["x86_64", "aarch64"] {
        let unpack =
            format!("tar -xzf $PROJECT/target/wheels/memsat-*-{architecture}-linux.tar.gz --strip-components 1");
        let files = "share/{man/man1/memsat-check.1,bash-completion/completions/memsat,zsh/site-functions/_memsat}";
        let script = format!(
            "set -e; {unpack}; cmp bin/memsat root/opt/bin/memsat; for it in {files}; do grep -q check $it; done"
        );
        old_system(architecture).sh(&script).ok();
    }
}

#[test]
fn check_names_the_functions_around_and_inside_a_rootless_apptainer() {
    let sandbox = old_system("x86_64");
    sandbox.sh("chmod 777 .; cp -a $MEMSAT_TOOLS tools").ok();
    let user = "PATH=$PWD/tools/bin:$PATH HOME=$PWD setpriv --reuid 65534 --regid 65534 --clear-groups";
    let apptainer = "apptainer exec --userns --no-home --bind $PWD:/mnt";
    let around = format!("root/opt/bin/memsat check --out around -- {apptainer} root /opt/particles");
    let inside = format!("{apptainer} --containall root /opt/bin/memsat check --out /mnt/inside -- /opt/particles");
    for (command, folder) in [(around, "around"), (inside, "inside")] {
        sandbox.sh(&format!("{user} {command}")).ok();
        assert_names_the_loop(&sandbox.record(folder));
    }
}
