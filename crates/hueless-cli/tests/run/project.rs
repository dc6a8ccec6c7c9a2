//! A directory of scripts, and running them.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use tempfile::TempDir;

/// Only guards against a hang.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Project(TempDir);

#[derive(Debug)]
pub struct Outcome {
    pub stdout: String,
    pub stderr: String,
    pub code: Option<i32>,
}

pub fn hueless_run() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hueless"));
    command.arg("run");
    command
}

/// Runs a script that stands alone.
pub fn run(name: &str, source: &str) -> Outcome {
    Project::new(&[(name, source)]).run(name)
}

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn run(&self, file: impl AsRef<Path>) -> Outcome {
        self.outcome(hueless_run().arg(file.as_ref()))
    }

    pub fn outcome(&self, command: &mut Command) -> Outcome {
        let (stdout, stderr) = (self.path(".stdout"), self.path(".stderr"));
        command.current_dir(self.0.path()).stdin(Stdio::null());
        command.stdout(File::create(&stdout).unwrap()).stderr(File::create(&stderr).unwrap());
        let code = Process(command.spawn().unwrap()).exit_code();
        Outcome {
            stdout: fs::read_to_string(stdout).unwrap(),
            stderr: without_stalls(&fs::read_to_string(stderr).unwrap()),
            code,
        }
    }
}

/// A loaded machine can stall any task. The advice under such a report is indented.
fn without_stalls(stderr: &str) -> String {
    let mut is_stall = false;
    let is_kept = |line: &&str| {
        is_stall = (line.starts_with("hueless: task ") && line.contains(" has blocked its thread"))
            || (is_stall && line.starts_with("  "));
        !is_stall
    };
    stderr.split_inclusive('\n').filter(is_kept).collect()
}

/// Ends with the test.
pub struct Process(pub Child);

impl Process {
    pub fn exit_code(&mut self) -> Option<i32> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Some(status) = self.0.try_wait().unwrap() {
                return status.code();
            }
            assert!(Instant::now() < deadline, "the script did not end");
            thread::sleep(Duration::from_millis(2));
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Outcome {
    /// It printed these lines, said nothing else, and succeeded.
    #[track_caller]
    pub fn prints(&self, lines: &[&str]) {
        self.ends(0, lines);
        assert_eq!(self.stderr, "");
    }

    #[track_caller]
    pub fn ends(&self, code: i32, lines: &[&str]) -> &Self {
        assert_eq!(
            (self.code, &self.stdout.lines().collect::<Vec<_>>()[..]),
            (Some(code), lines),
            "{}",
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.stderr.contains(text), "no {text:?} in:\n{}", self.stderr);
        self
    }
}
