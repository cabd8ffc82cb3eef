use super::*;
use crate::code::operations::{arm, x86};
use object::{Object, ObjectSection, ObjectSymbol};
use std::process::Command;

/// `horner` of `flops.c`, from gcc. `rcx` counts the elements up to `rsi`, and `rax` walks from 0x1000 up to `rdx`.
const HORNER: [&[u8]; 13] = [
    &[0xf2, 0x41, 0x0f, 0x10, 0x0c, 0xc8],
    &[0x48, 0x8d, 0x05, 0xf3, 0x0f, 0, 0],
    &[0x66, 0x0f, 0xef, 0xc0],
    &[0xf2, 0x0f, 0x59, 0xc1],
    &[0x48, 0x83, 0xc0, 0x08],
    &[0xf2, 0x0f, 0x58, 0x40, 0xf8],
    &[0x48, 0x39, 0xc2],
    &[0x75, 0xee],
    &[0xf2, 0x0f, 0x11, 0x04, 0xcf],
    &[0x48, 0x83, 0xc1, 0x01],
    &[0x48, 0x39, 0xce],
    &[0x75, 0xcf],
    &[0xc3],
];

#[test]
fn an_inner_loops_length_follows_from_its_counter_if_the_samples_agree() {
    let operations = Vec::from_iter(x86::operations(&HORNER.concat(), 0));
    let parts = |rax: u64| {
        let sample =
            Sample { shift: 0x7000, registers: vec![rax, 0, 0, 0x8000 + 8 * 40, 0, 0, 0, 0, 0], ..Sample::default() };
        Vec::from_iter(of_function(0, &operations, &Samples::from([(17, vec![&sample])])).into_iter().map(|it| it.0))
    };
    let [_, outer, inner] = &parts(0x8010)[..] else { panic!("there are two loops") };
    assert_eq!((outer.flops, outer.accesses.len(), inner.flops, inner.outer), (0, 2, 2, Some(1)));
    assert_eq!(inner.repeats, Repeats::Times { count: 40.0, is_guarded: false });
    assert_eq!(parts(0x9000)[2].repeats, Repeats::Unknown);
}

#[test]
fn a_loops_pace_follows_from_its_addresses_only_if_they_move_steadily() {
    // `addsd (%rax), %xmm0`, `add $8, %rax`, and `jne` to the start.
    let operations = Vec::from_iter(x86::operations(&[0xf2, 0x0f, 0x58, 0x00, 0x48, 0x83, 0xc0, 0x08, 0x75, 0xf6], 0));
    let pace = |apart: usize, address: fn(u64) -> u64| {
        let sample = |at: usize| Sample {
            number: (at / 20, at % 20),
            seconds: 0.01 * at as f64,
            shift: 0,
            registers: vec![address(at as u64)],
        };
        let samples = Vec::from_iter((0..200).step_by(apart).map(sample));
        of_function(0, &operations, &Samples::from([(4, samples.iter().collect())]))[1].0.pace.map(f64::round)
    };
    assert_eq!([pace(1, |at| at % 7 * 8000), pace(2, |at| at % 14 * 8000)], [Some(1e5), Some(2e5)]);
    assert_eq!([pace(1, |at| fastrand::Rng::with_seed(at).u64(..1 << 30)), pace(1, |_| 64)], [None; 2]);
}

#[test]
fn arithmetic_that_may_be_jumped_over_or_masked_is_kept_apart() {
    // `ucomisd (%rdi), %xmm1`, `jbe` over an `addsd`, `vmulpd` under `k1`, `maxsd`, `add $8, %rdi`, and `jne` to the start.
    let code: [&[u8]; 8] = [
        &[0x66, 0x0f, 0x2e, 0x0f],
        &[0x76, 0x04],
        &[0xf2, 0x0f, 0x58, 0xc1],
        &[0x62, 0xf1, 0xf5, 0x49, 0x59, 0xc2],
        &[0xf2, 0x0f, 0x5f, 0xc1],
        &[0x48, 0x83, 0xc7, 0x08],
        &[0x75, 0xe6],
        &[0xc3],
    ];
    let parts = of_function(0, &Vec::from_iter(x86::operations(&code.concat(), 0)), &Samples::new());
    let [_, (each, _), (skipped, _)] = &parts[..] else { panic!("there is a loop and a branch") };
    assert_eq!((each.flops, each.masked_flops, each.disputed_flops, each.accesses.len()), (0, 8, 1, 1));
    assert_eq!((skipped.flops, skipped.repeats, skipped.outer), (1, Repeats::AtMostOnce, Some(1)));
}

