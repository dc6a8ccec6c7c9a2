//! `setTimeout`, `setInterval` and `setImmediate`, on the loop's own timers.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::time::Duration;

use hueless::event_loop::Scheduled;
use rquickjs::atom::PredefinedAtom;
use rquickjs::class::{JsClass, Readable, Trace, Tracer};
use rquickjs::function::{Args, Constructor, Func, Opt, Rest, This};
use rquickjs::{Class, Coerced, Ctx, Exception, Function, JsLifetime, Object, Persistent, Result, Value};

use crate::host;

/// Node's longest delay, in milliseconds. Anything outside the range is taken as 1.
const LONGEST: f64 = i32::MAX as f64;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Timeout,
    Interval,
    Immediate,
}

struct Timer<'js> {
    callback: Function<'js>,
    args: Box<[Value<'js>]>,
    kind: Kind,
    millis: u32,
    /// 0 until the script turns the timer into a number.
    id: Cell<u32>,
    is_referenced: Cell<bool>,
    is_cleared: Cell<bool>,
    scheduled: Cell<Option<Scheduled>>,
}

type Handle<'js> = Class<'js, Timer<'js>>;

/// What an engine's timers share. It is freed with the engine.
struct Timers<'js> {
    timeout_prototype: Object<'js>,
    immediate_prototype: Object<'js>,
    by_id: RefCell<HashMap<u32, Handle<'js>>>,
    last_id: Cell<u32>,
}

thread_local! {
    /// The period of the interval whose callback is running, until a timer of the same length is armed.
    static UNRIVALLED: Cell<Option<u32>> = const { Cell::new(None) };
}

#[allow(unsafe_code)]
// SAFETY: the only lifetime is that of the JavaScript values.
unsafe impl<'js> JsLifetime<'js> for Timer<'js> {
    type Changed<'to> = Timer<'to>;
}

#[allow(unsafe_code)]
// SAFETY: as above.
unsafe impl<'js> JsLifetime<'js> for Timers<'js> {
    type Changed<'to> = Timers<'to>;
}

impl<'js> Trace<'js> for Timer<'js> {
    fn trace<'a>(&self, tracer: Tracer<'a, 'js>) {
        self.callback.trace(tracer);
        self.args.iter().for_each(|arg| arg.trace(tracer));
    }
}

impl<'js> JsClass<'js> for Timer<'js> {
    const NAME: &'static str = "Timeout";
    type Mutable = Readable;

    fn constructor(_: &Ctx<'js>) -> Result<Option<Constructor<'js>>> {
        Ok(None)
    }
}

pub(super) fn binding<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    let binding = Object::new(ctx.clone())?;
    let (timeout_prototype, immediate_prototype) = (prototype(ctx)?, prototype(ctx)?);
    timeout_prototype.set("refresh", Func::from(refresh))?;
    timeout_prototype.set(PredefinedAtom::SymbolToPrimitive, Func::from(number))?;
    binding.set("Timeout", timeout_prototype.clone())?;
    binding.set("Immediate", immediate_prototype.clone())?;
    let timers =
        Timers { timeout_prototype, immediate_prototype, by_id: RefCell::default(), last_id: Cell::new(0) };
    ctx.store_userdata(timers).map_err(|_| rquickjs::Error::Unknown)?;

    for (name, kind) in [("setTimeout", Kind::Timeout), ("setInterval", Kind::Interval)] {
        let set = move |ctx, callback, delay, args| create(ctx, kind, callback, delay, args);
        binding.set(name, Function::new(ctx.clone(), set)?.with_name(name)?)?;
    }
    let set = |ctx, callback, args| create(ctx, Kind::Immediate, callback, Opt(None), args);
    binding.set("setImmediate", Function::new(ctx.clone(), set)?.with_name("setImmediate")?)?;
    for (name, is_immediate) in [("clearTimeout", false), ("clearImmediate", true)] {
        let clear = move |timer: Opt<Value<'js>>| timer.0.into_iter().for_each(|it| clear(&it, is_immediate));
        binding.set(name, Function::new(ctx.clone(), clear)?.with_name(name)?)?;
    }
    Ok(binding)
}

