//! Setting up and starting a child process.

use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::process::{self, ExitStatus, Output, Stdio};
use std::sync::{Arc, Mutex};

use super::Child;
use crate::io::{OnCancel, offload};
use crate::park::{self, Op};
use crate::report::WaitKind;
use crate::scheduler::hooks::Outsider;
use crate::sys::sync::unpoisoned;

/// Builds and starts a child process, as [`std::process::Command`] does.
///
/// For a setting that has no method here, build std's and convert it with `From`.
#[derive(Debug)]
pub struct Command {
    /// Shared with the pool thread that starts the child.
    inner: Arc<Mutex<process::Command>>,
    /// Which of the standard streams the user has set, by descriptor.
    chosen: [bool; 3],
    kill_on_drop: bool,
}

impl Command {
    /// A command that runs `program`, which is looked for in `PATH` unless it is a path.
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        let inner = Arc::new(Mutex::new(process::Command::new(program)));
        Self { inner, chosen: [false; 3], kill_on_drop: false }
    }

    /// Adds an argument.
    pub fn arg(&mut self, argument: impl AsRef<OsStr>) -> &mut Self {
        let argument = argument.as_ref();
        self.set(|command| command.arg(argument))
    }

    /// Adds arguments.
    pub fn args(&mut self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> &mut Self {
        arguments.into_iter().fold(self, Self::arg)
    }

    /// Sets an environment variable.
    pub fn env(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> &mut Self {
        let (name, value) = (name.as_ref(), value.as_ref());
        self.set(|command| command.env(name, value))
    }

    /// Sets environment variables.
    pub fn envs(
        &mut self,
        variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> &mut Self {
        variables.into_iter().fold(self, |command, (name, value)| command.env(name, value))
    }

    /// Leaves an environment variable out.
    pub fn env_remove(&mut self, name: impl AsRef<OsStr>) -> &mut Self {
        let name = name.as_ref();
        self.set(|command| command.env_remove(name))
    }

    /// Leaves out every environment variable that is not set after this.
    pub fn env_clear(&mut self) -> &mut Self {
        self.set(process::Command::env_clear)
    }

    /// Sets the directory that it starts in.
    pub fn current_dir(&mut self, directory: impl AsRef<Path>) -> &mut Self {
        let directory = directory.as_ref();
        self.set(|command| command.current_dir(directory))
    }

    /// Sets its standard input.
    pub fn stdin(&mut self, stdio: impl Into<Stdio>) -> &mut Self {
        self.choose(0, stdio.into())
    }

    /// Sets its standard output.
    pub fn stdout(&mut self, stdio: impl Into<Stdio>) -> &mut Self {
        self.choose(1, stdio.into())
    }

    /// Sets its standard error.
    pub fn stderr(&mut self, stdio: impl Into<Stdio>) -> &mut Self {
        self.choose(2, stdio.into())
    }

    /// Has a [`Child`] from [`spawn`](Self::spawn) killed when it is dropped. It is off at first.
    pub fn kill_on_drop(&mut self, kill: bool) -> &mut Self {
        self.kill_on_drop = kill;
        self
    }

    /// Starts the child, on the blocking pool. If this future is dropped too late, the child is killed.
    #[track_caller]
    pub fn spawn(&mut self) -> impl Future<Output = io::Result<Child>> + Send {
        let (started, kill) = (self.start(false), self.kill_on_drop);
        async move {
            let mut child = started.await?;
            child.set_kill_on_drop(kill);
            Ok(child)
        }
    }

    /// Runs the child to its end. Cancelled or dropped, it kills the child.
    #[track_caller]
    pub fn status(&mut self) -> impl Future<Output = io::Result<ExitStatus>> + Send {
        let (started, op) = (self.start(false), Op::new());
        async move { started.await?.status_as(op).await }
    }

    /// Runs the child to its end, and collects its output. Cancelled or dropped, it kills the child.
    ///
    /// Unless they have been set, its input is empty and both its outputs are piped.
    #[track_caller]
    pub fn output(&mut self) -> impl Future<Output = io::Result<Output>> + Send {
        let (started, ops) = (self.start(true), [Op::new(), Op::new(), Op::new()]);
        async move { started.await?.output_as(ops).await }
    }

    #[track_caller]
    fn start(&self, capture: bool) -> impl Future<Output = io::Result<Child>> + Send + use<> {
        let (inner, chosen) = (self.inner.clone(), self.chosen);
        offload(WaitKind::Process, OnCancel::FinishIfBegun, move || {
            park::with_schedule(|schedule| schedule.on_outsider(Outsider::Process));
            let command = &mut *unpoisoned(inner.lock());
            let captured = (0..3).filter(|&stream| capture && !chosen[stream]);
            for stream in captured.clone() {
                redirect(command, stream, if stream == 0 { Stdio::null() } else { Stdio::piped() });
            }
            let child = command.spawn();
            for stream in captured {
                redirect(command, stream, Stdio::inherit());
            }
            Child::new(child?)
        })
    }

    fn choose(&mut self, stream: usize, stdio: Stdio) -> &mut Self {
        self.chosen[stream] = true;
        self.set(|command| redirect(command, stream, stdio))
    }

    fn set(&mut self, change: impl FnOnce(&mut process::Command) -> &mut process::Command) -> &mut Self {
        let mut command = unpoisoned(self.inner.lock());
        change(&mut command);
        drop(command);
        self
    }
}

fn redirect(command: &mut process::Command, stream: usize, stdio: Stdio) -> &mut process::Command {
    match stream {
        0 => command.stdin(stdio),
        1 => command.stdout(stdio),
        _ => command.stderr(stdio),
    }
}

impl From<process::Command> for Command {
    fn from(command: process::Command) -> Self {
        // Only its debug form tells which streams are set. Arguments are escaped there, so none can pass for a field.
        let fields = format!("{command:#?}");
        let chosen =
            ["stdin", "stdout", "stderr"].map(|stream| fields.contains(&format!("\n    {stream}: Some(")));
        Self { inner: Arc::new(Mutex::new(command)), chosen, kill_on_drop: false }
    }
}
