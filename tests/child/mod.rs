//! Runs part of a test in another process, where it can have an environment of its own.

use std::env;
use std::process::{Command, Stdio};

const ROLE: &str = "TEST_CHILD";

/// What the parent has passed to [`command`], if this process is a child.
pub fn role() -> Option<String> {
    env::var(ROLE).ok()
}

/// A command that runs the calling test again, with none of the library's settings.
pub fn command(role: &str) -> Command {
    // Under an emulator, the child needs it too.
    let prefix = format!("CARGO_TARGET_{}_", env::consts::ARCH.to_uppercase());
    let runner = env::vars().find(|(name, _)| name.starts_with(&prefix) && name.ends_with("_RUNNER"));
    let mut words: Vec<_> = runner.iter().flat_map(|runner| runner.1.split_whitespace()).map(Into::into).collect();
    words.push(env::current_exe().unwrap());
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).args([std::thread::current().name().unwrap(), "--exact", "--nocapture"]);
    for (name, _) in env::vars().filter(|(name, _)| name.starts_with("FSSPMDM_")) {
        command.env_remove(name);
    }
    command.env(ROLE, role).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Waits for a child to pass, and returns its standard error.
pub fn finish(child: std::process::Child) -> String {
    let output = child.wait_with_output().unwrap();
    let (said, complaints) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success() && said.contains("1 passed"), "{said}{complaints}");
    complaints.into()
}

pub fn run(command: &mut Command) -> String {
    finish(command.spawn().unwrap())
}
