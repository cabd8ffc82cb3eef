use super::{Glimpse, Isa, Loops, Pace, Siblings, State, pace};
use crate::record::Pattern;
use crate::stats::mean;
use std::process::Command;

const CODE: u64 = 0x1000;
const DATA: u64 = 1 << 40;
const MB: u64 = 1_000_000;

/// Seconds, the address, the registers and the stack.
type Tick = (f64, u64, Vec<u64>, Vec<u8>);

fn follow(isa: Isa, (start, code): (u64, &[u8]), ticks: &[Tick], cache_bytes: f64) -> Vec<Pace> {
    let mut loops = Loops::new(isa);
    let bytes = |from: u64, count: u64| {
        code.iter().skip(from.wrapping_sub(start) as usize).take(count as usize).copied().collect()
    };
    let views =
        ticks.iter().map(|(_, address, registers, stack)| loops.view(*address, &State { registers, stack }, &bytes));
    let glimpses = ticks.iter().zip(views).map(|((seconds, address, registers, _), view)| Glimpse {
        address: *address,
        registers,
        seconds: *seconds,
        view,
    });
    pace(&mut Vec::from_iter(glimpses), Siblings::default(), [cache_bytes; 3])
}

/// GB/s loaded and written, and the pattern of most samples.
fn summary(paces: &[Pace]) -> (f64, f64, Pattern) {
    let mut patterns = Vec::from_iter(paces.iter().map(|pace| pace.pattern));
    patterns.sort();
    let gbs = |rate: fn(&Pace) -> f64| mean(paces.iter().map(rate)).unwrap() / 1e9;
    (gbs(|pace| pace.rates.loaded[0]), gbs(|pace| pace.rates.written), patterns[patterns.len() / 2])
}

/// One each millisecond, with three arrays in rdx, rsi and rdi.
fn tick(index: u64, address: u64, rax: u64) -> Tick {
    (index as f64 / 1000.0, address, vec![rax, 0, 1 << 36, DATA, 2 * DATA, 3 * DATA, 0, 4 * DATA], Vec::new())
}

/// Samples at `CODE + offset`, with 20 MB of cache.
fn x86(code: &[u8], offset: u64, mut rax: impl FnMut(u64) -> u64) -> (f64, f64, Pattern) {
    let ticks = Vec::from_iter((0..110).map(|index| tick(index, CODE + offset, rax(index))));
    let (loaded, written, pattern) = summary(&follow(Isa::X86, (CODE, code), &ticks, 20e6));
    ((10.0 * loaded).round() / 10.0, (10.0 * written).round() / 10.0, pattern)
}

/// movsd xmm0, [rsi+rax]; addsd xmm0, [rdx+rax]; movsd [rdi+rax], xmm0; add rax, 8; cmp rax, rcx; jne
const ADD: [u8; 24] =
    *b"\xf2\x0f\x10\x04\x06\xf2\x0f\x58\x04\x02\xf2\x0f\x11\x04\x07\x48\x83\xc0\x08\x48\x39\xc8\x75\xe8";

#[test]
fn streams_count_at_any_instruction_and_across_passes_unless_the_cache_holds_them() {
    for offset in [0, 5, 10, 15, 19, 22] {
        assert_eq!(x86(&ADD, offset, |index| index * 2 * MB % (51 * MB)), (6.0, 2.0, Pattern::Contiguous));
    }
    assert_eq!(x86(&ADD, 5, |index| (500 - index) * 2 * MB), (6.0, 2.0, Pattern::Contiguous));
    assert_eq!(x86(&ADD, 5, |index| index * MB / 2 % (5 * MB)), (0.0, 0.0, Pattern::Contiguous));
    let mut random = fastrand::Rng::with_seed(1);
    assert_eq!(x86(&ADD, 5, |_| random.u64(..MB)), (0.0, 0.0, Pattern::Contiguous));
}

#[test]
fn a_tile_counts_whole_when_its_rows_take_turns_in_copies_of_a_loop_of_two_iterations() {
    // addsd xmm0, [rsi+rax]; add rax, 128; cmp rax, rcx; jne
    let code = b"\xf2\x0f\x58\x04\x06\x48\x05\x80\x00\x00\x00\x48\x39\xc8\x75\xf0".repeat(4);
    let mut random = fastrand::Rng::with_seed(5);
    // 256 bytes of each row of 1,024, and about 4,000 rows in each millisecond.
    let in_tile = |index: u64| {
        let row = 4000 * index + random.u64(..40);
        let mut tick = tick(index, CODE + 16 * (row % 4), 1024 * row + 128 * random.u64(..2));
        tick.2[2] = 1024 * row + 256;
        tick
    };
    let loaded = summary(&follow(Isa::X86, (CODE, &code), &Vec::from_iter((0..110).map(in_tile)), 20e6)).0;
    assert!((loaded / 1.024 - 1.0).abs() < 0.03, "{loaded}");
}

