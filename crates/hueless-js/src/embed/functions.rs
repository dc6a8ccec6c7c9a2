//! Rust functions that scripts call.

use std::cell::RefCell;
use std::fmt::Display;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;

use hueless::JoinHandle;
use rquickjs::function::Func;
use rquickjs::{Ctx, Exception, Object};
use serde::de::{DeserializeOwned, Deserializer, Visitor};
use serde::{Serialize, forward_to_deserialize_any};
use serde_json::Value as Json;

use super::helper;
use crate::host;

/// The result as JSON, or the error's message.
type Call = JoinHandle<Result<String, String>>;

pub(super) struct HostFunction {
    name: String,
    start: Box<dyn Fn(Arguments) -> serde_json::Result<Call> + Send>,
}

impl HostFunction {
    pub(super) fn blocking_style<A, T, E>(
        name: String,
        function: impl Fn(A) -> Result<T, E> + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + Send + 'static,
        T: Serialize,
        E: Display,
    {
        let function = Arc::new(function);
        Self::new(name, move |task, args| {
            let function = function.clone();
            task.go(move || encode(function(args)))
        })
    }

    pub(super) fn asynchronous<A, T, E, F>(
        name: String,
        function: impl Fn(A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + Send + 'static,
        T: Serialize,
        E: Display,
        F: Future<Output = Result<T, E>> + Send,
    {
        let function = Arc::new(function);
        Self::new(name, move |task, args| {
            let function = function.clone();
            task.spawn(async move { encode(function(args).await) })
        })
    }

    fn new<A: DeserializeOwned>(
        name: String,
        start: impl Fn(hueless::TaskBuilder, A) -> Call + Send + 'static,
    ) -> Self {
        // All calls have one spawn site, so the label is what tells a function that stalls from the others.
        let label: Arc<str> = name.as_str().into();
        let start =
            move |args| Ok(start(hueless::TaskBuilder::new().label(label.clone()), A::deserialize(args)?));
        Self { name, start: Box::new(start) }
    }

    pub(super) fn offer<'js>(self, ctx: &Ctx<'js>) -> rquickjs::Result<()> {
        let name = self.name.clone();
        helper(ctx, "offer", (name, Func::from(move |ctx: Ctx<'js>, args: String| self.call(&ctx, &args))))
    }

    fn call<'js>(&self, ctx: &Ctx<'js>, args: &str) -> rquickjs::Result<Object<'js>> {
        // A `Deserialize` may panic, which rquickjs would make a throw of a value that no script can use.
        let start = || serde_json::from_str(args).map(Arguments).and_then(&self.start);
        let call = catch_unwind(AssertUnwindSafe(start)).map_err(|_| {
            host::throw(ctx, "ERR_HOST_FUNCTION", &format!("Reading the arguments of {} panicked", self.name))
        })?;
        let call = call.map_err(|error| {
            Exception::throw_type(ctx, &format!("Wrong arguments for {}: {error}", self.name))
        })?;
        let running = Rc::new(Running(RefCell::new(call)));
        let watched = Rc::downgrade(&running);
        let joined = poll_fn(move |cx| Pin::new(&mut *running.0.borrow_mut()).poll(cx));
        let result = host::promise(ctx, joined, |ctx, joined| {
            match joined.unwrap_or_else(|error| Err(error.to_string())) {
                Ok(json) => Ok(rquickjs::String::from_str(ctx.clone(), &json)?.into_value()),
                Err(message) => Err(host::throw(ctx, "ERR_HOST_FUNCTION", &message)),
            }
        })?;
        let started = Object::new(ctx.clone())?;
        started.set("result", result)?;
        started.set(
            "cancel",
            Func::from(move || watched.upgrade().iter().for_each(|it| it.0.borrow().cancel())),
        )?;
        Ok(started)
    }
}

/// Cancels the task if the engine ends first.
struct Running(RefCell<Call>);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.get_mut().cancel();
    }
}

fn encode(outcome: Result<impl Serialize, impl Display>) -> Result<String, String> {
    let value = outcome.map_err(|error| error.to_string())?;
    serde_json::to_string(&value)
        .map_err(|error| format!("the result cannot be given to JavaScript: {error}"))
}

/// As in JavaScript, arguments that are missing are null, and those left over are ignored.
struct Arguments(Vec<Json>);

impl<'de> Deserializer<'de> for Arguments {
    type Error = serde_json::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> serde_json::Result<V::Value> {
        Json::Array(self.0).deserialize_any(visitor)
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> serde_json::Result<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_tuple<V: Visitor<'de>>(
        mut self,
        length: usize,
        visitor: V,
    ) -> serde_json::Result<V::Value> {
        self.0.resize(length, Json::Null);
        self.deserialize_any(visitor)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit_struct
        newtype_struct seq tuple_struct map struct enum identifier ignored_any
    }
}
