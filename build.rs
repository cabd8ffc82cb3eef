//! Builds the marker library, which memsat embeds because `cargo install` delivers only executables.

use std::{env, path::Path, process::Command};

/// The loader knows a preloaded library by its soname: programs are linked to the first, and open the second by name.
const SONAMES: [&str; 2] = ["libmemsat-markers.so", "liblikwid.so"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=markers");
    for name in SONAMES {
        let mut rustc = Command::new(env::var("RUSTC")?);
        rustc.args(["markers/lib.rs", "--edition=2024", "--crate-type=cdylib", "--crate-name=memsat_markers"]);
        rustc.args(["--target", &env::var("TARGET")?, "-o"]).arg(Path::new(&env::var("OUT_DIR")?).join(name));
        // A static memsat still needs a shared library here, so the build's own flags are not passed on.
        rustc.args(["-Copt-level=3", "-Clto", "-Cpanic=abort", "-Cstrip=symbols", "-Ctarget-feature=-crt-static"]);
        rustc.arg(format!("-Clink-arg=-Wl,-soname,{name}"));
        rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
        if !rustc.status()?.success() {
            return Err("cannot build the marker library".into());
        }
    }
    Ok(())
}
