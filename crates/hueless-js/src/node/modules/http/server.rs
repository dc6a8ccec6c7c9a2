//! A connection that a server has accepted.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::future::poll_fn;
use std::net::SocketAddr;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use hueless::net::TcpStream;
use hueless::time::{Sleep, sleep_until};
use hyper::body::Incoming;
use hyper::header::{CONNECTION, CONTENT_LENGTH, DATE, EXPECT, HOST, HeaderName, HeaderValue};
use hyper::server::conn::http1::Builder;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode, Version};
use rquickjs::function::This;
use rquickjs::{Ctx, Function, Object, Persistent, Result};

use super::super::Callback;
use super::super::raw::Handle;
use super::LARGEST_HEAD;
use super::exchange::Exchange;
use super::headers::connection_says;
use super::link::{Link, Owner, tell};
use super::outbound::Outflow;
use crate::host;

/// An idle connection is kept this much longer than was announced, for a request that is on its way.
const KEEP_ALIVE_GRACE: Duration = Duration::from_secs(1);
/// Stands for a timeout of zero, which is none.
const FOR_EVER: Duration = Duration::from_secs(10 * 365 * 24 * 3600);

struct Conversation {
    link: Rc<Link>,
    socket: Owner,
    /// Makes the script's request and response.
    prepare: Callback,
    /// Emits 'request'.
    dispatch: Callback,
    headers_timeout: Option<Duration>,
    keep_alive_timeout: Option<Duration>,
    keep_alive_hint: Option<HeaderValue>,
    largest_head: usize,
    requires_host: bool,
    has_new_request: Cell<bool>,
}

pub(super) fn admit(server: &Owner, stream: TcpStream, peer: SocketAddr) {
    let Ok((link, io)) = Link::open(stream, peer) else { return };
    let Some(conversation) = host::enter(|ctx| Conversation::new(ctx, server.clone(), link.clone())) else {
        return;
    };
    let conversation = Rc::new(conversation);
    let socket = conversation.socket.clone();
    let mut patience = Patience::new(conversation.clone());
    let connection = Builder::new()
        .auto_date_header(false)
        .header_read_timeout(None)
        .max_header_size(conversation.largest_head)
        .title_case_headers(true)
        .serve_connection(io, service_fn(move |request| conversation.clone().answer(request)));

    let mut is_shutting_down = false;
    link.start(socket.clone(), connection, move |link, connection, cx| {
        if link.is_closing() && !is_shutting_down {
            is_shutting_down = true;
            connection.graceful_shutdown();
            cx.waker().wake_by_ref();
        }
        !patience.has_run_out(cx)
    });
    tell(server.clone(), "emit", ("connection", socket));
}

impl Conversation {
    fn new(ctx: &Ctx<'_>, server: Owner, link: Rc<Link>) -> Result<Self> {
        let server = server.restore(ctx)?;
        let span = |name| -> Result<Option<Duration>> {
            let span = Duration::try_from_secs_f64(server.get::<_, Option<f64>>(name)?.unwrap_or(0.0) / 1e3);
            Ok(span.ok().filter(|span| !span.is_zero() && *span < FOR_EVER))
        };
        let keep_alive_timeout = span("keepAliveTimeout")?;
        let hint = |span: Duration| HeaderValue::try_from(format!("timeout={}", span.as_secs())).ok();
        let headers_timeout = span("headersTimeout")?;
        let method = |name| server.get::<_, Function>(name);
        let socket: Object = method("_admit")?.call((This(server.clone()), Handle(link.clone())))?;
        Ok(Self {
            link,
            socket: Persistent::save(ctx, socket),
            prepare: Persistent::save(ctx, method("_prepare")?),
            dispatch: Persistent::save(ctx, method("_dispatch")?),
            headers_timeout,
            keep_alive_timeout,
            keep_alive_hint: keep_alive_timeout.and_then(hint),
            largest_head: server
                .get::<_, Option<usize>>("maxHeaderSize")?
                .filter(|&size| size > 0)
                .unwrap_or(LARGEST_HEAD),
            requires_host: server.get::<_, rquickjs::Coerced<bool>>("requireHostHeader")?.0,
            has_new_request: Cell::new(false),
        })
    }

    /// The script is called before the future is polled, so that a request is seen even if its peer has left.
    fn answer(
        self: Rc<Self>,
        request: Request<Incoming>,
    ) -> impl Future<Output = std::result::Result<Response<Outflow>, Infallible>> {
        let is_modern = request.version() == Version::HTTP_11;
        let mut may_stay = match is_modern {
            true => !connection_says(request.headers(), "close"),
            false => connection_says(request.headers(), "keep-alive"),
        };
        let exchange = Rc::<Exchange>::default();
        self.has_new_request.set(true);
        if is_modern && self.requires_host && !request.headers().contains_key(HOST) {
            exchange.outbound.head.borrow_mut().status = StatusCode::BAD_REQUEST;
            exchange.outbound.write(None, true);
            may_stay = false;
        } else if !self.link.is_destroyed() {
            host::enter(|ctx| self.call_script(ctx, &exchange, request));
        }
        poll_fn(move |cx| {
            if !exchange.outbound.has_begun() {
                exchange.outbound.wake_at_next_write(cx.waker());
                return Poll::Pending;
            }
            Poll::Ready(Ok(self.response(exchange.clone(), is_modern, may_stay)))
        })
    }

