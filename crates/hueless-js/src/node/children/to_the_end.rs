//! A child that the script waits for: the sync forms.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::process::ExitStatus;
use std::sync::{Mutex, PoisonError};
use std::task::Poll;
use std::time::Duration;

use hueless::io::{PipeReader, PipeWriter};
use hueless::process::Command;
use rquickjs::{ArrayBuffer, Object, Result, Value};

use super::pipes::CAPACITY;
use super::{ending, launch, send_signal};
use crate::host::{self, Lease};
use crate::node::modules::charge::copy_out;
use crate::node::modules::failure::Failure;

/// The longest `ArrayBuffer` that the engine makes.
const MOST_OUTPUT: usize = i32::MAX as usize;

struct Bounds {
    time: Duration,
    room: Mutex<Room>,
    kill_signal: i32,
}

/// For both outputs together.
struct Room {
    most: usize,
    /// Several workers may be collecting at once, under one memory limit.
    used: Lease,
}

impl Room {
    fn take(&mut self, count: usize) -> bool {
        let wanted = self.used.bytes() + count;
        wanted <= self.most && self.used.resize(wanted)
    }
}

struct Ended {
    id: u32,
    status: ExitStatus,
    outputs: [Vec<u8>; 2],
    trouble: Option<io::Error>,
}

/// Gives what the child printed and how it ended, with a `failure` if it was cut short or never began.
pub(super) fn run(plan: Object<'_>) -> Result<Object<'_>> {
    let (ctx, command) = (plan.ctx(), launch::command(&plan)?);
    let input = plan.get::<_, Option<Value>>("input")?.map(|input| copy_out(ctx, &input)).transpose()?;
    let (input, _charge) = input.unwrap_or_default();
    let milliseconds = plan.get::<_, Option<f64>>("timeout")?.filter(|&it| it > 0.0);
    let most = MOST_OUTPUT.min(plan.get::<_, f64>("maxBuffer")? as usize);
    let used = host::current().lease(0).ok_or_else(|| host::stopped(ctx))?;
    let bounds = Bounds {
        time: milliseconds
            .and_then(|it| Duration::try_from_secs_f64(it / 1000.0).ok())
            .unwrap_or(Duration::MAX),
        room: Mutex::new(Room { most, used }),
        kill_signal: plan.get("killSignal")?,
    };
    let result = Object::new(ctx.clone())?;
    let trouble = match host::block_on(ctx, attend(command, input, bounds))? {
        Ok(Ended { id, status, outputs: [stdout, stderr], trouble }) => {
            let (code, signal) = ending(status);
            result.set("pid", id)?;
            result.set("code", code)?;
            result.set("signal", signal)?;
            result.set("stdout", ArrayBuffer::new_copy(ctx.clone(), stdout)?)?;
            result.set("stderr", ArrayBuffer::new_copy(ctx.clone(), stderr)?)?;
            trouble
        }
        Err(error) => Some(error),
    };
    result.set("failure", trouble.map(Failure::of("spawnSync")))?;
    Ok(result)
}

async fn attend(mut command: Command, input: Vec<u8>, bounds: Bounds) -> io::Result<Ended> {
    let mut child = command.kill_on_drop(true).spawn().await?;
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (mut outputs, mut unread, room) = ([Vec::new(), Vec::new()], None, &bounds.room);
    let outcome = {
        let [out, err] = &mut outputs;
        let fed = pin!(async {
            unread = feed(stdin, &input).await;
            Ok(())
        });
        let (out, err) = (pin!(collect(stdout, out, room)), pin!(collect(stderr, err, room)));
        let exited = pin!(async { child.status().await.map(drop) });
        hueless::time::timeout(bounds.time, all(vec![fed, out, err, exited])).await
    };
    let trouble = outcome.unwrap_or_else(|_| Err(io::Error::from_raw_os_error(libc::ETIMEDOUT))).err();
    if trouble.is_some() && child.try_status()?.is_none() {
        send_signal(child.id(), bounds.kill_signal);
    }
    Ok(Ended { id: child.id(), status: child.status().await?, outputs, trouble: trouble.or(unread) })
}

/// Runs them side by side, or the child could fill one pipe while we wait on another. The first error ends all.
async fn all(mut parts: Vec<Pin<&mut (dyn Future<Output = io::Result<()>> + Send)>>) -> io::Result<()> {
    poll_fn(|cx| {
        for index in (0..parts.len()).rev() {
            if parts[index].as_mut().poll(cx)?.is_ready() {
                parts.swap_remove(index);
            }
        }
        if parts.is_empty() { Poll::Ready(Ok(())) } else { Poll::Pending }
    })
    .await
}

async fn feed(pipe: Option<PipeWriter>, input: &[u8]) -> Option<io::Error> {
    let written = pipe?.as_async().write_all(input, &mut 0).await;
    // Input that fits in the pipe fails only if the child happens to end first, which would be an error by chance.
    written.err().filter(|_| input.len() > CAPACITY)
}

async fn collect(pipe: Option<PipeReader>, all: &mut Vec<u8>, room: &Mutex<Room>) -> io::Result<()> {
    let Some(pipe) = pipe else { return Ok(()) };
    let mut piece = vec![0; CAPACITY];
    loop {
        let count = pipe.as_async().read(&mut piece).await?;
        if count == 0 {
            return Ok(());
        }
        all.extend_from_slice(&piece[..count]);
        if !room.lock().unwrap_or_else(PoisonError::into_inner).take(count) {
            return Err(io::Error::from_raw_os_error(libc::ENOBUFS));
        }
    }
}
