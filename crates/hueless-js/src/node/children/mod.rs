//! `child_process`, on [`hueless::process`].

mod before_exec;
mod launch;
mod pipes;
mod running;
mod to_the_end;

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use rquickjs::function::Func;
use rquickjs::{Ctx, Object, Result};
use rustix::process::{Pid, Signal, kill_process};

pub(super) fn binding<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    let binding = Object::new(ctx.clone())?;
    binding.set("runToTheEnd", Func::from(to_the_end::run))?;
    running::bind(&binding)?;
    pipes::bind(&binding)?;
    Ok(binding)
}

/// The child must not have been reaped, or the id may be another's. The signal 0 only asks whether it is there.
fn send_signal(child: u32, signal: i32) -> bool {
    let target = Pid::from_raw(child.cast_signed()).zip(Signal::from_named_raw(signal));
    signal == 0 || target.is_some_and(|(child, signal)| kill_process(child, signal).is_ok())
}

/// Its exit code, or the signal that ended it.
fn ending(status: ExitStatus) -> (Option<i32>, Option<i32>) {
    (status.code(), status.signal())
}
