//! Tests of the built command, as a user runs it.

mod against;
mod complex;
mod emit;
mod explain;
mod fused;
mod reports;
mod run;
mod tune;

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tempfile::TempDir;

/// A = [1 0 2; 0 -3 0].
const A: &str = "%%MatrixMarket matrix coordinate real general\n2 3 3\n1 1 1\n1 3 2\n2 2 -3\n";

/// An array file, from values listed column by column.
fn array(rows: usize, values: &[f64]) -> String {
    let lines: String = values.iter().map(|value| format!("{value:?}\n")).collect();
    format!("%%MatrixMarket matrix array real general\n{rows} {}\n{lines}", values.len() / rows)
}

/// A folder to work in. It holds `a.mtx`, and `tet.mtx`, a real operator with symmetries.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("a.mtx", A);
        folder.write("tet.mtx", include_str!("../../../data/tet-p3-faces.mtx"));
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.env_remove("FSSPMDM_TARGET").env_remove("FSSPMDM_SUMMATION");
        command
    }

    /// The command with these arguments, which are split at spaces.
    fn fsspmdm(&self, arguments: &str) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_fsspmdm"));
        command.args(arguments.split(' ').filter(|argument| !argument.is_empty()));
        command
    }

    fn run(&self, arguments: &str) -> Ran {
        Ran::new(&mut self.fsspmdm(arguments), "")
    }
}

#[derive(Debug)]
struct Ran {
    code: Option<i32>,
    output: String,
    errors: String,
}

impl Ran {
    fn new(command: &mut Command, input: &str) -> Self {
        let mut child = command.spawn().unwrap();
        // A command that is refused may never read its input.
        _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        let ended = child.wait_with_output().unwrap();
        let [output, errors] = [ended.stdout, ended.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let is_clean = output.chars().chain(errors.chars()).all(|shown| shown == '\n' || !shown.is_control());
        assert!(is_clean, "control characters in {output:?} or {errors:?}");
        Self { code: ended.status.code(), output, errors }
    }

    /// Asserts success, and that standard output has all of `parts`.
    #[track_caller]
    fn prints(self, parts: &[&str]) -> Self {
        assert!(self.code == Some(0) && parts.iter().all(|part| self.output.contains(part)), "{self:#?}");
        self
    }

    #[track_caller]
    fn fails(self, code: i32, message: &str) -> Self {
        assert!(self.code == Some(code) && self.errors.contains(message), "{self:#?}");
        self
    }
}

#[test]
fn help_succeeds_and_mistakes_exit_with_2() {
    let folder = Folder::new();
    folder.run("--help").prints(&["run", "tune", "explain", "Exit codes"]);
    folder.run("--version").prints(&[env!("CARGO_PKG_VERSION")]);
    folder.run("").fails(2, "Usage");
    folder.run("run a.mtx --n 0").fails(2, "whole number");
    folder.run("run a.mtx --alpha nan").fails(2, "finite");
    folder.run("run a.mtx --target mmx").fails(2, "avx2");
    folder.run("run a.mtx --\x1b[2J").fails(2, "unexpected argument");
}
