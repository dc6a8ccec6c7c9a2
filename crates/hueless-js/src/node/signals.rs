//! Signals: their names, and listening for them.

use std::rc::Rc;

use hueless::signal::{Signal, Signals};
use rquickjs::function::Func;
use rquickjs::{Ctx, Function, Object, Persistent, Result};

use super::modules::raw::Handle;
use crate::host::{self, Task};

macro_rules! named {
    ($($name:ident)+) => { &[$((stringify!($name), libc::$name)),+] };
}

const SIGNALS: &[(&str, i32)] = named![
    SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV SIGUSR2 SIGPIPE SIGALRM SIGTERM
    SIGCHLD SIGCONT SIGSTOP SIGTSTP SIGTTIN SIGTTOU SIGURG SIGXCPU SIGXFSZ SIGVTALRM SIGPROF SIGWINCH SIGIO SIGSYS
];

pub(super) fn binding<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    let (binding, numbers) = (Object::new(ctx.clone())?, Object::new_proto(ctx.clone(), None)?);
    SIGNALS.iter().try_for_each(|&(name, number)| numbers.set(name, number))?;
    binding.set("numbers", numbers)?;
    binding.set("listen", Func::from(listen))?;
    binding.set("stopListening", Func::from(|listener: Handle<Task>| listener.0.abort()))?;
    Ok(binding)
}

/// The process's signals belong to a program's main thread. Elsewhere none comes, as in a worker of Node's.
fn listen(
    ctx: Ctx<'_>,
    number: i32,
    callback: Persistent<Function<'static>>,
) -> Result<Option<Handle<Task>>> {
    let settings = &host::current().settings;
    if !settings.is_program || settings.parent.is_some() {
        return Ok(None);
    }
    let signals = Signals::new(&[Signal::from_raw(number)]);
    let signals = signals.map_err(|error| host::throw(&ctx, "EINVAL", &error.to_string()))?;
    let listener = host::spawn(async move {
        while signals.recv().await.is_ok() {
            host::enter(|ctx| callback.clone().restore(ctx)?.call::<_, ()>(()));
        }
    });
    listener.set_ref(false);
    Ok(Some(Handle(Rc::new(listener))))
}
