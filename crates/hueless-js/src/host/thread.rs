//! The life of an engine's thread.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::{Arc, mpsc};
use std::thread;

use hueless::Handle;
use hueless::channel::oneshot;
use hueless::event_loop::{EventLoop, JobQueue, KeepAlive, RemoteHandle};
use rquickjs::{Context, Ctx, Persistent, Runtime};

use super::allocator::CountingAllocator;
use super::allowance::Allowance;
use super::{Control, Family, Grants, HOST, Host, Lease, Limits, Output, Parent};
use super::{heap, interrupts, jobs, shared, try_current};
use crate::{Error, ErrorKind};

/// Node's exit code when the loop has nothing left and the main module still awaits.
const UNSETTLED_AWAIT: i32 = 13;
/// A program's heap may reach this size before cycles are first looked for; counting frees all else at once.
/// From QuickJS's 256 KiB, a heap that only grows is walked a dozen times on the way here.
const FIRST_COLLECTION: usize = 32 << 20;

#[derive(Default)]
pub(crate) struct Settings {
    /// The script is the user's own program: it may reach everything, and its errors are printed.
    pub(crate) is_program: bool,
    pub(crate) grants: Arc<Grants>,
    pub(crate) limits: Limits,
    pub(crate) argv: Vec<String>,
    pub(crate) env: Vec<(String, String)>,
    pub(crate) output: Option<Output>,
    /// For a worker.
    pub(crate) parent: Option<Parent>,
}

pub(crate) struct Started {
    pub(crate) control: Arc<Control>,
    pub(crate) remote: RemoteHandle,
    pub(crate) keep_alive: KeepAlive,
    /// Closed when the engine has been freed.
    pub(crate) ended: oneshot::Receiver<()>,
}

/// Starts an engine, which calls `main` and then serves its loop until nothing keeps that alive.
pub(crate) fn start(
    settings: Settings,
    main: impl for<'js> FnOnce(&Ctx<'js>) -> rquickjs::Result<()> + Send + 'static,
) -> Result<Started, Error> {
    let runtime = Handle::current();
    let (announce, announced) = mpsc::sync_channel(1);
    let builder = thread::Builder::new().name("hueless-js".into()).stack_size(settings.limits.thread_stack());
    let spawned = builder.spawn(move || {
        let (_end, ended) = oneshot::channel();
        let mut builder = EventLoop::builder().name("js");
        if settings.is_program || settings.parent.is_some() {
            // A worker is there to compute. A program may too, and its standard error is its own.
            builder = builder.stall_threshold(None);
        }
        let event_loop = match runtime.run(|| builder.build()) {
            Ok(event_loop) => event_loop,
            Err(error) => return drop(announce.send(Err(error))),
        };
        let (remote, keep_alive) = (event_loop.remote(), event_loop.keep_alive());
        let control = Control::new(remote.clone(), settings.parent.as_ref().map(|parent| &parent.control));
        drop(announce.send(Ok(Started { control: control.clone(), remote, keep_alive, ended })));
        Session { event_loop: Some(event_loop), control }.serve(settings, main);
    });
    // This blocks, but only until the thread has made its loop.
    let started =
        spawned.and_then(|_| announced.recv().unwrap_or_else(|gone| Err(std::io::Error::other(gone))));
    started.map_err(cannot_start)
}

fn cannot_start(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Setup, format_args!("cannot start the JavaScript engine: {cause}"))
}

/// Frees things in the right order, after a panic too.
struct Session {
    event_loop: Option<EventLoop>,
    control: Arc<Control>,
}

impl Session {
    fn serve(self, settings: Settings, main: impl for<'js> FnOnce(&Ctx<'js>) -> rquickjs::Result<()>) {
        let Some(event_loop) = &self.event_loop else { return };
        let host = match self.install(event_loop, settings) {
            Ok(host) => host,
            Err(error) => return self.control.stop(cannot_start(error)),
        };
        event_loop.enter(|| host.call(main));
        while event_loop.run().is_ok() && !host.has_stopped() {
            event_loop.enter(|| host.call(|ctx| host.internal::<()>(ctx, "beforeExit", ())));
            if !event_loop.is_alive() {
                break;
            }
        }
        let unless_set = host.main_is_waiting.get().then_some(UNSETTLED_AWAIT);
        host.call(|ctx| {
            if unless_set.is_some() && host.settings.parent.is_none() {
                let warning = "Warning: the program ended while a top-level await was unsettled\n";
                super::write(super::Stream::Stderr, warning.as_bytes());
            }
            host.internal::<i32>(ctx, "exit", (unless_set,))
        });
        // The listeners' promise jobs still run, and may change the code. The event is not emitted again.
        while host.run_job() {}
        host.call(|ctx| host.internal(ctx, "exit", (unless_set,)).map(|code| host.exit(code)));
    }

    fn install(&self, event_loop: &EventLoop, settings: Settings) -> rquickjs::Result<Rc<Host>> {
        let started = event_loop.now();
        let family = match &settings.parent {
            Some(parent) => parent.family.clone(),
            None => Family::new(&settings.limits, &self.control),
        };
        // Nothing outside can stop such an engine, and it has no limits.
        let is_main_program = settings.is_program && settings.parent.is_none();
        let runtime =
            if is_main_program { Runtime::new()? } else { self.counted_runtime(&settings, &family)? };
        runtime.set_max_stack_size(settings.limits.stack);
        let context = Context::full(&runtime)?;
        context.with(|ctx| shared::install(&ctx));
        if is_main_program {
            runtime.set_gc_threshold(FIRST_COLLECTION);
        }
        let mut watch_growth = is_main_program.then(heap::watch_growth);
        runtime.set_interrupt_handler(Some(Box::new(move || {
            watch_growth.iter_mut().for_each(|look| look());
            interrupts::ask_again_soon();
            try_current().is_some_and(|host| host.must_stop())
        })));
        runtime.set_host_promise_rejection_tracker(Some(Box::new(jobs::track_rejection)));
        crate::loader::install(&runtime);
        let host = Rc::new(Host {
            settings,
            event_loop: event_loop.handle(),
            started,
            main_is_waiting: Cell::new(false),
            jobs_come_first: Cell::new(false),
            running_module: Cell::new(None),
            family,
            control: self.control.clone(),
            busy_since: Cell::new(None),
            rejections: RefCell::default(),
            internals: RefCell::new(None),
            context,
        });
        HOST.set(Some(host.clone()));
        event_loop.set_job_queue(host.clone());
        if !is_main_program {
            host.context.with(|ctx| interrupts::find_counter(&ctx))?;
        }
        let internals =
            host.context.with(|ctx| crate::node::bootstrap(&ctx).map(|it| Persistent::save(&ctx, it)))?;
        host.internals.replace(Some(internals));
        Ok(host)
    }

    fn counted_runtime(&self, settings: &Settings, family: &Family) -> rquickjs::Result<Runtime> {
        let own_limit = settings.parent.as_ref().and_then(|parent| parent.heap_limit);
        let allowances = [own_limit.map(|limit| Allowance::new(limit, &self.control)), family.memory.clone()];
        Runtime::new_with_alloc(CountingAllocator::new(allowances.map(Lease::empty), settings.is_program))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.control.stop(Error::new(ErrorKind::Stopped, "the JavaScript engine's thread panicked"));
        // The loop's tasks and callbacks hold values of the engine.
        self.event_loop.take();
        interrupts::forget_counter();
        HOST.take();
    }
}

impl Host {
    pub(crate) fn exit(&self, code: i32) {
        self.stop(Error::new(ErrorKind::Exited(code), format_args!("the script exited with code {code}")));
    }
}
