//! A call from Rust into JavaScript, and its reply.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::atomic::Ordering;

use hueless::cancel;
use hueless::channel::oneshot;
use rquickjs::{Ctx, Value};
use serde::de::DeserializeOwned;

use super::{Engine, helper};
use crate::{Error, ErrorKind, host};

type Reply = oneshot::Sender<Result<String, Error>>;

impl Engine {
    /// Runs `start` as a callback of the loop, and waits for the value or promise that it gives.
    /// With `has_signal`, `start` gets the number by which to register an `AbortController`.
    pub(super) async fn request<T: DeserializeOwned>(
        &self,
        has_signal: bool,
        start: impl for<'js> FnOnce(&Ctx<'js>, Option<u32>) -> rquickjs::Result<Value<'js>> + Send + 'static,
    ) -> Result<T, Error> {
        cancel::check()?;
        let (reply, replied) = oneshot::channel();
        let signal = has_signal.then(|| self.next_call.fetch_add(1, Ordering::Relaxed));
        // If the loop has gone, the reply is dropped, which says as much.
        let _ = self.remote.post(move || {
            if !reply.is_closed() {
                host::current().call(|ctx| answer(ctx, start(ctx, signal), signal, reply));
            }
        });
        let mut unanswered = AbortOnDrop { engine: self, signal };
        let reply = replied.await.map_err(|_| self.why_no_reply())?;
        unanswered.signal = None;
        serde_json::from_str(&reply?).map_err(|error| {
            Error::new(ErrorKind::Conversion, format_args!("the script's result has the wrong type: {error}"))
        })
    }

    pub(super) fn why_no_reply(&self) -> Error {
        let never = || Error::new(ErrorKind::Exception, "the script's promise can never be settled");
        self.control
            .reason()
            .cloned()
            .or_else(|| cancel::check().err().map(Error::from))
            .unwrap_or_else(never)
    }
}

/// The reply belongs to the promise's handlers. So it is dropped if the promise is freed unsettled.
fn answer<'js>(
    ctx: &Ctx<'js>,
    outcome: rquickjs::Result<Value<'js>>,
    signal: Option<u32>,
    reply: Reply,
) -> rquickjs::Result<()> {
    let reply = Rc::new(Cell::new(Some(reply)));
    host::when_settled(ctx, outcome, move |ctx, outcome| {
        if signal.is_some() && helper::<()>(ctx, "forget", (signal,)).is_err() {
            ctx.catch();
        }
        let Some(reply) = reply.take().filter(|reply| !reply.is_closed()) else { return };
        let outcome = outcome.map_err(|thrown| host::describe(ctx, ErrorKind::Exception, thrown));
        let outcome = outcome.and_then(|value| encode(ctx, value));
        // What a script returns after it has passed a limit is not its answer.
        if !host::current().must_stop() {
            let _ = reply.send(outcome);
        }
    })
}

fn encode<'js>(ctx: &Ctx<'js>, value: Value<'js>) -> Result<String, Error> {
    let json =
        ctx.json_stringify(value).and_then(|json| json.map_or(Ok("null".into()), |json| host::text(&json)));
    json.map_err(|_| host::describe(ctx, ErrorKind::Conversion, ctx.catch()))
}

struct AbortOnDrop<'a> {
    engine: &'a Engine,
    signal: Option<u32>,
}

impl Drop for AbortOnDrop<'_> {
    fn drop(&mut self) {
        if let Some(signal) = self.signal {
            let _ = self.engine.remote.post(move || {
                host::current().call(|ctx| helper::<()>(ctx, "abort", (signal,)));
            });
        }
    }
}
