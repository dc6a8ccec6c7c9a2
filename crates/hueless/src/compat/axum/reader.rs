//! A request's body as `Read`.

use std::convert::Infallible;
use std::future::poll_fn;
use std::io::{self, BufRead, Read};
use std::pin::Pin;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{FromRequest, Request};
use hyper::body::Buf;

use crate::Wait;
use crate::park::Op;
use crate::report::WaitKind;

/// An extractor that gives a request's body as it arrives. Its reads wait, and a cancel ends them.
///
/// A body that is cut short is an error, at that read and at every later one. As with axum's `Body` there is no limit
/// on the size, so use `take` before you read it into memory.
#[derive(Debug)]
pub struct BodyReader {
    body: Body,
    unread: Bytes,
    failure: Option<String>,
}

impl From<Body> for BodyReader {
    fn from(body: Body) -> Self {
        Self { body, unread: Bytes::new(), failure: None }
    }
}

impl<S: Sync> FromRequest<S> for BodyReader {
    type Rejection = Infallible;

    async fn from_request(request: Request, _: &S) -> Result<Self, Infallible> {
        Ok(request.into_body().into())
    }
}

impl BufRead for BodyReader {
    #[track_caller]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if let Some(failure) = &self.failure {
            return Err(io::Error::other(failure.clone()));
        }
        let mut op = Op::new();
        while self.unread.is_empty() {
            let mut body = Pin::new(&mut self.body);
            match poll_fn(|cx| op.poll(cx, WaitKind::Read, 0, |cx| body.as_mut().poll_frame(cx))).wait()? {
                Some(Ok(frame)) => self.unread = frame.into_data().unwrap_or_default(),
                Some(Err(error)) => {
                    self.failure = Some(error.to_string());
                    return Err(io::Error::other(error.into_inner()));
                }
                None => {
                    // Not every body may be polled after its end.
                    self.body = Body::empty();
                    break;
                }
            }
        }
        Ok(&self.unread)
    }

    fn consume(&mut self, count: usize) {
        self.unread.advance(count);
    }
}

impl Read for BodyReader {
    #[track_caller]
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        let count = if buf.is_empty() { 0 } else { self.fill_buf()?.read(buf)? };
        self.consume(count);
        Ok(count)
    }
}
