//! The engine on its thread: how JavaScript is entered, and what native code may ask for.

mod allocator;
mod allowance;
mod blocking;
mod control;
mod failure;
mod family;
mod grants;
mod heap;
mod interrupts;
mod jobs;
mod limits;
mod output;
mod shared;
mod target;
mod task;
mod thread;
mod values;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use hueless::event_loop::{JobQueue, LocalHandle};
use rquickjs::{Context, Ctx, FromJs, Function, Object, Persistent, function::IntoArgs};

pub(crate) use allowance::Lease;
pub(crate) use blocking::{block_on, block_until, stopped};
pub(crate) use control::Control;
pub(crate) use failure::describe;
pub(crate) use family::{Family, Parent};
pub(crate) use grants::{Access, Grants, check_net, check_path, check_run, deny, granted};
pub(crate) use heap::share_one_arena;
pub(crate) use limits::{Limits, STACKS, memory_limit};
pub use output::Stream;
pub(crate) use output::{Output, is_terminal, write};
pub(crate) use shared::{SharedBlock, copy_if_shared};
pub(crate) use target::{LONGEST_PATH, Target};
pub(crate) use task::{Task, promise, spawn};
pub(crate) use thread::{Settings, Started, start};
pub(crate) use values::{text, texts, throw, when_settled};

use crate::Error;
pub(crate) use crate::node::require;

thread_local! {
    static HOST: RefCell<Option<Rc<Host>>> = const { RefCell::new(None) };
}

pub(crate) struct Host {
    pub(crate) settings: Settings,
    pub(crate) event_loop: LocalHandle,
    pub(crate) started: Instant,
    /// The program's main module has not reached its end, because of an `await`.
    pub(crate) main_is_waiting: Cell<bool>,
    /// Node runs an ES module inside a promise job, so the jobs that it queues come before its next-ticks.
    pub(crate) jobs_come_first: Cell<bool>,
    /// The ES module whose top level began last in this call from the loop.
    pub(crate) running_module: Cell<Option<usize>>,
    pub(crate) family: Arc<Family>,
    control: Arc<Control>,
    /// When JavaScript last took over from the loop. Kept only under a time limit.
    busy_since: Cell<Option<Instant>>,
    rejections: RefCell<jobs::Rejections>,
    /// What bootstrap.js returned.
    internals: RefCell<Option<Persistent<Object<'static>>>>,
    // Last, since the fields above hold its values.
    context: Context,
}

/// The host of this thread.
pub(crate) fn current() -> Rc<Host> {
    try_current().expect("JavaScript runs only on its engine's thread")
}

fn try_current() -> Option<Rc<Host>> {
    HOST.with_borrow(Clone::clone)
}

/// Calls into JavaScript from a task, and then runs the next-ticks and promise jobs.
pub(crate) fn enter<T>(body: impl for<'js> FnOnce(&Ctx<'js>) -> rquickjs::Result<T>) -> Option<T> {
    let host = current();
    let value = host.call(body);
    host.event_loop.checkpoint();
    value
}

impl Host {
    /// Calls into JavaScript from a callback of the loop. A throw is an uncaught exception.
    /// `None` if it threw, or if the engine has stopped.
    pub(crate) fn call<T>(&self, body: impl for<'js> FnOnce(&Ctx<'js>) -> rquickjs::Result<T>) -> Option<T> {
        if self.has_stopped() {
            self.event_loop.stop();
            return None;
        }
        self.start_the_clock();
        self.running_module.set(None);
        let value = self.context.with(|ctx| {
            let outcome = body(&ctx).map_err(|error| values::caught(&ctx, error));
            outcome.map_err(|thrown| self.uncaught(&ctx, thrown, "uncaughtException")).ok()
        });
        if self.jobs_come_first.take() {
            while self.run_job() {}
        }
        value
    }

    /// Calls one of the functions that bootstrap.js returned.
    pub(crate) fn internal<'js, T: FromJs<'js>>(
        &self,
        ctx: &Ctx<'js>,
        name: &str,
        args: impl IntoArgs<'js>,
    ) -> rquickjs::Result<T> {
        let internals = self.internals.borrow().clone().ok_or(rquickjs::Error::Unknown)?;
        internals.restore(ctx)?.get::<_, Function>(name)?.call(args)
    }

    pub(crate) fn has_stopped(&self) -> bool {
        self.control.reason().is_some()
    }

    /// No more JavaScript starts, and what is running is interrupted. The first reason stands.
    pub(crate) fn stop(&self, reason: Error) {
        self.control.stop(reason);
        self.event_loop.stop();
        limits::refuse_calls(&self.context);
    }

    /// As [`stop`](Self::stop), but from a worker it also stops the engine that the embedder or the program started.
    fn stop_all(&self, reason: Error) {
        self.control.root().stop(reason.clone());
        self.stop(reason);
    }
}
