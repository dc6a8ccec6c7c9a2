//! Retrying with back-off, for calls that have no readiness event.

use std::future::poll_fn;
use std::io;
use std::task::{Poll, ready};
use std::time::Duration;

use crate::park::{self, Op};
use crate::report::WaitKind;
use crate::time::Countdown;

/// The pause doubles from the first to the second: quick for a busy peer, cheap for a stuck one.
const PAUSES: (Duration, Duration) = (Duration::from_micros(100), Duration::from_millis(20));

/// Repeats `call` until it does not say `WouldBlock`, or the pauses add up to `timeout`.
pub(super) async fn with_backoff<R>(
    mut op: Op,
    kind: WaitKind,
    timeout: Option<Duration>,
    mut call: impl FnMut() -> io::Result<R>,
) -> io::Result<R> {
    let (mut left, mut span) = (timeout.unwrap_or(Duration::MAX), PAUSES.0);
    let mut pause: Option<Countdown> = None;
    poll_fn(|cx| {
        op.poll(cx, kind, 0, |cx| {
            loop {
                if let Some(pause) = &mut pause {
                    ready!(pause.poll(cx.waker()));
                }
                match call() {
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock && !left.is_zero() => {}
                    result => return Poll::Ready(result),
                }
                pause = Some(Countdown::new(park::now() + span.min(left)));
                (left, span) = (left.saturating_sub(span), PAUSES.1.min(span * 2));
            }
        })
    })
    .await?
}
