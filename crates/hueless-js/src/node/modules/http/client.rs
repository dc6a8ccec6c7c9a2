//! A connection that a script has made, and the requests on it.

use std::future::poll_fn;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::mpsc;

use hueless::net::TcpStream;
use hyper::body::Incoming;
use hyper::client::conn::http1::Builder;
use hyper::{Method, Request, Response, Uri, Version};
use rquickjs::{Ctx, Object, Persistent, Result};

use super::super::failure::Failure;
use super::super::raw::Handle;
use super::exchange::Exchange;
use super::headers::{connection_says, flatten, reason_of};
use super::link::{Link, Owner, tell};
use super::outbound::Outflow;
use super::{LARGEST_HEAD, look_up};
use crate::host::{self, Task};

type Outcome<T> = std::result::Result<T, Failure>;

/// Calls the socket's `_connected` or `_failed`, unless the attempt that it returns is called off first.
pub(super) fn connect<'js>(
    ctx: Ctx<'js>,
    name: String,
    port: u16,
    family: u8,
    socket: Object<'js>,
) -> Result<Handle<Task>> {
    host::check_net(&ctx, &name, port)?;
    let socket = Persistent::save(&ctx, socket);
    let attempt = host::spawn(async move {
        if let Err(failure) = establish(name, port, family, socket.clone()).await {
            tell(socket, "_failed", (failure,));
        }
    });
    Ok(Handle(attempt.into()))
}

pub(super) fn call_off(Handle(attempt): Handle<Task>) {
    attempt.abort();
}

/// The family is 4, 6, or 0 for either. It chooses among a name's addresses.
async fn establish(name: String, port: u16, family: u8, socket: Owner) -> Outcome<()> {
    let takes_any = family == 0 || name.parse::<std::net::IpAddr>().is_ok();
    let mut addresses = look_up(name, port).await?;
    addresses.retain(|address| takes_any || address.is_ipv4() == (family == 4));
    let (stream, peer) = reach(addresses).await?;
    let (link, io) = Link::open(stream, peer).map_err(Failure::of("getsockname"))?;
    let mut builder = Builder::new();
    builder.max_header_size(LARGEST_HEAD).title_case_headers(true);
    let (sender, connection) = builder.handshake(io).await.map_err(explain)?;
    link.sender.set(Some(sender));
    link.start(socket.clone(), connection, |_, _, _| true);
    tell(socket, "_connected", (Handle(link),));
    Ok(())
}

pub(in super::super) async fn reach(addresses: Vec<SocketAddr>) -> Outcome<(TcpStream, SocketAddr)> {
    let mut failure = Failure::unknown_host();
    for address in addresses {
        match TcpStream::connect(address).await {
            Ok(stream) => return Ok((stream, address)),
            Err(error) => failure = Failure::of("connect")(error).at(address),
        }
    }
    Err(failure)
}

/// Whether a request line can hold the path.
pub(super) fn is_target(path: rquickjs::String<'_>) -> Result<bool> {
    let path = host::text(&path)?;
    Ok(path.is_ascii() && path.parse::<Uri>().is_ok())
}

/// Sends the exchange's request, and calls the owner's `_answered` or `_unanswered`, after an `_informed`
/// for each interim response.
pub(super) fn send<'js>(
    ctx: Ctx<'js>,
    Handle(link): Handle<Link>,
    Handle(exchange): Handle<Exchange>,
    method: String,
    path: String,
    owner: Object<'js>,
) -> Result<()> {
    let (Ok(method), Ok(target)) = (method.parse::<Method>(), path.parse::<Uri>()) else {
        return Err(host::throw(&ctx, "ERR_INVALID_ARG_VALUE", "The request's method or path is invalid"));
    };
    let mut charge = exchange.outbound.head_charge.take();
    let charged = charge.add(&ctx, method.as_str().len() + path.len());
    exchange.outbound.head_charge.set(charge);
    charged?;
    let (head, body) = Outflow::take(exchange.clone());
    let mut request = Request::new(body);
    (*request.method_mut(), *request.uri_mut(), *request.headers_mut()) = (method, target, head.headers);

    let owner = Persistent::save(&ctx, owner);
    link.follow(exchange.clone(), owner.clone());
    host::spawn(async move {
        match ask(&link, request, &owner).await.map(Response::into_parts) {
            Ok((head, body)) => {
                let reason = reason_of(&head);
                let stays = match head.version {
                    Version::HTTP_10 => connection_says(&head.headers, "keep-alive"),
                    _ => !connection_says(&head.headers, "close"),
                };
                let has_body = exchange.receive(head.version, head.headers, body);
                tell(owner, "_answered", (head.status.as_u16(), reason, has_body, stays));
            }
            Err(failure) => tell(owner, "_unanswered", (failure,)),
        }
    });
    Ok(())
}

async fn ask(link: &Link, mut request: Request<Outflow>, owner: &Owner) -> Outcome<Response<Incoming>> {
    // hyper calls this in the connection's task, and wants it to be `Send`, which the owner is not.
    let (inform, informed) = mpsc::channel();
    let waker = poll_fn(|cx| std::task::Poll::Ready(cx.waker().clone())).await;
    hyper::ext::on_informational(&mut request, move |interim| {
        let _ = inform.send((interim.status().as_u16(), flatten(interim.headers())));
        waker.wake_by_ref();
    });
    let mut sender = link.sender.take().ok_or_else(hung_up)?;
    sender.ready().await.map_err(explain)?;
    let mut response = pin!(sender.send_request(request));
    link.sender.set(Some(sender));
    poll_fn(|cx| {
        informed.try_iter().for_each(|interim| tell(owner.clone(), "_informed", interim));
        response.as_mut().poll(cx).map_err(explain)
    })
    .await
}

fn hung_up() -> Failure {
    Failure::new("ECONNRESET", "socket hang up")
}

pub(super) fn explain(error: hyper::Error) -> Failure {
    if !error.is_parse() {
        return hung_up();
    }
    let code = if error.is_parse_too_large() { "HPE_HEADER_OVERFLOW" } else { "HPE_INVALID_CONSTANT" };
    Failure::new(code, format!("Parse Error: {error}"))
}
