//! A running child process.

use std::future::poll_fn;
use std::os::fd::OwnedFd;
use std::pin::pin;
use std::process::{self, ExitStatus, Output};
use std::sync::Arc;
use std::task::Poll;
use std::{fmt, io};

use rustix::process::Pid;

use super::exit::notice_of_exit;
use super::orphans;
use crate::Wait;
use crate::io::{Device, PipeReader, PipeWriter};
use crate::park::{self, Op};
use crate::report::WaitKind;

/// A child process. Dropped, it runs on, and is reaped when it ends.
///
/// ```
/// use hueless::{prelude::*, process::Command};
/// use std::{io::Write, process::Stdio};
///
/// let mut child = Command::new("cat").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().wait()?;
/// child.stdin.take().unwrap().write_all(b"echo")?;
/// assert_eq!(child.output().wait()?.stdout, b"echo");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Child {
    /// Its standard input, if that was piped.
    pub stdin: Option<PipeWriter>,
    /// Its standard output, if that was piped.
    pub stdout: Option<PipeReader>,
    /// Its standard error, if that was piped.
    pub stderr: Option<PipeReader>,
    // Apart, so that `Child` has no destructor and its pipes can be moved out.
    process: Process,
}

impl Child {
    /// It is killed if it is dropped, until [`set_kill_on_drop`](Self::set_kill_on_drop) says otherwise.
    pub(super) fn new(mut child: process::Child) -> io::Result<Self> {
        let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let process = Process { child: Some(child), notice: None, kill_on_drop: true };
        Ok(Self {
            stdin: stdin.map(PipeWriter::from_std).transpose()?,
            stdout: stdout.map(PipeReader::from_std).transpose()?,
            stderr: stderr.map(PipeReader::from_std).transpose()?,
            process,
        })
    }

    pub(super) fn set_kill_on_drop(&mut self, kill: bool) {
        self.process.kill_on_drop = kill;
    }

    /// Its process identifier. Once its status has been taken, that may belong to another process.
    pub fn id(&self) -> u32 {
        self.process.child.as_ref().expect(PRESENT).id()
    }

    /// Sends it `SIGKILL`, unless it has ended. It does not wait.
    pub fn kill(&mut self) -> io::Result<()> {
        self.process.child().kill()
    }

    /// How it ended, or `None` if it still runs.
    pub fn try_status(&mut self) -> io::Result<Option<ExitStatus>> {
        self.process.child().try_wait()
    }

    /// Closes its standard input, and waits for it to end. A cancel ends the wait and not the child.
    #[track_caller]
    pub fn status(&mut self) -> impl Future<Output = io::Result<ExitStatus>> + Send {
        self.status_as(Op::new())
    }

    /// [`status`](Self::status) and [`.wait()`](crate::Wait::wait) in one, as on std's `Child`.
    #[track_caller]
    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        self.status().wait()
    }

    pub(super) async fn status_as(&mut self, op: Op) -> io::Result<ExitStatus> {
        let _held = hold_test_clock();
        self.stdin = None;
        self.process.status(op).await
    }

    /// Closes its standard input, reads its piped output to the end, and waits for it to end.
    ///
    /// Cancelled or dropped, it drops the child and what was read.
    #[track_caller]
    pub fn output(self) -> impl Future<Output = io::Result<Output>> + Send {
        self.output_as([Op::new(), Op::new(), Op::new()])
    }

    pub(super) async fn output_as(mut self, [out_op, err_op, op]: [Op; 3]) -> io::Result<Output> {
        let _held = hold_test_clock();
        self.stdin = None;
        let mut drains = [pin!(drain(self.stdout.take(), out_op)), pin!(drain(self.stderr.take(), err_op))];
        let mut drained = [None, None];
        // Both at once, or the child could fill one pipe while we wait on the other.
        poll_fn(|cx| {
            for (drain, bytes) in drains.iter_mut().zip(&mut drained).filter(|(_, bytes)| bytes.is_none()) {
                if let Poll::Ready(all) = drain.as_mut().poll(cx)? {
                    *bytes = Some(all);
                }
            }
            if drained.iter().all(Option::is_some) { Poll::Ready(io::Result::Ok(())) } else { Poll::Pending }
        })
        .await?;
        let [stdout, stderr] = drained.map(Option::unwrap_or_default);
        Ok(Output { status: self.process.status(op).await?, stdout, stderr })
    }
}

/// A child takes real time, so a test's clock must not jump to a deadline while one is waited for.
fn hold_test_clock() -> Option<Arc<()>> {
    park::with_schedule(|schedule| schedule.hold_clock())
}

async fn drain(pipe: Option<PipeReader>, op: Op) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.as_async().read_to_end_as(op, &mut bytes).await?;
    }
    Ok(bytes)
}

const PRESENT: &str = "only the destructor takes the child";

struct Process {
    child: Option<process::Child>,
    /// Made at the first wait, so that a child that nobody waits for costs no descriptor.
    notice: Option<Device<OwnedFd>>,
    kill_on_drop: bool,
}

impl Process {
    fn child(&mut self) -> &mut process::Child {
        self.child.as_mut().expect(PRESENT)
    }

    async fn status(&mut self, mut op: Op) -> io::Result<ExitStatus> {
        let child = self.child.as_mut().expect(PRESENT);
        let known = poll_fn(|cx| op.poll(cx, WaitKind::Process, 0, |_| Poll::Ready(child.try_wait())));
        if let Some(status) = known.await?? {
            return Ok(status);
        }
        let notice = match &mut self.notice {
            Some(notice) => notice,
            none => none.insert(Device::new(notice_of_exit(Pid::from_child(child))?)),
        };
        let ended = |_: &OwnedFd| child.try_wait()?.ok_or_else(|| io::ErrorKind::WouldBlock.into());
        notice.retry(op, WaitKind::Process, ended).await
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.kill_on_drop {
            let _ = self.child().kill();
        }
        orphans::adopt(self.child.take().expect(PRESENT));
    }
}

impl fmt::Debug for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.child.as_ref().expect(PRESENT).id().fmt(f)
    }
}
