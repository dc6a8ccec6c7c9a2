//! One request and its response, from either end, and what JavaScript does with them.

use std::cell::{Cell, RefCell};
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Waker};

use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use hyper::ext::ReasonPhrase;
use hyper::{HeaderMap, StatusCode, Version};
use rquickjs::{ArrayBuffer, Ctx, Function, Object, Persistent, Result, Value};

use super::super::charge::{Charge, copy_out};
use super::super::raw::Handle;
use super::outbound::{Head, Outbound};
use super::{headers as outgoing, unusual_reason};
use crate::host;

#[derive(Default)]
pub(super) struct Exchange {
    pub(super) outbound: Outbound,
    /// The inbound message's. They stay here unless the script asks for them.
    headers: RefCell<HeaderMap>,
    version: Cell<Version>,
    /// `None` while a read is under way, and after the end.
    body: Cell<Option<Incoming>>,
    /// hyper has been asked for the body.
    is_body_allowed: Cell<bool>,
    /// The request is a `HEAD`, so its response announces a body that is not sent.
    pub(super) is_head: Cell<bool>,
}

impl Exchange {
    /// Keeps the inbound message, and tells whether it has a body.
    pub(super) fn receive(&self, version: Version, headers: HeaderMap, body: Incoming) -> bool {
        let has_body = !body.is_end_stream();
        self.version.set(version);
        self.headers.replace(headers);
        self.body.set(has_body.then_some(body));
        has_body
    }
}

pub(super) fn new() -> Handle<Exchange> {
    Handle(Rc::default())
}

/// Names and values by turns.
pub(super) fn headers(Handle(exchange): Handle<Exchange>) -> Vec<String> {
    outgoing::flatten(&exchange.headers.borrow())
}

/// The minor version.
pub(super) fn version(Handle(exchange): Handle<Exchange>) -> u8 {
    u8::from(exchange.version.get() != Version::HTTP_10)
}

/// Has hyper send "100 Continue", which it does when the body is first polled. Only for a request that waits for
/// that: hyper reads none of such a body before, so this poll takes nothing.
pub(super) fn allow_body(Handle(exchange): Handle<Exchange>) {
    if !exchange.is_body_allowed.replace(true)
        && let Some(mut body) = exchange.body.take()
    {
        let _ = Pin::new(&mut body).poll_frame(&mut Context::from_waker(Waker::noop()));
        exchange.body.set(Some(body));
    }
}

/// Calls back with the next piece of the inbound body, if any, and whether the body was cut short.
pub(super) fn read<'js>(ctx: Ctx<'js>, Handle(exchange): Handle<Exchange>, callback: Function<'js>) {
    let callback = Persistent::save(&ctx, callback);
    let body = exchange.body.take();
    exchange.is_body_allowed.set(true);
    host::spawn(async move {
        let mut next = None;
        if let Some(mut body) = body {
            next = body.frame().await;
            exchange.body.set(matches!(next, Some(Ok(_))).then_some(body));
        }
        let is_broken = matches!(next, Some(Err(_)));
        // Only trailers are not data, and nothing follows them.
        let data = next.and_then(|frame| frame.ok()?.into_data().ok());
        host::enter(|ctx| {
            let piece = data.map(|data| ArrayBuffer::new_copy(ctx.clone(), data)).transpose()?;
            callback.restore(ctx)?.call::<_, ()>((piece, is_broken))
        });
    });
}

/// A request's head has no use for the status.
pub(super) fn set_head<'js>(
    ctx: Ctx<'js>,
    Handle(exchange): Handle<Exchange>,
    status: u16,
    reason: Option<rquickjs::String<'js>>,
    headers: Option<Object<'js>>,
    is_whole: bool,
    omits_date: bool,
) -> Result<()> {
    let status = StatusCode::from_u16(status).unwrap_or_default();
    let reason = match reason {
        Some(reason) => Some(outgoing::reason(&ctx, &reason)?),
        None if status.canonical_reason().is_some() && unusual_reason(status).is_none() => None,
        None => Some(ReasonPhrase::from_static(unusual_reason(status).unwrap_or("unknown").as_bytes())),
    };
    let mut charge = Charge::default();
    charge.add(&ctx, reason.as_ref().map_or(0, |reason| reason.as_bytes().len()))?;
    let headers = outgoing::from_object(&ctx, headers, &mut charge)?;
    let has_body = !exchange.is_head.get() && !matches!(status.as_u16(), 204 | 304);
    exchange.outbound.declared.set(outgoing::declared_length(&ctx, &headers)?.filter(|_| has_body));
    exchange.outbound.head_charge.set(charge);
    exchange.outbound.head.replace(Head { status, reason, headers, is_whole, omits_date });
    Ok(())
}

/// Gives the length of the outbound body so far, or nothing if the data does not fit its Content-Length.
pub(super) fn write<'js>(
    ctx: Ctx<'js>,
    Handle(exchange): Handle<Exchange>,
    data: Option<Value<'js>>,
    is_last: bool,
) -> Result<Option<f64>> {
    let chunk = data.map(|data| copy_out(&ctx, &data)).transpose()?;
    let fits = exchange.outbound.fits(chunk.as_ref().map_or(0, |chunk| chunk.0.len()), is_last);
    Ok(fits.then(|| exchange.outbound.write(chunk, is_last) as f64))
}

/// The constructor of a script's own class of messages runs before they have an exchange.
pub(super) fn watch(exchange: Option<Handle<Exchange>>) {
    if let Some(Handle(exchange)) = exchange {
        exchange.outbound.is_watched.set(true);
    }
}

pub(super) fn is_finished(Handle(exchange): Handle<Exchange>) -> bool {
    exchange.outbound.is_finished()
}
