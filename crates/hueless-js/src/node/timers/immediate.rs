//! `setImmediate`. Each is an immediate of the loop.

use std::cell::RefCell;

use hueless::event_loop::Scheduled;
use rquickjs::class::{JsClass, Readable, Trace, Tracer};
use rquickjs::function::{Constructor, Func, Opt, Rest, This};
use rquickjs::{Class, Ctx, Function, JsLifetime, Object, Persistent, Result, Value};

use super::callback::Callback;
use crate::host;

struct Immediate<'js> {
    callback: Callback<'js>,
    /// `None` only while it is being made.
    scheduled: RefCell<Option<Scheduled>>,
}

type Handle<'js> = Class<'js, Immediate<'js>>;

#[allow(unsafe_code)]
// SAFETY: the only lifetime is that of the JavaScript values.
unsafe impl<'js> JsLifetime<'js> for Immediate<'js> {
    type Changed<'to> = Immediate<'to>;
}

impl<'js> Trace<'js> for Immediate<'js> {
    fn trace<'a>(&self, tracer: Tracer<'a, 'js>) {
        self.callback.trace(tracer);
    }
}

impl<'js> JsClass<'js> for Immediate<'js> {
    const NAME: &'static str = "Immediate";
    type Mutable = Readable;

    fn prototype(ctx: &Ctx<'js>) -> Result<Option<Object<'js>>> {
        let prototype = Object::new(ctx.clone())?;
        for (name, is_referenced) in [("ref", true), ("unref", false)] {
            let set = move |This(handle): This<Handle<'js>>| {
                with_scheduled(&handle, |scheduled| scheduled.set_referenced(is_referenced));
                handle
            };
            prototype.set(name, Func::from(set))?;
        }
        let has_ref = |This(handle): This<Handle<'js>>| with_scheduled(&handle, Scheduled::is_referenced);
        prototype.set("hasRef", Func::from(has_ref))?;
        Ok(Some(prototype))
    }

    fn constructor(_: &Ctx<'js>) -> Result<Option<Constructor<'js>>> {
        Ok(None)
    }
}

pub(super) fn offer<'js>(ctx: &Ctx<'js>, binding: &Object<'js>) -> Result<()> {
    binding.set("Immediate", Handle::prototype(ctx)?)?;
    binding.set("setImmediate", Function::new(ctx.clone(), set)?.with_name("setImmediate")?)?;
    binding.set("clearImmediate", Function::new(ctx.clone(), clear)?.with_name("clearImmediate")?)
}

fn with_scheduled<T: Default>(handle: &Handle<'_>, act: impl FnOnce(&Scheduled) -> T) -> T {
    handle.borrow().scheduled.borrow().as_ref().map(act).unwrap_or_default()
}

fn set<'js>(ctx: Ctx<'js>, function: Opt<Value<'js>>, args: Rest<Value<'js>>) -> Result<Handle<'js>> {
    let callback = Callback::new(&ctx, function, args)?;
    let handle = Class::instance(ctx, Immediate { callback, scheduled: RefCell::new(None) })?;
    let held = Persistent::save(handle.ctx(), handle.clone());
    let scheduled = host::current().event_loop.set_immediate(move || {
        host::current().call(|ctx| {
            let handle = held.restore(ctx)?;
            handle.borrow().callback.call(&handle)
        });
    });
    handle.borrow().scheduled.replace(Some(scheduled));
    Ok(handle)
}

fn clear(immediate: Opt<Value<'_>>) {
    if let Some(handle) = immediate.0.and_then(|value| Handle::from_value(&value).ok()) {
        with_scheduled(&handle, Scheduled::cancel);
    }
}
