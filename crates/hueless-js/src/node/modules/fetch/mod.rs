//! The network under `fetch`: one request and its response at a time, over pooled connections.
//!
//! JavaScript follows redirects by starting a [`transfer::Transfer`] for each hop, so each hop passes the grants.
//! A connection is a task that does not keep the loop alive. Only a promise that a script waits for does.

mod abandoned;
mod connect;
mod decode;
mod download;
mod inflow;
mod pool;
mod tls;
mod transfer;
mod upload;

use rquickjs::{Ctx, Object, Result};

use super::failure::Failure;

type Outcome<T> = std::result::Result<T, Failure>;

pub(super) fn binding<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    super::functions!(ctx,
        "cancel" => transfer::cancel,
        "headers" => transfer::headers,
        "read" => transfer::read,
        "readAll" => transfer::read_all,
        "send" => transfer::send,
        "transfer" => transfer::new,
        "write" => transfer::write,
    )
}

/// Gives hyper's error the code that Node has for it.
fn explain(error: hyper::Error) -> Failure {
    use std::error::Error;
    let cause = error.source();
    if let Some(mismatch) = cause.and_then(|cause| cause.downcast_ref::<upload::WrongLength>()) {
        return mismatch.into();
    }
    if error.is_parse_too_large() {
        return Failure::new("UND_ERR_HEADERS_OVERFLOW", "The response's headers are larger than 16 KiB");
    }
    if error.is_parse() {
        return Failure::new("HPE_INVALID_CONSTANT", format!("The response is not HTTP/1: {error}"));
    }
    match cause.and_then(|cause| cause.downcast_ref::<std::io::Error>()) {
        Some(cause) if cause.raw_os_error() == Some(libc::ECONNRESET) => {
            Failure::new("ECONNRESET", "read ECONNRESET")
        }
        Some(cause) => Failure::new("UND_ERR_SOCKET", format!("The connection broke: {cause}")),
        None => Failure::new("UND_ERR_SOCKET", "The server closed the connection"),
    }
}

fn over_limit() -> Failure {
    Failure::new("ERR_MEMORY_ALLOCATION_FAILED", "The response is larger than the script's memory limit")
}
