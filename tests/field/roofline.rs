//! Flops of loops whose counts are known, declared flops, and the exports in another's tool.

use crate::common::*;
use crate::estimate::{check, open_sandbox};
use crate::markers::{CHECK, OURS};
use serde_json::Value;

const KERNELS: [&str; 6] = ["triad", "stencil2d", "stencil3d", "sparse", "polynomial", "horner"];
const BUILDS: [&str; 4] = [
    "gcc -O2 -fno-tree-vectorize",
    "clang -O2 -fno-vectorize -fno-slp-vectorize -DREAL=float",
    "clang -O3 -march=native",
    "gcc -O3 -march=native -DREAL=float",
];

/// Whether the lower end of a function's range is under each roof that bounds it.
fn is_under_roofs(function: &Value, roofs: &Value) -> bool {
    let of_point = number(&function["gflops_range"][0]) / number(&function["gflops"]);
    let least = of_point * number(&function["running_gflops"]) * number(&function["cores"]);
    let is_single = function["precision"] == "single";
    let is_vector = number(&function["vector_bits"]) > if is_single { 32.0 } else { 64.0 };
    let roof =
        format!("{}{}_gflops", if is_vector { "peak" } else { "scalar" }, if is_single { "_single" } else { "" });
    least <= number(&roofs[roof])
        && least <= number(&roofs["memory_gbs"]) * function["flops_per_byte"].as_f64().unwrap_or(1e9)
}

/// The errors are random, so one run in ten may miss.
#[test]
fn known_loops_get_their_flops_and_stay_under_the_roofs() {
    let sandbox = open_sandbox();
    let mut misses = 0;
    for build in BUILDS {
        sandbox.sh(&format!("{build} -g -fopenmp $PROJECT/tests/programs/flops.c -o flops")).ok();
        for kernel in KERNELS {
            let (out, check) = check(&sandbox, "", &format!("./flops {kernel} 8"));
            let truth: f64 = out.trim().parse().unwrap();
            let function = &check["functions"][0];
            let [found, low, high] = [&function["gflops"], &function["gflops_range"][0], &function["gflops_range"][1]]
                .map(|gflops| gflops.as_f64().unwrap_or(f64::NAN) / truth);
            println!(
                "{build}, {kernel}: {found:.2} ({low:.2} to {high:.2}) of {truth:.1} Gflop/s, {} bits",
                function["vector_bits"]
            );
            misses += usize::from(!(0.8..=1.2).contains(&found) || !(low..=high).contains(&1.0));
            assert_eq!(function["precision"] == "single", build.contains("float"));
            assert!(found.is_nan() || is_under_roofs(function, &sandbox.record("out")["roofs"]), "{function}");
        }
    }
    assert!(10 * misses <= BUILDS.len() * KERNELS.len(), "{misses} missed");
}

#[test]
fn quick_regions_in_c_and_fortran_declare_their_flops() {
    let sandbox = Sandbox::new();
    let body = r#"LIKWID_MARKER_START("a"); usleep(200000); MEMSAT_MARKER_FLOPS("a", 1e9); LIKWID_MARKER_STOP("a");"#;
    sandbox.write(
        "a.c",
        format!(
            "#include <likwid-marker.h>\n#include <unistd.h>\nint main() {{ for (int i = 0; i < 3; i++) {{ {body} }} }}"
        ),
    );
    let calls = "call likwid_markerStartRegion('a')\ncall sleep(1)\ncall memsat_markerFlops('a', 3d9)\ncall likwid_markerStopRegion('a')";
    sandbox.write("a.f90", format!("use likwid\n{calls}\nend\n"));
    for build in ["gcc a.c", "gfortran m/include/likwid.f90 a.f90"] {
        sandbox.sh(&format!("rm -rf m; memsat markers m && {build} -o app {OURS} && {CHECK} ./app")).ok();
        let region = &sandbox.record("out")["check"]["regions"][0];
        assert_eq!(region["declared_flops"], 3e9);
        assert_near(number(&region["gflops"]), 3.0 / number(&region["seconds"]), 1e-6, build);
        let trace = sandbox.sh("memsat report out --format trace").json();
        let shares = list(&trace["traceEvents"]).iter().filter(|it| it["name"] == "a: share of time in the region");
        assert!(shares.map(|it| number(&it["args"]["value"])).any(|share| share > 0.9), "{trace}");
    }
}

#[test]
fn a_flame_graph_tool_draws_the_stacks() {
    let sandbox = Sandbox::new();
    let draw = "perl $(dpkg -L libdevel-nytprof-perl | grep -m1 '/flamegraph.pl$') --countname bytes";
    let ran = sandbox.sh(&format!("memsat report $PROJECT/tests/samples/flops/triad --format folded | {draw}")).ok();
    assert!(
        ran.err.is_empty() && ran.out.contains("<title>triad (") && ran.out.contains("<title>loop at flops.c:"),
        "{}",
        ran.err
    );
}