    fn call_script(&self, ctx: &Ctx<'_>, exchange: &Rc<Exchange>, request: Request<Incoming>) -> Result<()> {
        let (head, body) = request.into_parts();
        // Whether it is the one expectation that HTTP defines, if the request has any.
        let expects = head.headers.get(EXPECT).filter(|_| head.version == Version::HTTP_11);
        let expects = expects.map(|value| value.as_bytes().eq_ignore_ascii_case(b"100-continue"));
        exchange.is_head.set(head.method == Method::HEAD);
        let has_body = exchange.receive(head.version, head.headers, body);
        let absolute = head.uri.authority().map(|_| head.uri.to_string());
        let url = absolute.as_deref().or(head.uri.path_and_query().map(|path| path.as_str()));
        let facts =
            (self.socket.clone(), Handle(exchange.clone()), head.method.as_str(), url, has_body, expects);
        let response: Object = self.prepare.clone().restore(ctx)?.call(facts)?;
        self.link.follow(exchange.clone(), Persistent::save(ctx, response.clone()));
        self.dispatch.clone().restore(ctx)?.call((response, expects))
    }

    fn response(&self, exchange: Rc<Exchange>, is_modern: bool, may_stay: bool) -> Response<Outflow> {
        const KEEP_ALIVE: HeaderName = HeaderName::from_static("keep-alive");
        const STAY: HeaderValue = HeaderValue::from_static("keep-alive");
        const CLOSE: HeaderValue = HeaderValue::from_static("close");
        let (head, body) = Outflow::take(exchange);
        let mut headers = head.headers;
        // HTTP/1.0 has no chunks, so there only the close can end a body of unknown length.
        let is_delimited = is_modern || body.is_measured() || headers.contains_key(CONTENT_LENGTH);
        let stays = may_stay && is_delimited && !self.link.is_closing();
        let is_decided = headers.contains_key(CONNECTION);
        let mut add = |name, value| {
            if let Ok(entry) = headers.try_entry::<HeaderName>(name) {
                let _ = entry.or_try_insert(value);
            }
        };
        if !head.omits_date {
            add(DATE, date());
        }
        if !is_decided {
            add(CONNECTION, if stays { STAY } else { CLOSE });
            if let Some(hint) = self.keep_alive_hint.as_ref().filter(|_| stays) {
                add(KEEP_ALIVE, hint.clone());
            }
        }

        let mut response = Response::new(body);
        *response.version_mut() = if is_modern { Version::HTTP_11 } else { Version::HTTP_10 };
        *response.status_mut() = head.status;
        *response.headers_mut() = headers;
        if let Some(reason) = head.reason {
            response.extensions_mut().insert(reason);
        }
        response
    }
}

/// hyper would add it, but last, and Node's order shows wherever a script prints the headers.
fn date() -> HeaderValue {
    thread_local!(static LATEST: RefCell<Option<(u64, HeaderValue)>> = const { RefCell::new(None) });
    let now = SystemTime::now().max(UNIX_EPOCH);
    let second = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    LATEST.with_borrow_mut(|latest| {
        latest.take_if(|latest| latest.0 != second);
        let format = || (second, httpdate::fmt_http_date(now).try_into().expect("a date is plain text"));
        latest.get_or_insert_with(format).1.clone()
    })
}

/// Ends a connection that is idle, or slow to send a head. Its timer is moved only when it fires too early,
/// so a busy connection does not touch it.
struct Patience {
    conversation: Rc<Conversation>,
    /// When the head that is awaited began to arrive; for the first, when the connection was made.
    head_began: Option<Instant>,
    alarm: Sleep,
}

impl Patience {
    fn new(conversation: Rc<Conversation>) -> Self {
        let now = hueless::time::now();
        Self { conversation, head_began: Some(now), alarm: sleep_until(now + FOR_EVER) }
    }

    fn has_run_out(&mut self, cx: &mut Context<'_>) -> bool {
        let Conversation { link, headers_timeout, keep_alive_timeout, has_new_request, .. } =
            &*self.conversation;
        if link.is_busy() {
            return false;
        }
        if has_new_request.take() {
            self.head_began = None;
        } else if link.has_read.get() {
            self.head_began.get_or_insert(link.last_traffic.get());
        }
        let deadline = match self.head_began {
            Some(start) => start + headers_timeout.unwrap_or(FOR_EVER),
            None => link.last_traffic.get() + keep_alive_timeout.unwrap_or(FOR_EVER) + KEEP_ALIVE_GRACE,
        };
        if deadline < self.alarm.deadline() {
            self.alarm.reset(deadline);
        }
        while let Poll::Ready(rung) = Pin::new(&mut self.alarm).poll(cx) {
            if rung.is_err() || self.alarm.deadline() == deadline {
                return true;
            }
            self.alarm.reset(deadline);
        }
        false
    }
}
