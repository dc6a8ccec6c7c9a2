//! A child that runs beside the script.

use std::cell::Cell;
use std::rc::Rc;

use rquickjs::function::Func;
use rquickjs::{Function, Object, Persistent, Result};

use super::pipes::Pipe;
use super::{ending, launch, send_signal};
use crate::host::{self, Task};
use crate::node::modules::failure::Failure;
use crate::node::modules::raw::Handle;

struct Running {
    /// Until it is reaped. That happens on this thread, so a signal never goes to an id that has been reused.
    id: Rc<Cell<Option<u32>>>,
    watcher: Task,
}

pub(super) fn bind(binding: &Object<'_>) -> Result<()> {
    let kill = |child: Handle<Running>, signal| child.0.id.get().is_some_and(|id| send_signal(id, signal));
    binding.set("spawn", Func::from(spawn))?;
    binding.set("kill", Func::from(kill))?;
    binding.set("setRef", Func::from(|child: Handle<Running>, is_ref| child.0.watcher.set_ref(is_ref)))
}

/// Gives the child's handle, id and pipes, or a `failure`.
fn spawn<'js>(plan: Object<'js>, on_exit: Persistent<Function<'static>>) -> Result<Object<'js>> {
    let (mut command, spawned) = (launch::command(&plan)?, Object::new(plan.ctx().clone())?);
    // A script has the id at once, so this waits for the start.
    let mut child = match host::block_on(plan.ctx(), async move { command.spawn().await })? {
        Ok(child) => child,
        Err(error) => return spawned.set("failure", Failure::of("spawn")(error)).map(|()| spawned),
    };
    spawned.set("pid", child.id())?;
    spawned.set("stdin", child.stdin.take().map(Pipe::handle))?;
    spawned.set("stdout", child.stdout.take().map(Pipe::handle))?;
    spawned.set("stderr", child.stderr.take().map(Pipe::handle))?;
    let id = Rc::new(Cell::new(Some(child.id())));
    let watched = id.clone();
    let watcher = host::spawn(async move {
        let status = child.status().await;
        watched.set(None);
        let (code, signal) = status.as_ref().map_or((None, None), |status| ending(*status));
        let failure = status.err().map(Failure::of("wait"));
        host::enter(|ctx| on_exit.restore(ctx)?.call::<_, ()>((failure, code, signal)));
    });
    spawned.set("handle", Handle(Rc::new(Running { id, watcher })))?;
    Ok(spawned)
}
