//! Name look-ups, on a bounded share of the blocking pool.

use std::future::poll_fn;
use std::io;
use std::net::{SocketAddr, ToSocketAddrs as _};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Poll, Waker};

use super::address::{Addresses, Target, ToSocketAddrs, several};
use super::open::look_up_simulated;
use crate::io::{OnCancel, offload};
use crate::park::{Op, Place, WaitList, Waiter, Wakes};
use crate::report::WaitKind;
use crate::runtime::current;
use crate::sys::sync::unpoisoned;

/// Enough to hide a resolver's latency, and few enough not to flood it.
const MOST_LOOKUPS: usize = 64;

/// The addresses that `host` stands for, in the system's order of preference.
///
/// A name goes to the system's resolver, on the blocking pool. At most 64 look-ups run at once, and
/// they take at most half of the pool, so a slow resolver does not hold up files. A cancel ends the
/// wait at once.
///
/// ```
/// use hueless::prelude::*;
///
/// let mut addresses = hueless::net::lookup_host("localhost:80").wait()?;
/// assert!(addresses.all(|address| address.ip().is_loopback()));
/// # Ok::<(), std::io::Error>(())
/// ```
#[track_caller]
pub fn lookup_host<A: ToSocketAddrs>(
    host: A,
) -> impl Future<Output = io::Result<impl Iterator<Item = SocketAddr> + use<A>>> + Send {
    resolve(host)
}

/// Fails in a cancelled scope, even if there is nothing to look up.
#[track_caller]
pub(super) fn resolve(host: impl ToSocketAddrs) -> impl Future<Output = io::Result<Addresses>> + Send {
    resolve_for(WaitKind::Lookup, host)
}

/// With nothing to look up, a cancel does what it would to an operation of that `kind`.
#[track_caller]
pub(super) fn resolve_for(
    kind: WaitKind,
    host: impl ToSocketAddrs,
) -> impl Future<Output = io::Result<Addresses>> + Send {
    let mut op = Op::new();
    let plan = match host.target() {
        Ok(Target::Known(addresses)) => Ok(Plan::Known(addresses)),
        Ok(Target::Named(host, port)) => match look_up_simulated(&host, port) {
            Some(found) => found.map(|addresses| Plan::Known(several(addresses))),
            // Boxed, so that a task which connects to a plain address does not carry it.
            None => Ok(Plan::LookUp(Box::pin(look_up(host, port)))),
        },
        Err(error) => Err(error),
    };
    async move {
        match plan? {
            Plan::Known(addresses) => {
                poll_fn(|cx| op.poll(cx, kind, 0, |_| Poll::Ready(()))).await?;
                Ok(addresses)
            }
            Plan::LookUp(addresses) => addresses.await,
        }
    }
}

enum Plan<F> {
    Known(Addresses),
    LookUp(F),
}

/// The error of an operation that had no address to try.
pub(super) fn no_address() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, "there is no address to try")
}

/// The first success of `attempt`, or else its last error.
pub(super) fn first_that_works<T>(
    mut addresses: Addresses,
    mut attempt: impl FnMut(SocketAddr) -> io::Result<T>,
) -> io::Result<T> {
    let mut failure = None;
    let success = addresses.find_map(|to| attempt(to).map_err(|error| failure = Some(error)).ok());
    success.ok_or_else(|| failure.unwrap_or_else(no_address))
}

#[track_caller]
fn look_up(host: String, port: u16) -> impl Future<Output = io::Result<Addresses>> + Send {
    // Shared with the call, since an abandoned look-up still has a thread and must keep its permit.
    let permit = Arc::new(OnceLock::new());
    let (mut op, permit_for_call) = (Op::new(), permit.clone());
    let call = offload(WaitKind::Lookup, OnCancel::Abandon, move || {
        let _permit = permit_for_call;
        Ok(several((host, port).to_socket_addrs()?.collect()))
    });
    async move {
        let limit = current::with(|runtime| runtime.config.max_blocking_threads / 2).clamp(1, MOST_LOOKUPS);
        let mut queued = Queued(Place::default());
        let granted = poll_fn(|cx| op.poll(cx, WaitKind::Lookup, 0, |cx| queued.poll(cx.waker(), limit)));
        let _ = permit.set(granted.await?);
        drop(permit);
        call.await
    }
}

/// The look-ups of the whole process, as they share one resolver.
static LOOKUPS: Mutex<Lookups> = Mutex::new(Lookups { running: 0, waiting: WaitList::new() });

struct Lookups {
    running: usize,
    waiting: WaitList,
}

struct Queued(Place);

impl Queued {
    fn poll(&mut self, waker: &Waker, limit: usize) -> Poll<LookupPermit> {
        let (waiter, mut wakes) = (Waiter::new(waker), Wakes::default());
        let mut lookups = unpoisoned(LOOKUPS.lock());
        if lookups.running >= limit {
            lookups.waiting.wait(&mut self.0, waiter, &mut wakes);
            return Poll::Pending;
        }
        lookups.running += 1;
        lookups.waiting.leave(&mut self.0, &mut wakes);
        if lookups.running < limit {
            // A waiter with a lower limit may have used up a wake-up in vain.
            lookups.waiting.wake_one(&mut wakes);
        }
        Poll::Ready(LookupPermit)
    }
}

impl Drop for Queued {
    fn drop(&mut self) {
        let mut wakes = Wakes::default();
        let mut lookups = unpoisoned(LOOKUPS.lock());
        if lookups.waiting.leave(&mut self.0, &mut wakes) {
            lookups.waiting.wake_one(&mut wakes);
        }
    }
}

/// Counts as one running look-up until it is dropped.
struct LookupPermit;

impl Drop for LookupPermit {
    fn drop(&mut self) {
        let mut wakes = Wakes::default();
        let mut lookups = unpoisoned(LOOKUPS.lock());
        lookups.running -= 1;
        lookups.waiting.wake_one(&mut wakes);
    }
}