#[test]
fn a_loop_that_waits_for_short_pieces_of_rows_is_strided() {
    let pattern = |piece_bytes: u64| {
        let (row_bytes, mut random) = (8 * piece_bytes, fastrand::Rng::with_seed(6));
        let in_piece = |index: u64| {
            let start = row_bytes * (400 * index + random.u64(..20));
            let mut tick = tick(index, CODE + 5, start + 8 * random.u64(..piece_bytes / 8 - 2));
            tick.2[2] = start + piece_bytes;
            tick
        };
        summary(&follow(Isa::X86, (CODE, &ADD), &Vec::from_iter((0..110).map(in_piece)), 20e6)).2
    };
    assert_eq!([pattern(2048), pattern(16384)], [Pattern::Strided, Pattern::Contiguous]);
}

#[test]
fn one_steady_pass_makes_no_stream_of_data_that_the_cache_holds() {
    let mut random = fastrand::Rng::with_seed(7);
    let rax = |index: u64| if (50..60).contains(&index) { (index - 50) * MB / 2 } else { random.u64(..5 * MB) };
    assert_eq!(x86(&ADD, 5, rax), (0.0, 0.0, Pattern::Contiguous));
}

#[test]
fn a_tile_does_not_count_as_whole_rows_while_its_loop_speeds_up() {
    let (mut row, mut random) = (0, fastrand::Rng::with_seed(8));
    // 2,048 bytes of each row of 32,768, in three arrays: 0.6 GB/s, and three times that for a while.
    let in_tile = |index: u64| {
        row += if (60..75).contains(&index) { 300 } else { 100 } + random.u64(..2);
        let mut tick = tick(index, CODE + 5, 32768 * row + 8 * random.u64(..254));
        tick.2[2] = 32768 * row + 2048;
        tick
    };
    let loaded = summary(&follow(Isa::X86, (CODE, &ADD), &Vec::from_iter((0..110).map(in_tile)), 20e6)).0;
    assert!((0.58..0.85).contains(&loaded), "{loaded}");
}

#[test]
fn a_stride_loads_only_the_lines_that_it_touches() {
    // addsd xmm0, [rsi+rax]; add rax, 4096; cmp rax, rcx; jne
    let code = b"\xf2\x0f\x58\x04\x06\x48\x05\x00\x10\x00\x00\x48\x39\xc8\x75\xf0";
    assert_eq!(x86(code, 5, |index| index * 4096 * 50_000), (3.2, 0.0, Pattern::Strided));
}

#[test]
fn pointers_all_over_the_heap_are_latency_with_or_without_a_loop() {
    // mov rax, [rax]; test rax, rax; jne, or ret in its place
    for code in [&b"\x48\x8b\x00\x48\x85\xc0\x75\xf8"[..], b"\x48\x8b\x00\x48\x85\xc0\xc3"] {
        let mut random = fastrand::Rng::with_seed(2);
        assert_eq!(x86(code, 3, |_| DATA + 64 * random.u64(..100 * MB)), (0.6, 0.0, Pattern::Scattered));
        assert_eq!(x86(code, 3, |_| DATA + 64 * random.u64(..1000)).0, 0.0);
    }
}

#[test]
fn a_stream_is_followed_through_a_routine_for_each_cell_and_through_many_short_loops() {
    // movsd xmm0, [rax]; ret
    assert_eq!(x86(b"\xf2\x0f\x10\x00\xc3", 4, |index| DATA / 2 + index * 2 * MB), (2.0, 0.0, Pattern::Partial));
    let (code, mut random) = (ADD.repeat(50), fastrand::Rng::with_seed(4));
    let mut in_any_loop = |rax: &mut dyn FnMut(u64) -> u64| {
        let ticks = (0..110).map(|index| tick(index, CODE + 24 * random.u64(..50), rax(index)));
        let (loaded, _, pattern) = summary(&follow(Isa::X86, (CODE, &code), &Vec::from_iter(ticks), 20e6));
        (loaded.round(), pattern)
    };
    assert_eq!(in_any_loop(&mut |index| index * 2 * MB), (6.0, Pattern::Partial));
    assert_eq!(in_any_loop(&mut |index| fastrand::Rng::with_seed(index).u64(..900 * MB)).1, Pattern::Unpaced);
}