fn prototype<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    let prototype = Object::new(ctx.clone())?;
    for (name, is_referenced) in [("ref", true), ("unref", false)] {
        let set = move |This(handle): This<Handle<'js>>| {
            handle.borrow().set_referenced(is_referenced);
            handle
        };
        prototype.set(name, Func::from(set))?;
    }
    prototype.set("hasRef", Func::from(|this: This<Handle<'js>>| this.borrow().has_ref()))?;
    Ok(prototype)
}

fn with_timers<'js, T>(ctx: &Ctx<'js>, body: impl FnOnce(&Timers<'js>) -> T) -> T {
    body(&ctx.userdata::<Timers<'js>>().expect("the binding has stored it"))
}

fn create<'js>(
    ctx: Ctx<'js>,
    kind: Kind,
    callback: Opt<Value<'js>>,
    delay: Opt<Coerced<f64>>,
    args: Rest<Value<'js>>,
) -> Result<Handle<'js>> {
    let Some(callback) = callback.0.and_then(Value::into_function) else {
        Exception::throw_type(&ctx, "The \"callback\" argument must be of type function");
        let error: Object = ctx.catch().get()?;
        error.set("code", "ERR_INVALID_ARG_TYPE")?;
        return Err(ctx.throw(error.into_value()));
    };
    let delay = delay.0.map_or(1.0, |delay| delay.0);
    if delay > LONGEST {
        let message = format!("{delay} does not fit into a 32-bit signed integer, so the delay is 1 ms");
        let warn: Function = host::require(&ctx, "process")?.get::<Object>()?.get("emitWarning")?;
        warn.call::<_, ()>((message, "TimeoutOverflowWarning"))?;
    }
    let timer = Timer {
        callback,
        args: args.0.into(),
        kind,
        millis: if (1.0..=LONGEST).contains(&delay) { delay as u32 } else { 1 },
        id: Cell::new(0),
        is_referenced: Cell::new(true),
        is_cleared: Cell::new(false),
        scheduled: Cell::new(None),
    };
    let prototype = with_timers(&ctx, |timers| match kind {
        Kind::Immediate => timers.immediate_prototype.clone(),
        _ => timers.timeout_prototype.clone(),
    });
    let handle = Class::instance_proto(timer, prototype)?;
    arm(&handle, None);
    Ok(handle)
}

/// The delay counts from `since`, or else from now.
fn arm(handle: &Handle<'_>, since: Option<std::time::Instant>) {
    let (host, timer) = (host::current(), handle.borrow());
    let held = Persistent::save(handle.ctx(), handle.clone());
    let callback = move || {
        host::current().call(|ctx| fire(&held.restore(ctx)?));
    };
    let scheduled = if timer.kind == Kind::Immediate {
        host.event_loop.set_immediate(callback)
    } else {
        UNRIVALLED.set(UNRIVALLED.get().filter(|&period| period != timer.millis));
        host.event_loop.update_time();
        let spent = since.map_or(Duration::ZERO, |since| host.event_loop.now() - since);
        host.event_loop
            .set_timeout(Duration::from_millis(timer.millis.into()).saturating_sub(spent), callback)
    };
    if !timer.is_referenced.get() {
        scheduled.set_referenced(false);
    }
    timer.scheduled.replace(Some(scheduled)).inspect(|earlier| earlier.cancel());
}

fn fire(handle: &Handle<'_>) -> Result<()> {
    let timer = handle.borrow();
    timer.scheduled.take();
    let started = (timer.kind == Kind::Interval).then(|| {
        UNRIVALLED.set(Some(timer.millis));
        host::current().event_loop.now()
    });
    let mut args = Args::new(handle.ctx().clone(), timer.args.len());
    args.this(handle.clone())?;
    args.push_args(timer.args.iter().cloned())?;
    let outcome = timer.callback.call_arg(args);

    if started.is_some() && !timer.is_cleared.get() {
        // In Node, timers of one length fire in the order of their arming, and an interval is armed last.
        arm(handle, UNRIVALLED.take().and(started));
    } else if timer.id.get() != 0 && !timer.is_armed() {
        timer.forget_id();
    }
    outcome
}

fn refresh<'js>(This(handle): This<Handle<'js>>) -> Handle<'js> {
    if !handle.borrow().is_cleared.get() {
        arm(&handle, None);
    }
    handle
}

fn number<'js>(This(handle): This<Handle<'js>>) -> u32 {
    let timer = handle.borrow();
    with_timers(handle.ctx(), |timers| {
        if timer.id.get() == 0 {
            timers.last_id.update(|id| id.wrapping_add(1).max(1));
            timer.id.set(timers.last_id.get());
        }
        if !timer.is_cleared.get() && (timer.is_armed() || timer.kind == Kind::Interval) {
            timers.by_id.borrow_mut().insert(timer.id.get(), handle.clone());
        }
    });
    timer.id.get()
}

fn clear(timer: &Value<'_>, is_immediate: bool) {
    let handle = Handle::from_value(timer).ok().or_else(|| {
        let id = timer.as_number().or_else(|| timer.as_string()?.to_string().ok()?.parse().ok())?;
        with_timers(timer.ctx(), |timers| timers.by_id.borrow().get(&(id as u32)).cloned())
    });
    let Some(handle) = handle else { return };
    let timer = handle.borrow();
    if (timer.kind == Kind::Immediate) == is_immediate {
        timer.is_cleared.set(true);
        timer.scheduled.take().inspect(|scheduled| scheduled.cancel());
        timer.forget_id();
    }
}

impl Timer<'_> {
    fn scheduled(&self) -> Option<Scheduled> {
        let scheduled = self.scheduled.take();
        self.scheduled.set(scheduled.clone());
        scheduled
    }

    fn is_armed(&self) -> bool {
        self.scheduled().is_some()
    }

    fn has_ref(&self) -> bool {
        self.is_referenced.get() && (self.kind != Kind::Immediate || self.is_armed())
    }

    fn set_referenced(&self, is_referenced: bool) {
        self.is_referenced.set(is_referenced);
        self.scheduled().inspect(|scheduled| scheduled.set_referenced(is_referenced));
    }

    fn forget_id(&self) {
        if self.id.get() != 0 {
            with_timers(self.callback.ctx(), |timers| timers.by_id.borrow_mut().remove(&self.id.get()));
        }
    }
}
