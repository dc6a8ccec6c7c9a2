//! An answer, and its bytes.

use std::fmt::Display;

use crate::inspect::Trace;

pub(super) const TEXT: &str = "text/plain; charset=utf-8";
pub(super) const JSON: &str = "application/json";

#[derive(Clone, Copy)]
pub(super) enum Status {
    Ok,
    BadRequest,
    Forbidden,
    NotFound,
    WrongMethod,
    TooSlow,
    Conflict,
    TooLarge,
    Failed,
}

impl Status {
    fn line(self) -> &'static str {
        match self {
            Self::Ok => "200 OK",
            Self::BadRequest => "400 Bad Request",
            Self::Forbidden => "403 Forbidden",
            Self::NotFound => "404 Not Found",
            Self::WrongMethod => "405 Method Not Allowed",
            Self::TooSlow => "408 Request Timeout",
            Self::Conflict => "409 Conflict",
            Self::TooLarge => "431 Request Header Fields Too Large",
            Self::Failed => "500 Internal Server Error",
        }
    }
}

/// How a client takes a body.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Delivery {
    HeadOnly,
    /// HTTP/1.0 has no chunks.
    Plain,
    MayBeChunked,
}

pub(super) struct Response {
    status: Status,
    media_type: &'static str,
    body: Body,
}

enum Body {
    Bytes(Vec<u8>),
    /// Its length is not known beforehand. In chunks, a client can tell that it was cut short.
    Trace(Box<Trace>),
}

impl Response {
    pub(super) fn ok(media_type: &'static str, body: impl Into<Vec<u8>>) -> Self {
        Self { status: Status::Ok, media_type, body: Body::Bytes(body.into()) }
    }

    pub(super) fn trace(trace: Trace) -> Self {
        Self { status: Status::Ok, media_type: JSON, body: Body::Trace(trace.into()) }
    }

    pub(super) fn refusal(status: Status, why: impl Display) -> Self {
        Self { status, media_type: TEXT, body: Body::Bytes(format!("{why}\n").into()) }
    }

    /// The bytes to send, and a trace that is to follow them.
    pub(super) fn into_parts(self, delivery: Delivery) -> (Vec<u8>, Option<Trace>) {
        let length = match &self.body {
            Body::Bytes(bytes) => format!("Content-Length: {}\r\n", bytes.len()),
            Body::Trace(_) if delivery == Delivery::MayBeChunked => "Transfer-Encoding: chunked\r\n".into(),
            Body::Trace(_) => String::new(),
        };
        // With `nosniff` and the policy, no browser takes a task's name for markup.
        let head = format!(
            "HTTP/1.1 {}\r\n\
             Content-Type: {}\r\n\
             {length}\
             Allow: GET, HEAD\r\n\
             Cache-Control: no-store\r\n\
             Connection: close\r\n\
             Content-Security-Policy: default-src 'none'\r\n\
             X-Content-Type-Options: nosniff\r\n\r\n",
            self.status.line(),
            self.media_type,
        );
        match self.body {
            _ if delivery == Delivery::HeadOnly => (head.into(), None),
            Body::Trace(trace) => (head.into(), Some(*trace)),
            Body::Bytes(mut bytes) => {
                bytes.splice(..0, head.into_bytes());
                (bytes, None)
            }
        }
    }
}
