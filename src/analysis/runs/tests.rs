use crate::analysis::imported::as_reference;
use crate::analysis::logs::joint_series;
use crate::record::Flaw;
use crate::record::logs::Log;

const LARGE: usize = 500_000_000;

fn read(text: &str) -> Log {
    crate::archive::log_from_text(text.into(), "log".as_ref()).unwrap()
}

/// Runs on 1 to 16 threads that level off at this many MB/s, from 4 threads on.
fn sweep(plateau: usize, run: impl Fn(usize, usize) -> String) -> String {
    [1, 2, 4, 8, 16].map(|threads| run(threads, plateau * threads.min(4) / 4)).concat()
}

fn openmp(elements: usize, threads: usize, mbs: usize) -> String {
    format!("STREAM version 5.10\nArray size = {elements}\nNumber of Threads counted = {threads}\nTriad: {mbs}\n")
}

fn mpi(ranks: usize, mbs: usize) -> String {
    format!("Total Aggregate Array size = {LARGE}\nData is distributed across {ranks} MPI ranks\nTriad: {mbs}\n")
}

fn bench(kernel: &str, threads: usize, mbs: usize) -> String {
    let bytes = 2_000_000_000 - 128 * threads;
    format!("LIKWID MICRO BENCHMARK\nTest: {kernel}\nUsing {threads} threads\nSize (Byte): {bytes}\nMByte/s: {mbs}\n")
}

fn assert_plateaus(text: &str, expected: &[(&str, f64)]) {
    let log = read(text);
    let plateaus = log.series.iter().map(|it| (it.name.as_str(), it.knee.as_ref().unwrap().plateau_gbs.unwrap()));
    assert_eq!(Vec::from_iter(plateaus), expected, "{text}");
}

/// The triad and the flaws of the log as a reference.
fn reference(text: &str) -> (f64, Vec<Flaw>) {
    let node = as_reference(&read(text), &Default::default()).unwrap().stream.remove(0);
    (node.best("triad").unwrap().best_gbs, node.flaws)
}

#[test]
fn sizes_are_series_and_the_largest_is_the_reference() {
    let of_size = |elements, plateau| sweep(plateau, |threads, mbs| openmp(elements, threads, mbs));
    let text = of_size(1 << 20, 200_000) + &of_size(1 << 29, 60_000);
    assert_plateaus(&text, &[("8 MiB", 200.0), ("4 GiB", 60.0)]);
    assert_eq!(read(&text).knee.unwrap().plateau_gbs, Some(60.0));
    assert_eq!(reference(&(text + &of_size(1 << 25, 70_000))), (60.0, vec![]));
}

#[test]
fn a_size_that_grows_with_the_threads_is_one_setting() {
    let weak = |elements: usize, plateau| sweep(plateau, |threads, mbs| openmp(threads * elements, threads, mbs));
    assert_plateaus(&weak(1 << 27, 60_000), &[("STREAM", 60.0)]);
    let text = weak(1 << 17, 200_000) + &weak(1 << 27, 60_000);
    assert_plateaus(&text, &[("1 MiB a thread", 200.0), ("1 GiB a thread", 60.0)]);
}

#[test]
fn models_and_bindings_are_series() {
    let threaded = |plateau| sweep(plateau, |threads, mbs| openmp(LARGE, threads, mbs));
    assert_plateaus(&(threaded(60_000) + &sweep(80_000, mpi)), &[("OpenMP", 60.0), ("MPI", 80.0)]);
    assert_plateaus(&(sweep(80_000, mpi) + &threaded(60_000)), &[("MPI", 80.0), ("OpenMP", 60.0)]);
    let bound = format!("OMP_PROC_BIND=close\n{}OMP_PROC_BIND = 'SPREAD'\n{}", threaded(60_000), threaded(80_000));
    assert_plateaus(&bound, &[("close", 60.0), ("spread", 80.0)]);
    let unexplained = read(&(threaded(40_000) + &threaded(80_000)));
    assert!(unexplained.findings[0].to_string().contains("differ 2.00-fold"));
}

#[test]
fn likwid_benchs_threads_are_a_curve_for_each_kernel() {
    let of_kernel = |kernel, plateau| sweep(plateau, |threads, mbs| bench(kernel, threads, mbs));
    assert_plateaus(&(of_kernel("load", 90_000) + &of_kernel("copy", 60_000)), &[("load", 90.0), ("copy", 60.0)]);
}

#[test]
fn several_files_join_only_their_like_runs() {
    let mut logs = Vec::new();
    for threads in [1, 2, 4, 8] {
        logs.push(read(&openmp(1 << 29, threads, 20_000 * threads.min(2))));
        logs.push(read(&openmp(1 << 20, threads, 50_000 * threads)));
    }
    let knees = Vec::from_iter(joint_series(&logs).into_iter().map(|series| series.knee.unwrap().knee_cores));
    assert_eq!(knees, [Some(2), None]);
}

#[test]
fn a_gpu_and_the_host_each_keep_their_own_rate() {
    let run =
        |model: &str, mbs: u32| format!("BabelStream\nImplementation: {model}\nFunction MBytes/sec\nTriad {mbs}\n");
    let csv = |mbs: u32| format!("function,num_times,n_elements,sizeof,max_mbytes_per_sec\nTriad,9,{LARGE},8,{mbs}\n");
    let texts = [
        run("HIP", 900_000) + &run("OpenMP", 100_000),
        run("OpenMP", 100_000) + &run("HIP", 900_000),
        format!("Using HIP device X\n{}{}", csv(900_000), csv(100_000)),
    ];
    for text in texts {
        let gpus = as_reference(&read(&text), &Default::default()).unwrap().gpus;
        assert_eq!((reference(&text).0, gpus[0].kernels[0].best_gbs), (100.0, 900.0), "{text}");
    }
}

#[test]
fn ranks_are_one_nodes_reference_only_if_they_are_known_to_share_it() {
    let many = mpi(256, 800_000);
    assert_eq!(reference(&many).1, [Flaw::SeveralNodes]);
    assert_eq!(reference(&format!("SLURM_JOB_NUM_NODES=4\n{many}")).1, [Flaw::SeveralNodes]);
    assert_eq!(reference(&format!("{many}nodes=1\n")), (800.0, vec![]));
    assert_eq!(reference(&sweep(80_000, mpi)).1, [Flaw::SeveralNodes]);
    assert_eq!(reference(&(sweep(80_000, mpi) + "It appears you have 2 node(s)")).1, [Flaw::SeveralNodes]);
    let on_hosts = |ranks: usize, mbs: usize| {
        let hosts = String::from_iter((0..ranks).map(|rank| format!(" n{}", rank / 8)));
        format!("Number of MPI processes {ranks} Processor names {hosts}\nTriad: {}\n", mbs * ranks.div_ceil(8))
    };
    assert_eq!(reference(&sweep(80_000, on_hosts)), (80.0, vec![]));
}
