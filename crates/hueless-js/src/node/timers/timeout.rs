//! `setTimeout` and `setInterval`.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use rquickjs::atom::PredefinedAtom;
use rquickjs::class::{JsClass, Readable, Trace, Tracer};
use rquickjs::function::{Constructor, Func, Opt, Rest, This};
use rquickjs::{Class, Coerced, Ctx, Function, JsLifetime, Object, Result, Value};

use super::callback::Callback;
use super::lists::{Key, Time};
use super::prefetch;
use super::schedule::{Schedule, now};
use crate::host;

/// Node's longest delay, in milliseconds. Anything outside the range is taken as 1.
const LONGEST: f64 = i32::MAX as f64;

struct Timeout<'js> {
    callback: Callback<'js>,
    millis: u32,
    /// 0 until the script turns the timer into a number.
    id: Cell<u32>,
    /// Its place in the schedule, while it is armed.
    key: Cell<Key>,
    state: Cell<State>,
    repeats: bool,
    is_referenced: Cell<bool>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Armed,
    /// Its callback is running, or has run. `refresh` arms it again.
    Idle,
    Cleared,
}

type Handle<'js> = Class<'js, Timeout<'js>>;

/// What an engine's timers share. It is freed with the engine, and never borrowed while JavaScript runs.
struct Timeouts<'js> {
    schedule: Schedule<Handle<'js>>,
    by_id: HashMap<u32, Handle<'js>>,
    last_id: u32,
}

struct Shared<'js>(RefCell<Timeouts<'js>>);

#[allow(unsafe_code)]
// SAFETY: the only lifetime is that of the JavaScript values.
unsafe impl<'js> JsLifetime<'js> for Timeout<'js> {
    type Changed<'to> = Timeout<'to>;
}

#[allow(unsafe_code)]
// SAFETY: as above.
unsafe impl<'js> JsLifetime<'js> for Shared<'js> {
    type Changed<'to> = Shared<'to>;
}

impl<'js> Trace<'js> for Timeout<'js> {
    fn trace<'a>(&self, tracer: Tracer<'a, 'js>) {
        self.callback.trace(tracer);
    }
}

impl<'js> JsClass<'js> for Timeout<'js> {
    const NAME: &'static str = "Timeout";
    type Mutable = Readable;

    fn prototype(ctx: &Ctx<'js>) -> Result<Option<Object<'js>>> {
        let prototype = Object::new(ctx.clone())?;
        for (name, is_referenced) in [("ref", true), ("unref", false)] {
            prototype.set(name, Func::from(move |This(handle)| set_referenced(handle, is_referenced)))?;
        }
        prototype.set("hasRef", Func::from(|this: This<Handle<'js>>| this.borrow().is_referenced.get()))?;
        prototype.set("refresh", Func::from(refresh))?;
        prototype.set(PredefinedAtom::SymbolToPrimitive, Func::from(number))?;
        Ok(Some(prototype))
    }

    fn constructor(_: &Ctx<'js>) -> Result<Option<Constructor<'js>>> {
        Ok(None)
    }
}

pub(super) fn offer<'js>(ctx: &Ctx<'js>, binding: &Object<'js>) -> Result<()> {
    let timeouts = Timeouts { schedule: Schedule::new(run_due), by_id: HashMap::new(), last_id: 0 };
    ctx.store_userdata(Shared(RefCell::new(timeouts))).map_err(|_| rquickjs::Error::Unknown)?;
    binding.set("Timeout", Handle::prototype(ctx)?)?;
    for (name, repeats) in [("setTimeout", false), ("setInterval", true)] {
        let set = move |ctx, function, delay, args| set(ctx, repeats, function, delay, args);
        binding.set(name, Function::new(ctx.clone(), set)?.with_name(name)?)?;
    }
    binding.set("clearTimeout", Function::new(ctx.clone(), clear)?.with_name("clearTimeout")?)
}

fn with_timeouts<'js, T>(ctx: &Ctx<'js>, body: impl FnOnce(&mut Timeouts<'js>) -> T) -> T {
    body(&mut ctx.userdata::<Shared<'js>>().expect("the binding has stored it").0.borrow_mut())
}

impl<'js> Timeouts<'js> {
    fn arm(&mut self, handle: &Handle<'js>, start: Time) {
        let timeout = handle.borrow();
        self.disarm(&timeout, State::Armed);
        if timeout.is_referenced.get() {
            self.schedule.count_referenced(true);
        }
        timeout.key.set(self.schedule.add(timeout.millis, start, handle.clone()));
    }

    fn disarm(&mut self, timeout: &Timeout<'js>, next: State) {
        if timeout.state.replace(next) == State::Armed {
            self.schedule.remove(timeout.millis, timeout.key.get());
            if timeout.is_referenced.get() {
                self.schedule.count_referenced(false);
            }
        }
    }

    /// A timer is a chain of three blocks, which have often left the cache while it waited. Each of the next
    /// three timers is brought one block further.
    fn fetch_ahead(&self) -> Option<()> {
        let mut upcoming = self.schedule.upcoming().skip(1);
        prefetch::object(&upcoming.next()?.borrow().callback.function);
        prefetch::block::<Timeout>(&*upcoming.next()?.borrow());
        prefetch::object(upcoming.next()?);
        Some(())
    }

    fn pop(&mut self, now: Time) -> Option<Handle<'js>> {
        self.fetch_ahead();
        self.schedule.pop(now).inspect(|handle| {
            let timeout = handle.borrow();
            timeout.state.set(State::Idle);
            if timeout.is_referenced.get() {
                self.schedule.count_referenced(false);
            }
        })
    }

    fn forget_id(&mut self, timeout: &Timeout<'js>) {
        if timeout.id.get() != 0 {
            self.by_id.remove(&timeout.id.get());
        }
    }
}

fn set<'js>(
    ctx: Ctx<'js>,
    repeats: bool,
    function: Opt<Value<'js>>,
    delay: Opt<Coerced<f64>>,
    args: Rest<Value<'js>>,
) -> Result<Handle<'js>> {
    let callback = Callback::new(&ctx, function, args)?;
    let delay = delay.0.map_or(1.0, |delay| delay.0);
    if delay > LONGEST {
        let Coerced::<String>(shown) = Value::new_float(ctx.clone(), delay).get()?;
        let message = format!("{shown} does not fit into a 32-bit signed integer, so the delay is 1 ms");
        let warn: Function = host::require(&ctx, "process")?.get::<Object>()?.get("emitWarning")?;
        warn.call::<_, ()>((message, "TimeoutOverflowWarning"))?;
    }
    let timeout = Timeout {
        callback,
        millis: if (1.0..=LONGEST).contains(&delay) { delay as u32 } else { 1 },
        id: Cell::new(0),
        key: Cell::new(0),
        state: Cell::new(State::Idle),
        repeats,
        is_referenced: Cell::new(true),
    };
    let handle = Class::instance(ctx, timeout)?;
    with_timeouts(handle.ctx(), |timeouts| timeouts.arm(&handle, now()));
    Ok(handle)
}

