//! Child processes.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use hueless::cancel::Reason;
use hueless::prelude::*;
use hueless::process::{Child, Command};
use rustix::process::{Pid, test_kill_process};

use crate::fixtures::{assert_cancelled, cancel_when_parked};
use crate::support::tasks::{COLOURS, join_all};
use crate::support::{eventually, run};

fn shell(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]);
    command
}

/// A child that runs until the writer is dropped.
fn cat(kill_on_drop: bool) -> (Child, io::PipeWriter) {
    let (reader, writer) = io::pipe().unwrap();
    let mut command = Command::new("cat");
    (command.stdin(reader).stdout(Stdio::piped()).kill_on_drop(kill_on_drop).spawn().wait().unwrap(), writer)
}

/// A zombie still answers to its identifier.
fn wait_until_reaped(id: u32) {
    eventually(|| test_kill_process(Pid::from_raw(id as i32).unwrap()).is_err());
}

#[test]
fn output_drains_both_pipes_at_once() {
    for colour in COLOURS {
        run(1, move || {
            let script = "head -c 300000 /dev/zero >&2; cat; printf \"$WORD\"; pwd; exit 3";
            let output = async { shell(script).env("WORD", "in ").current_dir("/").output().await };
            let output = colour.start(output).wait().unwrap().unwrap();
            assert_eq!((output.status.code(), output.stderr.len()), (Some(3), 300_000));
            assert_eq!(output.stdout, b"in /\n");
        });
    }
}

#[test]
fn each_of_many_children_gives_its_own_status() {
    run(2, || {
        let exit = |code| hueless::go(move || shell(&format!("exit {code}")).status().wait().unwrap().code());
        assert_eq!(join_all((0..40).map(exit)), (0..40).map(Some).collect::<Vec<_>>());
    });
}

#[test]
fn a_command_can_be_used_again_and_keeps_its_streams() {
    run(1, || {
        let mut command = shell("echo hidden >&2");
        command.stderr(Stdio::null());
        assert_eq!(command.output().wait().unwrap().stderr, b"");
        let mut child = command.spawn().wait().unwrap();
        assert!(child.stdout.is_none() && child.status().wait().unwrap().success());

        // An emulator cannot tell of a failed start, so std is the measure.
        let ours = Command::new("/no/such/program").status().wait();
        let theirs = std::process::Command::new("/no/such/program").status();
        assert_eq!(ours.map_err(|error| error.kind()), theirs.map_err(|error| error.kind()));
    });
}

#[test]
fn a_cancel_ends_the_wait_for_a_child_and_not_the_child() {
    for colour in COLOURS {
        run(1, move || {
            let (mut child, _input) = cat(false);
            let (status, mut child) =
                cancel_when_parked(colour, async move { (child.status().await, child) });
            assert_cancelled(status, Reason::Requested);
            assert_eq!(child.try_status().unwrap(), None);
            child.kill().unwrap();
            assert_eq!(child.status().wait().unwrap().signal(), Some(libc::SIGKILL));
            assert_eq!(child.status().wait().unwrap().signal(), Some(libc::SIGKILL));
        });
    }
}

#[test]
fn a_dropped_child_runs_on_and_leaves_no_zombie_even_after_its_runtime() {
    let (id, output, mut input) = run(1, || {
        let (mut child, input) = cat(false);
        (child.id(), child.stdout.take().unwrap(), input)
    });
    input.write_all(b"alive").unwrap();
    drop(input);
    assert_eq!(io::read_to_string(output).unwrap(), "alive");
    wait_until_reaped(id);
}

#[test]
fn kill_on_drop_kills_and_reaps() {
    run(1, || {
        let (child, _input) = cat(true);
        let id = child.id();
        drop(child);
        wait_until_reaped(id);
    });
}

#[test]
fn a_cancelled_run_kills_the_child() {
    run(1, || {
        let ((input, _open), (output, writer)) = (io::pipe().unwrap(), io::pipe().unwrap());
        let task =
            hueless::spawn(async { shell("echo $$; exec cat").stdin(input).stdout(writer).status().await });
        let id = BufReader::new(output).lines().next().unwrap().unwrap().parse().unwrap();
        task.cancel();
        assert_cancelled(task.wait().unwrap(), Reason::Requested);
        wait_until_reaped(id);
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_child_with_a_parent_death_signal_outlives_the_runtime_that_started_it() {
    use std::os::unix::process::CommandExt;
    let cat = || {
        let mut command = std::process::Command::new("cat");
        let die_with_parent =
            || Ok(rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?);
        // SAFETY: the closure makes one system call.
        unsafe { command.stdin(Stdio::piped()).pre_exec(die_with_parent) };
        command
    };
    crate::support::alone(&[], move || {
        let before = crate::support::process::threads();
        let (mut ours, from_std) = run(2, move || {
            let std_spawn = move || cat().spawn().unwrap();
            let from_std = join_all([hueless::go(std_spawn), hueless::spawn_thread(std_spawn)]);
            (Command::from(cat()).spawn().wait().unwrap(), from_std)
        });
        // Nothing signals that a thread has stayed. Too short a pause would only let a fault pass.
        std::thread::sleep(100 * crate::support::MS);
        assert!(from_std.into_iter().all(|mut child| child.wait().unwrap().success()));
        drop(ours.stdin.take());
        eventually(|| ours.try_status().unwrap().inspect(|status| assert!(status.success())).is_some());
        eventually(|| crate::support::process::threads() == before);
    });
}

#[test]
fn output_keeps_the_streams_that_a_std_command_had() {
    let (reader, mut writer) = io::pipe().unwrap();
    writer.write_all(b"input").unwrap();
    let mut command = std::process::Command::new("head");
    command.args(["-c", "5"]).env("SLY", "\n    stdout: Some(").stdin(reader);
    assert_eq!(Command::from(command).output().wait().unwrap().stdout, b"input");
}
