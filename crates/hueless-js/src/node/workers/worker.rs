//! Starting a worker, which is another engine on another loop, and learning of its end.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use hueless::channel::oneshot;
use rquickjs::convert::List;
use rquickjs::function::{Func, IntoArgs};
use rquickjs::{Ctx, FromJs, Function, Object, Persistent, Result, Value};

use super::Message;
use super::port::{HeldPort, Port};
use crate::host::{self, Control, Settings, Started, Task};
use crate::node::modules::raw::Handle;
use crate::{Error, ErrorKind, loader};

/// The exit code of a worker that did not choose one.
const CUT_SHORT: i32 = 1;
const MIB: f64 = (1 << 20) as f64;

thread_local! {
    /// The port to the parent and the first message, until the worker asks for them.
    static INHERITANCE: Cell<Option<(Port, Message)>> = const { Cell::new(None) };
    static FAILURE: Cell<Option<oneshot::Sender<Message>>> = const { Cell::new(None) };
}

struct Worker {
    control: Arc<Control>,
    watcher: Task,
}

pub(super) fn bind(binding: &Object<'_>) -> Result<()> {
    let terminate = |worker: Handle<Worker>| {
        worker.0.control.stop(Error::new(ErrorKind::Exited(CUT_SHORT), "the worker was terminated"));
    };
    let inherit = || INHERITANCE.take().map(|(port, message)| List((HeldPort::handle(port), message)));
    binding.set("threadId", host::current().settings.parent.as_ref().map_or(0, |it| it.thread_id))?;
    binding.set("start", Func::from(start))?;
    binding.set("terminate", Func::from(terminate))?;
    binding.set("setWorkerRef", Func::from(|it: Handle<Worker>, is_ref| it.0.watcher.set_ref(is_ref)))?;
    binding.set("inherit", Func::from(inherit))?;
    binding.set("fail", Func::from(|error: Message| FAILURE.take().map(|parent| drop(parent.send(error)))))
}

fn settings_of(plan: &Object<'_>) -> Result<Settings> {
    let bytes = |name| plan.get::<_, Option<f64>>(name).map(|size| size.map(|size| (size * MIB) as usize));
    let mut settings = host::current().settings_for_worker(plan.ctx(), bytes("heapMiB")?)?;
    if let Some(stack) = bytes("stackMiB")? {
        let most = if settings.is_program { *host::STACKS.end() } else { settings.limits.stack };
        if !(*host::STACKS.start()..=most).contains(&stack) {
            let message = format!("resourceLimits.stackSizeMb must be from 0.25 to {}", most as f64 / MIB);
            return Err(host::throw(plan.ctx(), "ERR_OUT_OF_RANGE", &message));
        }
        settings.limits.stack = stack;
    }
    settings.argv = host::texts(plan.get("argv")?)?;
    settings.env =
        host::texts(plan.get("names")?)?.into_iter().zip(host::texts(plan.get("values")?)?).collect();
    Ok(settings)
}

/// The worker, the port to it and its id.
type Launched = List<(Handle<Worker>, Handle<HeldPort>, Option<u32>)>;

/// `events` has the functions that are told of its life.
fn start<'js>(
    ctx: Ctx<'js>,
    plan: Object<'js>,
    first: Value<'js>,
    events: Persistent<Object<'static>>,
) -> Result<Launched> {
    let settings = settings_of(&plan)?;
    let id = settings.parent.as_ref().map(|parent| parent.thread_id);
    let name = host::text(&plan.get("name")?)?;
    let source = plan.get::<_, Option<rquickjs::String>>("source")?.as_ref().map(host::text).transpose()?;
    // This takes its ports from the script, so it comes after the checks.
    let first: Message = first.get()?;
    let [ours, theirs] = Port::pair();
    let ((begin, begun), (fail, mut failure)) = (oneshot::channel(), oneshot::channel());
    let started = host::start(settings, move |ctx| {
        INHERITANCE.set(Some((theirs, first)));
        FAILURE.set(Some(fail));
        let _ = begin.send(());
        match source {
            Some(source) => loader::eval_main(ctx, &name, source),
            None => loader::find_and_run_main(ctx, &name),
        }
    });
    let Started { control, ended, .. } =
        started.map_err(|error| host::throw(&ctx, "ERR_WORKER_INIT_FAILED", &error.to_string()))?;

    let watched = control.clone();
    let watcher = host::spawn(async move {
        if begun.await.is_ok() {
            tell::<()>(&events, "online", ());
        }
        let _closed = ended.await;
        while tell(&events, "deliverOne", ()) != Some(false) && !host::current().has_stopped() {}
        let Some(reason) = watched.reason() else { return };
        match (failure.try_recv(), reason.kind()) {
            (Ok(error), _) => tell(&events, "threw", (error,)),
            (_, ErrorKind::Exited(_)) => None,
            (_, ErrorKind::MemoryLimit) => {
                tell(&events, "failed", ("ERR_WORKER_OUT_OF_MEMORY", reason.to_string()))
            }
            _ => tell::<()>(&events, "failed", ("ERR_WORKER_INIT_FAILED", reason.to_string())),
        };
        let code = if let ErrorKind::Exited(code) = reason.kind() { code } else { CUT_SHORT };
        tell::<()>(&events, "exit", (code,));
    });
    Ok(List((Handle(Rc::new(Worker { control, watcher })), HeldPort::handle(ours), id)))
}

fn tell<T: for<'js> FromJs<'js>>(
    events: &Persistent<Object<'static>>,
    name: &str,
    args: impl for<'js> IntoArgs<'js>,
) -> Option<T> {
    host::enter(|ctx| events.clone().restore(ctx)?.get::<_, Function>(name)?.call(args))
}