#[test]
fn any_bytes_divide_into_parts_without_an_instruction_in_two() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let code = Vec::from_iter(
            (0..400)
                .map(|_| if random.bool() { random.u8(..) } else { random.choice([0x75, 0xeb, 0xf0, 0x14]).unwrap() }),
        );
        for operations in [Vec::from_iter(x86::operations(&code, 0)), Vec::from_iter(arm::operations(&code, 0, 256))] {
            let parts = of_function(0, &operations, &Samples::new());
            let sites = Vec::from_iter(parts.iter().flat_map(|(part, _)| &part.sites));
            assert_eq!(BTreeSet::from_iter(&sites).len(), sites.len());
            assert!(parts.iter().enumerate().all(|(number, (part, _))| part.outer < Some(number)));
        }
    }
}

fn output(command: &str) -> Vec<u8> {
    let output = Command::new("sh").args(["-ec", command]).current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap();
    assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// Of a line of the disassembler's, with vectors of 256 bits.
fn flops_by_name(line: &str) -> u32 {
    let mut words = line.split('\t').skip(1);
    let (name, operands) = (words.next().unwrap_or(""), words.next().unwrap_or(""));
    let in_lane = match name {
        "fadd" | "fsub" | "fmul" | "fdiv" | "faddp" | "fadda" | "faddv" | "fsqrt" => 1,
        "fmadd" | "fmsub" | "fmla" | "fmls" | "fmad" | "fnmsub" => 2,
        _ => 0,
    };
    let operands = if operands.contains('z') { operands } else { operands.split(',').next().unwrap() };
    let lanes =
        [(".4s", 4), (".2s", 2), (".2d", 2), (".s", 8), (".d", 4)].into_iter().find(|it| operands.contains(it.0));
    in_lane * lanes.map_or(1, |it| it.1)
}

#[test]
#[ignore = "needs aarch64-linux-gnu-gcc"]
fn cross_compiled_loops_have_their_known_flops() {
    let builds = [("-O2 -fno-tree-vectorize", 0), ("-O3", 128), ("-O3 -march=armv8.2-a+sve", 256)];
    for ((flags, bits), (real, real_bits)) in
        builds.into_iter().flat_map(|it| [(it, ("float", 32)), (it, ("double", 64))])
    {
        let build = format!(
            "o=$(mktemp); trap 'rm $o' EXIT; aarch64-linux-gnu-gcc {flags} -DREAL={real} -c ../tests/programs/flops.c -o $o"
        );
        let file = output(&format!("{build}; cat $o"));
        let file = object::File::parse(&file[..]).unwrap();
        let text = file.section_by_name(".text").unwrap().data().unwrap();
        let listing = output(&format!(
            "{build}; aarch64-linux-gnu-objdump -d -j .text --no-show-raw-insn $o | grep -P '^ +[0-9a-f]+:'"
        ));
        let listing = String::from_utf8(listing).unwrap();
        assert_eq!(listing.lines().count(), text.len() / 4);
        for (operation, line) in arm::operations(text, 0, 256).zip(listing.lines()) {
            assert_eq!(operation.arithmetic.map_or(0, |it| it.flops), flops_by_name(line), "{line}");
        }
        let lanes = (bits / real_bits).max(1);
        for (name, flops, accesses) in
            [("triad", 2, 3), ("stencil2d", 4, 5), ("stencil3d", 8, 8), ("polynomial", 17, 2)]
        {
            let symbol = file.symbol_by_name(name).unwrap();
            let code = &text[symbol.address() as usize..][..symbol.size() as usize];
            let parts = of_function(0, &Vec::from_iter(arm::operations(code, 0, 256)), &Samples::new());
            let (widest, _) = parts.iter().filter(|it| it.1.is_some()).max_by_key(|it| it.0.flops).unwrap();
            let words = Vec::from_iter(widest.accesses.iter().map(|it| it.1));
            assert_eq!((widest.flops, widest.vector_bits), (flops * lanes, lanes * real_bits), "{name} {flags} {real}");
            // A compiler may keep a neighbour in a register, and scalar code may load two at once.
            let are_whole = words.iter().all(|&it| it == bits as f32 / 64.0);
            assert!(
                bits == 0 || are_whole && (accesses - 1..=accesses).contains(&words.len()),
                "{name} {flags} {real}: {words:?}"
            );
        }
    }
}
