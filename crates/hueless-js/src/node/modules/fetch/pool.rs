//! The connections of an engine, kept between requests.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::future::poll_fn;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use hueless::time::{self, Sleep};
use hyper::body::{Body, Incoming};
use hyper::client::conn::http1::SendRequest;
use hyper::{HeaderMap, Request, Response};

use super::connect::{Driver, Origin, connect};
use super::upload::Outflow;
use super::{Outcome, explain};
use crate::host;

/// Just under the five seconds for which many servers keep a connection without saying so.
const LONGEST_IDLE: Duration = Duration::from_secs(4);
/// We give a connection up this long before its server has said that it will.
const IDLE_MARGIN: Duration = Duration::from_secs(1);

// The one that became idle last is at the end. No list is empty.
thread_local!(static IDLE: RefCell<HashMap<Origin, Vec<Rc<Connection>>>> = RefCell::default());

struct Connection {
    origin: Origin,
    sender: RefCell<SendRequest<Outflow>>,
    /// `Some` exactly while it is in the pool.
    idle_since: Cell<Option<Instant>>,
    idle_limit: Cell<Duration>,
}

pub(super) async fn send(origin: &Origin, mut request: Request<Outflow>) -> Outcome<Response<Incoming>> {
    let mut is_repeat = false;
    loop {
        // A request that itself makes the server hang up must not use up the whole pool.
        let idle = if is_repeat { None } else { take_idle(origin) };
        let is_reused = idle.is_some();
        let spare = if is_reused { copy_if_safe(&request) } else { None };
        let (connection, driver) = match idle {
            Some(connection) => (connection, None),
            None => {
                let (sender, driver) = Box::pin(connect(origin)).await?;
                (Connection::new(origin.clone(), sender), Some(driver))
            }
        };
        let answer = connection.sender.borrow_mut().try_send_request(request);
        // Only now, or it would be idle and another request could take it.
        if let Some(driver) = driver {
            host::spawn(Running(connection.clone()).drive(driver)).set_ref(false);
        }
        match answer.await {
            Ok(response) => {
                connection.idle_limit.set(idle_limit(response.headers()));
                return Ok(response);
            }
            Err(mut error) => match (error.take_message(), spare) {
                // hyper gives a request back only if none of it was sent.
                (Some(unsent), _) if is_reused => request = unsent,
                // The server may have closed the idle connection while the request was on its way.
                (_, Some(spare)) if !error.error().is_parse() => (request, is_repeat) = (spare, true),
                _ => return Err(explain(error.into_error())),
            },
        }
    }
}

/// A copy of a request that a server may see twice without harm.
fn copy_if_safe(request: &Request<Outflow>) -> Option<Request<Outflow>> {
    (request.method().is_safe() && request.body().is_end_stream()).then(|| {
        let mut copy = Request::new(Outflow { upload: request.body().upload.clone(), owed: Some(0) });
        *copy.method_mut() = request.method().clone();
        *copy.uri_mut() = request.uri().clone();
        *copy.headers_mut() = request.headers().clone();
        copy
    })
}

fn take_idle(origin: &Origin) -> Option<Rc<Connection>> {
    // A script that computed for long has kept the timers from closing stale ones.
    let now = time::now();
    let usable = |each: &&Rc<Connection>| each.deadline().is_some_and(|deadline| now < deadline);
    let connection = IDLE.with_borrow(|pool| pool.get(origin)?.iter().rfind(usable).cloned())?;
    connection.leave_pool();
    Some(connection)
}

fn idle_limit(headers: &HeaderMap) -> Duration {
    let announced = || {
        let hint = headers.get("keep-alive")?.to_str().ok()?;
        hint.split(',').find_map(|part| part.trim().strip_prefix("timeout=")?.parse().ok())
    };
    announced().map_or(LONGEST_IDLE, |seconds| {
        Duration::from_secs(seconds).saturating_sub(IDLE_MARGIN).min(LONGEST_IDLE)
    })
}

impl Connection {
    fn new(origin: Origin, sender: SendRequest<Outflow>) -> Rc<Self> {
        let (idle_since, idle_limit) = (Cell::new(None), Cell::new(LONGEST_IDLE));
        Rc::new(Self { origin, sender: RefCell::new(sender), idle_since, idle_limit })
    }

    fn deadline(&self) -> Option<Instant> {
        Some(self.idle_since.get()? + self.idle_limit.get())
    }

    fn join_pool_if_free(self: &Rc<Self>) {
        if self.idle_since.get().is_none() && self.sender.borrow().is_ready() {
            self.idle_since.set(Some(time::now()));
            IDLE.with_borrow_mut(|pool| pool.entry(self.origin.clone()).or_default().push(self.clone()));
        }
    }

    fn leave_pool(self: &Rc<Self>) {
        if self.idle_since.take().is_none() {
            return;
        }
        IDLE.with_borrow_mut(|pool| {
            let Some(list) = pool.get_mut(&self.origin) else { return };
            if let Some(place) = list.iter().rposition(|each| Rc::ptr_eq(each, self)) {
                list.remove(place);
            }
            if list.is_empty() {
                pool.remove(&self.origin);
            }
        });
    }

    /// The alarm is moved only when it rings too early, so a busy connection does not touch it.
    fn has_idled_out(&self, alarm: &mut Sleep, cx: &mut Context<'_>) -> bool {
        let Some(deadline) = self.deadline() else { return false };
        while let Poll::Ready(rung) = Pin::new(&mut *alarm).poll(cx) {
            if rung.is_err() || alarm.deadline() >= deadline {
                return true;
            }
            alarm.reset(deadline);
        }
        false
    }
}

/// Takes the connection out of the pool when its task ends, even if that is early.
struct Running(Rc<Connection>);

impl Running {
    async fn drive(self, mut driver: Driver) {
        let mut alarm = time::sleep(LONGEST_IDLE);
        poll_fn(|cx| {
            // An error reaches the request or the body that it concerns.
            if Pin::new(&mut driver).poll(cx).is_ready() {
                return Poll::Ready(());
            }
            self.0.join_pool_if_free();
            if self.0.has_idled_out(&mut alarm, cx) { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.leave_pool();
    }
}
