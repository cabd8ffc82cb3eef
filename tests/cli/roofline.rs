//! Saved samples of `flops.c` through today's analysis: flops, the roofline, the page and the exports.

use crate::common::*;
use serde_json::Value;

const SAMPLES: &str = "$PROJECT/tests/samples/flops";
const HOSTILE: &str = "x;<script>alert(1)</script>\"\n&y 7";

fn record(sandbox: &Sandbox, kernel: &str) -> Value {
    sandbox.sh(&format!("memsat report {SAMPLES}/{kernel} --json")).json()
}

#[test]
fn flops_are_near_the_known_counts_and_only_the_scalar_polynomial_is_told_to_vectorise() {
    let sandbox = Sandbox::new();
    for (kernel, flops_per_byte, bits) in
        [("triad", 2.0 / 24.0, 64), ("stencil3d", 1.0, 128), ("sparse", 2.0 / 13.3, 64), ("horner", 5.0, 64)]
    {
        let truth: f64 = sandbox.sh(&format!("cat {SAMPLES}/{kernel}/truth")).out.trim().parse().unwrap();
        let record = record(&sandbox, kernel);
        let function = &record["check"]["functions"][0];
        assert_near(number(&function["gflops"]), truth, 0.1, kernel);
        assert_near(number(&function["flops_per_byte"]), flops_per_byte, 0.15, kernel);
        assert!(number(&function["gflops_range"][0]) < truth && truth < number(&function["gflops_range"][1]));
        assert!(function["vector_bits"] == bits && function["loops"][0]["file"] == "flops.c", "{function}");

        let gain = list(&record["check"]["gains"]).iter().find(|gain| gain["kind"] == "vectorise");
        let lanes = number(&record["roofs"]["measured"][0]["peak_gflops"])
            / number(&record["roofs"]["measured"][0]["scalar_gflops"]);
        assert_eq!(gain.map(|it| (2.0..=lanes).contains(&number(&it["high"]))), (kernel == "horner").then_some(true));
    }
}

#[test]
fn the_roofline_names_its_roofs_and_points_and_two_runs_get_an_arrow() {
    let sandbox = Sandbox::new();
    let draw = |inputs: &str| {
        sandbox.sh(&format!("memsat plot {inputs} --figure roofline -o r.svg --force && cat r.svg")).ok().out
    };
    let one = draw(&format!("{SAMPLES}/horner"));
    assert!(
        ["\nhorner\n", "memory: ", "L1: ", "vectors, double precision: ", "scalar, double"]
            .iter()
            .all(|it| one.contains(it)),
        "{one}"
    );

    let mut faster = record(&sandbox, "horner");
    for tally in faster["check"]["sampling"]["tallies"].as_array_mut().unwrap() {
        tally["loops"]
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .for_each(|it| it["gigaflops"] = (6.0 * number(&it["gigaflops"])).into());
    }
    sandbox.write("faster.json", faster);
    let pair = draw(&format!("{SAMPLES}/horner faster.json"));
    assert!(
        !one.contains("<polygon") && pair.matches("<polygon").count() == 1 && pair.matches("\nhorner\n").count() == 1
    );
    sandbox.sh("memsat plot $FIXTURE --figure roofline -o none.svg").fails(1, "run --full");
}

#[test]
fn declared_flops_give_a_rate_and_a_point() {
    let sandbox = Sandbox::new();
    sandbox.sh("memsat check --reference $FIXTURE --flops 2Gflop --bytes 4GB --out out -- sleep 0.3").ok();
    let check = &sandbox.record("out")["check"];
    assert_near(number(&check["gflops"]), 2.0 / number(&check["seconds"]), 1e-6, "the rate");
    assert!(sandbox.read("out/roofline.svg").contains("the whole run"));
    sandbox.sh("memsat check --flops many -- true").fails(2, "2.5T");
}