/// The time is read once, so a timer that one of these sets waits for the loop's next turn.
fn run_due() {
    let (host, now) = (host::current(), now());
    loop {
        let mut has_fired = false;
        host.call(|ctx| {
            let next = with_timeouts(ctx, |timeouts| timeouts.pop(now));
            has_fired = next.is_some();
            next.map_or(Ok(()), |handle| fire(&handle))
        });
        if !has_fired {
            return;
        }
        host.event_loop.checkpoint();
    }
}

fn fire(handle: &Handle<'_>) -> Result<()> {
    let timeout = handle.borrow();
    let start = timeout.repeats.then(now);
    let outcome = timeout.callback.call(handle);
    match (timeout.state.get(), start) {
        (State::Cleared, _) | (State::Armed, None) => {}
        (_, Some(start)) => with_timeouts(handle.ctx(), |timeouts| timeouts.arm(handle, start)),
        (State::Idle, None) => with_timeouts(handle.ctx(), |timeouts| timeouts.forget_id(&timeout)),
    }
    outcome
}

fn set_referenced(handle: Handle<'_>, is_referenced: bool) -> Handle<'_> {
    let has_changed = handle.borrow().is_referenced.replace(is_referenced) != is_referenced;
    if has_changed && handle.borrow().state.get() == State::Armed {
        with_timeouts(handle.ctx(), |timeouts| timeouts.schedule.count_referenced(is_referenced));
    }
    handle
}

fn refresh<'js>(This(handle): This<Handle<'js>>) -> Handle<'js> {
    if handle.borrow().state.get() != State::Cleared {
        with_timeouts(handle.ctx(), |timeouts| timeouts.arm(&handle, now()));
    }
    handle
}

fn number<'js>(This(handle): This<Handle<'js>>) -> u32 {
    let timeout = handle.borrow();
    with_timeouts(handle.ctx(), |timeouts| {
        if timeout.id.get() == 0 {
            timeouts.last_id = timeouts.last_id.wrapping_add(1).max(1);
            timeout.id.set(timeouts.last_id);
        }
        if matches!((timeout.state.get(), timeout.repeats), (State::Armed, _) | (State::Idle, true)) {
            timeouts.by_id.insert(timeout.id.get(), handle.clone());
        }
    });
    timeout.id.get()
}

fn clear(timeout: Opt<Value<'_>>) {
    let Some(value) = timeout.0 else { return };
    let handle = Handle::from_value(&value).ok().or_else(|| {
        let id = value.as_number().or_else(|| value.as_string()?.to_string().ok()?.parse().ok())?;
        with_timeouts(value.ctx(), |timeouts| timeouts.by_id.get(&(id as u32)).cloned())
    });
    let Some(handle) = handle else { return };
    with_timeouts(handle.ctx(), |timeouts| {
        timeouts.disarm(&handle.borrow(), State::Cleared);
        timeouts.forget_id(&handle.borrow());
    });
}
