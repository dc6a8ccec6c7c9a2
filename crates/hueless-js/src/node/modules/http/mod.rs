//! HTTP/1 on hyper, for the `http` module.
//!
//! A connection is one task on the loop, which polls hyper and then tells JavaScript what has been sent.
//! JavaScript holds a [`link::Link`] for each connection and an [`exchange::Exchange`] for each request.
//! Tasks alone keep JavaScript's values, since the collector cannot see through a handle. No `RefCell` is
//! borrowed across a call into JavaScript.

mod client;
mod exchange;
pub(super) mod headers;
mod link;
mod listener;
mod outbound;
mod server;
mod wire;

use std::net::SocketAddr;

use hyper::StatusCode;
use rquickjs::{Ctx, Object, Result};

use super::failure::Failure;
pub(super) use client::reach;

/// The most bytes in the head of a message, as in Node.
pub(super) const LARGEST_HEAD: usize = 16 * 1024;

pub(super) fn binding<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    super::functions!(ctx,
        "checkHeader" => headers::check,
        "reasonFor" => |status: u16| StatusCode::from_u16(status).ok().and_then(reason_for),
        "listen" => listener::listen,
        "listenerAddress" => listener::address,
        "refListener" => listener::set_ref,
        "stopListening" => listener::stop,
        "callOff" => client::call_off,
        "connect" => client::connect,
        "isTarget" => client::is_target,
        "send" => client::send,
        "closeWhenIdle" => link::close_when_idle,
        "destroy" => link::destroy,
        "isBusy" => link::is_busy,
        "linkAddress" => link::address,
        "moves" => link::moves,
        "quietFor" => link::quiet_for,
        "refLink" => link::set_ref,
        "setKeepAlive" => link::set_keep_alive,
        "setNoDelay" => link::set_no_delay,
        "allowBody" => exchange::allow_body,
        "exchange" => exchange::new,
        "headers" => exchange::headers,
        "isFinished" => exchange::is_finished,
        "read" => exchange::read,
        "setHead" => exchange::set_head,
        "version" => exchange::version,
        "watch" => exchange::watch,
        "write" => exchange::write,
    )
}

/// The words of a status line, where Node's are not hyper's.
fn unusual_reason(status: StatusCode) -> Option<&'static str> {
    Some(match status.as_u16() {
        203 => "Non-Authoritative Information",
        413 => "Payload Too Large",
        418 => "I'm a Teapot",
        422 => "Unprocessable Entity",
        509 => "Bandwidth Limit Exceeded",
        _ => return None,
    })
}

fn reason_for(status: StatusCode) -> Option<&'static str> {
    unusual_reason(status).or(status.canonical_reason())
}

fn describe_address<'js>(ctx: Ctx<'js>, address: SocketAddr) -> Result<Object<'js>> {
    let object = Object::new(ctx)?;
    object.set("address", address.ip().to_string())?;
    object.set("family", if address.is_ipv4() { "IPv4" } else { "IPv6" })?;
    object.set("port", address.port())?;
    Ok(object)
}

pub(super) async fn look_up(host: String, port: u16) -> std::result::Result<Vec<SocketAddr>, Failure> {
    let found = hueless::net::lookup_host((host, port)).await.map(Vec::from_iter);
    found.ok().filter(|addresses| !addresses.is_empty()).ok_or_else(Failure::unknown_host)
}