#[test]
fn the_page_leads_with_the_gains_and_has_source_text_only_on_request() {
    let sandbox = Sandbox::new();
    let page = |options: &str| sandbox.sh(&format!("memsat report {SAMPLES}/triad --format html {options}")).ok();
    let plain = page("").out;
    let places = [
        "class=\"answer\"",
        "Gain (est.)",
        "Roofline of",
        "Time (s)",
        "Predicted scaling",
        "<summary>triad: ",
        "Line use",
    ];
    assert!(places.map(|words| plain.find(words).expect(words)).is_sorted());
    let line = "a[i] = b[i] + 3 * c[i]";
    assert!(!plain.contains(line) && !plain.contains("<script") && page("--source $PROJECT/tests").out.contains(line));

    sandbox.sh("mkdir -p two/a two/b && cp $PROJECT/tests/programs/flops.c two/a && echo other > two/b/flops.c").ok();
    let ambiguous = page("--source two");
    assert!(!ambiguous.out.contains(line) && ambiguous.err.contains("several files called flops.c"));
    sandbox.sh(&format!("memsat report {SAMPLES}/triad --full --source none")).fails(1, "folder");
}

#[test]
fn the_exports_add_up_to_the_bytes_and_give_each_node_a_track() {
    let sandbox = Sandbox::new();
    let mut record = record(&sandbox, "triad");
    for host in ["n1", "n2"] {
        record["machine"]["host"] = host.into();
        sandbox.write(&format!("job/{host}/record.json"), &record);
    }
    let stacks = sandbox.sh("memsat report job --format folded").ok().out;
    let bytes = stacks
        .lines()
        .filter(|it| it.contains(";triad"))
        .map(|it| it.rsplit(' ').next().unwrap().parse::<f64>().unwrap());
    assert_near(bytes.sum(), 2e9 * number(&record["check"]["functions"][0]["loaded_gb"]), 0.001, "both nodes' bytes");
    assert!(
        stacks.lines().any(|line| line.starts_with("flops;")
            && line.contains(";main;")
            && line.contains(";triad;loop at flops.c:")),
        "{stacks}"
    );

    let trace = sandbox.sh("memsat report job --format trace").json();
    let events = |name: &'static str| list(&trace["traceEvents"]).iter().filter(move |it| it["name"] == name);
    assert!(events("process_name").map(|it| &it["args"]["name"]).eq(["n1", "n2"]));
    let loads = Vec::from_iter(events("GB/s loaded, estimated").filter(|it| it["pid"] == 2));
    let gigabytes = loads
        .windows(2)
        .map(|it| number(&it[0]["args"]["value"]) * (number(&it[1]["ts"]) - number(&it[0]["ts"])) / 1e6);
    assert_near(gigabytes.sum(), number(&record["check"]["estimate"]["loaded_gb"]), 0.1, "the counter's sum");
    assert!(list(&trace["traceEvents"]).iter().any(|it| it["ph"] == "X"));
    sandbox.sh("memsat report $FIXTURE --format trace").fails(1, "`check`");
}

#[test]
fn a_hostile_name_stays_text() {
    let sandbox = Sandbox::new();
    let mut record = record(&sandbox, "triad");
    let symbols = record["check"]["sampling"]["symbols"].as_array_mut().unwrap();
    symbols.iter_mut().for_each(|symbol| symbol["name"] = format!("[{HOSTILE}").into());
    record["check"]["sampling"]["loops"].as_array_mut().unwrap().iter_mut().for_each(|it| it["file"] = HOSTILE.into());
    sandbox.write("hostile.json", record);
    let export = |format: &str| sandbox.sh(&format!("memsat report hostile.json --format {format}")).ok();
    let page = export("html").out;
    assert!(page.contains("alert") && !page.contains("<script"));
    let stacks = export("folded").out;
    assert!(
        stacks.lines().all(|it| it.starts_with("flops;")
            && !it.contains("x;")
            && it.rsplit(' ').next().unwrap().parse::<u64>().is_ok()),
        "{stacks}"
    );
    assert!(stacks.contains("alert") && export("trace").json().to_string().contains("\"name\":\"[x;"));
}
