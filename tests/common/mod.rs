//! Running memsat in a folder of its own. Each test program uses a part of this.
#![allow(dead_code)]

use serde_json::Value;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::Command;

pub const PROJECT: &str = env!("CARGO_MANIFEST_DIR");
pub const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1.json");

/// `MEMSAT_BINARY` names a release build, for the checks that a debug build is too slow for.
pub fn binary() -> PathBuf {
    std::env::var_os("MEMSAT_BINARY").map_or(env!("CARGO_BIN_EXE_memsat").into(), PathBuf::from)
}

/// What programs need to start, and package managers to reach their packages.
fn is_handed_on(variable: &str) -> bool {
    let names = [
        "HOME",
        "USER",
        "TMPDIR",
        "LD_LIBRARY_PATH",
        "JACOBI_PASSES",
        "MEMSAT_DATA",
        "MEMSAT_TOOLS",
        "LLVM_PROFILE_FILE",
    ];
    let parts = ["PIP_", "PROXY", "CERT", "CA_BUNDLE", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"];
    names.contains(&variable) || parts.iter().any(|part| variable.to_uppercase().contains(part))
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, 0, "{}\n{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok().out).unwrap()
    }

    #[track_caller]
    pub fn fails(self, code: i32, words: &str) {
        assert!(self.code == code && self.err.contains(words) && !self.err.contains("panicked"), "{self:?}");
    }
}

pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// A bash script with memsat on its `PATH`, a cache of its own, and `$PROJECT` and `$FIXTURE` set.
    pub fn command(&self, script: &str) -> Command {
        let path = format!("{}:{}", binary().parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut command = Command::new("bash");
        command.args(["-c", script]).current_dir(self.0.path()).stdin(std::process::Stdio::null());
        // A packager's build may run in a Slurm step or under mpirun, whose variables would make memsat a rank.
        command.env_clear().envs(std::env::vars_os().filter(|(name, _)| is_handed_on(&name.to_string_lossy())));
        command.env("PATH", path).env("XDG_CACHE_HOME", self.path("cache"));
        command.env("PROJECT", PROJECT).env("FIXTURE", FIXTURE);
        // SAFETY: `signal` may be called between fork and exec, and the default action runs none of our code.
        unsafe {
            command.pre_exec(|| {
                // Under nohup or in the background some are ignored, and a shell could not trap those.
                for signal in 1..libc::SIGSYS {
                    libc::signal(signal, libc::SIG_DFL);
                }
                Ok(())
            });
        }
        command
    }

    pub fn sh(&self, script: &str) -> Ran {
        let output = self.command(script).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        Ran { code: output.status.code().or(output.status.signal().map(|signal| 128 + signal)).unwrap(), out, err }
    }

    pub fn write(&self, name: &str, content: impl ToString) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content.to_string()).unwrap();
    }

    /// Writes `reference`: the fixture, passed off as this machine's, so that there is a verdict to withhold.
    pub fn write_reference(&self) {
        let mut reference = fixture();
        reference["machine"] = self.sh("memsat topology --json").json()["machine"].take();
        self.write("reference/record.json", reference);
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    #[track_caller]
    pub fn record(&self, dir: &str) -> Value {
        serde_json::from_str(&self.read(&format!("{dir}/record.json"))).unwrap()
    }
}

pub fn fixture() -> Value {
    serde_json::from_str(&std::fs::read_to_string(FIXTURE).unwrap()).unwrap()
}

#[track_caller]
pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

#[track_caller]
pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

/// The item of a list whose `key` is `wanted`.
#[track_caller]
pub fn find<'a>(items: &'a Value, key: &str, wanted: &str) -> &'a Value {
    list(items).iter().find(|item| item[key] == wanted).unwrap_or_else(|| panic!("no {key} {wanted} in {items}"))
}

pub fn warns(record: &Value, kind: &str) -> bool {
    list(&record["warnings"]).iter().any(|warning| warning["kind"] == kind)
}

/// Runs `command` with a loopback, a host name and processes of its own, so that its servers end with it. Needs root.
pub fn apart(most_seconds: u32, command: &str) -> String {
    // unshare does not pass a gentler signal on.
    format!("timeout -s KILL {most_seconds} unshare --net --uts --ipc --pid --fork --kill-child --mount-proc {command}")
}

#[track_caller]
pub fn assert_near(found: f64, expected: f64, tolerance: f64, what: &str) {
    println!("{what}: {found:.4} against {expected:.4}, ratio {:.3}", found / expected);
    assert!(
        (found - expected).abs() <= tolerance * expected.abs(),
        "{what}: {found} is not within {tolerance} of {expected}"
    );
}