#[test]
fn threads_that_write_in_each_others_way_share_a_sweep() {
    let mut loops = Loops::new(Isa::X86);
    let mut view = |rax: u64| {
        let state = State { registers: &tick(0, CODE, rax).2, stack: &[] };
        loops.view(CODE, &state, &|from, _| ADD[(from - CODE) as usize..].into())
    };
    let glimpse = |index: u64| Glimpse {
        address: CODE,
        registers: &[],
        seconds: index as f64 / 1000.0,
        view: view(index * 8 * MB),
    };
    let mut glimpses = Vec::from_iter((0..110).map(glimpse));
    for (start, gbs) in [(MB, 6.0), (9000 * MB, 24.0)] {
        let views = Vec::from_iter((0..8).filter_map(|index| view(start + index * 97 * MB)));
        assert_eq!(summary(&pace(&mut glimpses, Siblings { views: &views, threads: 4.0 }, [20e6; 3])).0.round(), gbs);
    }
}

#[test]
fn a_loop_that_pauses_is_waiting() {
    // pause; cmp [rsi], eax; jne
    assert_eq!(x86(b"\xf3\x90\x39\x06\x75\xfa", 2, |_| 0), (0.0, 0.0, Pattern::Waiting));
}

#[test]
fn no_code_and_no_registers_make_it_panic() {
    let mut random = fastrand::Rng::with_seed(3);
    for isa in [Isa::X86, Isa::Arm(32)].repeat(150) {
        let back: &[u8] = if isa == Isa::X86 { b"\x75\xbe" } else { b"\x01\xfe\xff\x54" };
        let code = [&Vec::from_iter((0..64).map(|_| random.u8(..)))[..], back].concat();
        let mut extreme = |_| [u64::MAX, 1 << 63, 0, random.u64(..), random.u64(..MB)][random.usize(..5)];
        let ticks = Vec::from_iter(
            (0..30)
                .map(|index| (index as f64, CODE + index % 3 * 4, (0..32).map(&mut extreme).collect(), vec![255; 64])),
        );
        let (loaded, written, _) = summary(&follow(isa, (CODE, &code), &ticks, 1e6));
        assert!((loaded + written).is_finite() && loaded >= 0.0);
    }
}

/// The true GB/s of one kind of `sampled.c`, and what its samples show.
fn emulated(program: &std::path::Path, kind: &str) -> (f64, (f64, f64, Pattern)) {
    // One instruction at a time, so that a sample can fall on any of them.
    let mut qemu = Command::new("qemu-aarch64");
    let out = qemu
        .env("QEMU_SINGLESTEP", "1")
        .env("QEMU_ONE_INSN_PER_TB", "1")
        .args(["-cpu", "max,sve256=on"])
        .arg(program)
        .arg(kind)
        .output()
        .unwrap()
        .stdout;
    let words = Vec::from_iter(out.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)));
    let (true_gbs, start, size) = (words[0] as f64 / 1e9, words[1], words[2] as usize);
    let tick = |it: &[u64]| {
        (it[0] as f64 / 1e9, it[1], it[2..34].into(), it[34..].iter().flat_map(|word| word.to_le_bytes()).collect())
    };
    let ticks = Vec::from_iter(words[3 + size / 8..].chunks(98).map(tick));
    (true_gbs, summary(&follow(Isa::Arm(32), (start, &out[24..24 + size]), &ticks, 1e6)))
}

#[test]
#[ignore = "needs a cross compiler and qemu-user"]
fn cross_compiled_aarch64_loops() {
    let folder = tempfile::tempdir().unwrap();
    let (source, program) =
        (concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/sampled.c"), folder.path().join("sampled"));
    for flags in ["-O2", "-O3", "-O3 -funroll-loops -mcpu=neoverse-n1", "-O3 -ffast-math -march=armv8.2-a+sve"] {
        let mut compiler = Command::new("aarch64-linux-gnu-gcc");
        compiler.args(flags.split(' ')).args(["-static", "-fopenmp", source, "-o"]).arg(&program);
        assert!(compiler.output().unwrap().status.success());
        for kind in ["triad", "stencil2d", "stencil3d", "sparse", "strided", "tiled"] {
            // The emulator's speed wavers on a busy machine.
            let is_right = |_| {
                let (truth, (loaded, _, pattern)) = emulated(&program, kind);
                println!("{flags}, {kind}: {:.2} of the truth, {pattern:?}", loaded / truth);
                (0.7..1.4).contains(&(loaded / truth))
            };
            assert!((0..4).any(is_right));
        }
        let (_, (loaded, ..)) = emulated(&program, "l2");
        assert!(loaded < 0.001, "{loaded}");
    }
}
