//! One request and its response, and what JavaScript does with them. A promise here is rejected with the facts of
//! a [`Failure`].

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::pin::pin;
use std::rc::Rc;
use std::task::{Poll, Waker};

use hyper::header::{CONTENT_LENGTH, HOST, HeaderValue, TRANSFER_ENCODING};
use hyper::{HeaderMap, Method, Request, StatusCode};
use rquickjs::convert::List;
use rquickjs::{Array, ArrayBuffer, Ctx, IntoJs, Promise, Result, Value};
use url::{Position, Url};

use super::super::charge::{Charge, copy_out};
use super::super::failure::Failure;
use super::super::http::headers::{flatten, from_list, reason_of};
use super::super::raw::Handle;
use super::connect::Origin;
use super::decode::Decoder;
use super::download::Download;
use super::inflow::Inflow;
use super::upload::{Outflow, Upload, WrongLength};
use super::{Outcome, abandoned, pool};
use crate::host;

/// The engine's longest string and its longest buffer.
const LONGEST_TEXT: usize = (1 << 30) - 1;
const LONGEST_BUFFER: usize = i32::MAX as usize;

/// Dropping it with its body unread closes the connection.
#[derive(Default)]
pub(super) struct Transfer {
    upload: Rc<Upload>,
    /// The response's. They stay here unless the script asks for them.
    headers: RefCell<HeaderMap>,
    /// `None` before the response, while a read is under way, and after the end.
    download: Cell<Option<Download>>,
    is_cancelled: Cell<bool>,
    /// That of the one send or read that is under way.
    waker: Cell<Option<Waker>>,
}

impl Transfer {
    async fn unless_cancelled<T>(&self, work: impl Future<Output = Outcome<T>>) -> Outcome<T> {
        let mut work = pin!(work);
        poll_fn(|cx| {
            if self.is_cancelled.get() {
                return Poll::Ready(Err(Failure::new("UND_ERR_ABORTED", "The request was cancelled")));
            }
            self.waker.set(Some(cx.waker().clone()));
            work.as_mut().poll(cx)
        })
        .await
    }

    fn request(&self, url: &Url, method: &str, mut headers: HeaderMap) -> Outcome<Request<Outflow>> {
        let invalid =
            |what| Failure::new("UND_ERR_INVALID_ARG", format!("The request's {what} cannot be sent"));
        let method: Method = method.parse().map_err(|_| invalid("method"))?;
        let declared = headers.get(CONTENT_LENGTH).map(|value| value.to_str().ok()?.parse::<u64>().ok());
        let declared = declared.map(|length| length.ok_or_else(|| invalid("Content-Length"))).transpose()?;
        let owed = match (declared, self.upload.length()) {
            (Some(declared), Some(actual)) if declared != actual => return Err((&WrongLength).into()),
            (declared, actual) => declared.or(actual),
        };
        match owed {
            Some(0) if ![Method::POST, Method::PUT, Method::PATCH].contains(&method) => {
                headers.remove(CONTENT_LENGTH)
            }
            Some(length) => headers.insert(CONTENT_LENGTH, length.into()),
            None => headers.insert(TRANSFER_ENCODING, HeaderValue::from_static("chunked")),
        };
        let host = &url[Position::BeforeHost..Position::AfterPort];
        headers.insert(HOST, host.try_into().map_err(|_| invalid("host"))?);

        let target = url[Position::BeforePath..Position::AfterQuery].parse().map_err(|_| invalid("path"))?;
        let mut request = Request::new(Outflow { upload: self.upload.clone(), owed });
        (*request.method_mut(), *request.uri_mut(), *request.headers_mut()) = (method, target, headers);
        Ok(request)
    }
}

fn reject(ctx: &Ctx<'_>, failure: Failure) -> rquickjs::Error {
    failure.into_js(ctx).map_or_else(|error| error, |facts| ctx.throw(facts))
}

/// With `is_whole`, `body` is all of it. Otherwise it comes through [`write`].
pub(super) fn new<'js>(ctx: Ctx<'js>, body: Option<Value<'js>>, is_whole: bool) -> Result<Handle<Transfer>> {
    let transfer = Transfer::default();
    transfer.upload.give(body.map(|body| copy_out(&ctx, &body)).transpose()?, is_whole);
    Ok(Handle(transfer.into()))
}

/// Gives the response's status and reason. `headers` has names and values by turns.
pub(super) fn send<'js>(
    ctx: Ctx<'js>,
    Handle(transfer): Handle<Transfer>,
    url: String,
    method: String,
    headers: Array<'js>,
) -> Result<Promise<'js>> {
    let url = Url::parse(&url).map_err(|_| host::throw(&ctx, "ERR_INVALID_URL", "Invalid URL"))?;
    let origin = Origin::of(&url).map_err(|failure| reject(&ctx, failure))?;
    host::check_net(&ctx, &origin.host, origin.port)?;
    abandoned::collect_if_many(&ctx);
    let mut charge = Charge::default();
    charge.add(&ctx, url.as_str().len() + method.len())?;
    let headers = from_list(&ctx, &headers, &mut charge)?;
    let request = transfer.request(&url, &method, headers).map_err(|failure| reject(&ctx, failure))?;
    let work = async move {
        let (head, body) = transfer.unless_cancelled(pool::send(&origin, request)).await?.into_parts();
        drop(charge);
        if head.status == StatusCode::SWITCHING_PROTOCOLS {
            return Err(Failure::new("UND_ERR_SOCKET", "The server switched to another protocol"));
        }
        let decoder = Decoder::for_response(&head.headers)?;
        transfer.download.set(Some(Download { body: Inflow::new(body), decoder }));
        let answer = List((head.status.as_u16(), reason_of(&head)));
        transfer.headers.replace(head.headers);
        Ok(answer)
    };
    host::promise(&ctx, work, |ctx, answer| answer.map_err(|failure| reject(ctx, failure))?.into_js(ctx))
}

/// Tells whether more is wanted, once the chunk has been taken. No chunk ends the body.
pub(super) fn write<'js>(
    ctx: Ctx<'js>,
    Handle(transfer): Handle<Transfer>,
    chunk: Option<Value<'js>>,
) -> Result<Promise<'js>> {
    let (upload, is_last) = (transfer.upload.clone(), chunk.is_none());
    upload.give(chunk.map(|chunk| copy_out(&ctx, &chunk)).transpose()?, is_last);
    host::promise(&ctx, async move { upload.taken().await }, |ctx, is_wanted| is_wanted.into_js(ctx))
}

pub(super) fn headers(Handle(transfer): Handle<Transfer>) -> Vec<String> {
    flatten(&transfer.headers.borrow())
}

/// Gives the next piece of the body, or nothing at its end.
pub(super) fn read<'js>(ctx: Ctx<'js>, Handle(transfer): Handle<Transfer>) -> Result<Promise<'js>> {
    let download = transfer.download.take();
    let work = async move {
        let next = async {
            let Some(mut download) = download else { return Ok(None) };
            Ok(download.next().await?.inspect(|_| transfer.download.set(Some(download))))
        };
        transfer.unless_cancelled(next).await
    };
    host::promise(&ctx, work, |ctx, piece| {
        let piece = piece.map_err(|failure| reject(ctx, failure))?;
        piece.map(|piece| ArrayBuffer::new_copy(ctx.clone(), piece)).transpose()?.into_js(ctx)
    })
}

/// Gives the rest of the body, as a string or an `ArrayBuffer`.
pub(super) fn read_all<'js>(
    ctx: Ctx<'js>,
    Handle(transfer): Handle<Transfer>,
    as_text: bool,
) -> Result<Promise<'js>> {
    let download = transfer.download.take();
    let all = async move {
        match download {
            Some(download) => download.all(if as_text { LONGEST_TEXT } else { LONGEST_BUFFER }).await,
            None => Ok(Default::default()),
        }
    };
    host::promise(&ctx, async move { transfer.unless_cancelled(all).await }, move |ctx, whole| {
        let (bytes, _charge) = whole.map_err(|failure| reject(ctx, failure))?;
        match as_text {
            true => encoding_rs::UTF_8.decode_with_bom_removal(&bytes).0.as_ref().into_js(ctx),
            false => ArrayBuffer::new_copy(ctx.clone(), bytes)?.into_js(ctx),
        }
    })
}

/// Fails whatever is under way, and closes the connection unless both messages are through.
pub(super) fn cancel(Handle(transfer): Handle<Transfer>) {
    transfer.is_cancelled.set(true);
    transfer.download.take();
    transfer.upload.cancel();
    if let Some(waker) = transfer.waker.take() {
        waker.wake();
    }
}
