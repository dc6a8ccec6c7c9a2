//! What a server's connections share, and how the server ends.

use std::future::poll_fn;
use std::io;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};
use std::task::Waker;
use std::time::Duration;

use slab::Slab;

use super::route::Labeller;
use super::tasks::Tasks;
use crate::park::{self, Op};
use crate::report::{Site, WaitKind};
use crate::sys::ReleaseSpare;
use crate::sys::sync::unpoisoned;
use crate::time::timeout;

/// How long timeouts stay short after a client has had to wait for room.
pub(super) const SHORTAGE: Duration = Duration::from_secs(1);

pub(super) struct Settings {
    /// Reports show the user's call of `serve` as the spawn site of its tasks.
    pub(super) site: Site,
    pub(super) timeouts: Timeouts,
    pub(super) request_timeout: Option<Duration>,
    pub(super) labeller: Option<Labeller>,
    #[cfg(feature = "rustls")]
    pub(super) tls: Option<futures_rustls::TlsAcceptor>,
}

/// How long a connection waits for its peer. `Duration::MAX` is for ever.
#[derive(Clone, Copy, Debug)]
pub(super) struct Timeouts {
    pub(super) header: Duration,
    pub(super) progress: Duration,
}

pub(super) struct Server {
    pub(super) settings: Settings,
    pub(super) tasks: Tasks,
    /// Connections should finish their requests and close.
    is_draining: AtomicBool,
    /// Until when there is a shortage of room for connections, as a `Moment`; or zero.
    shortage_ends: AtomicU64,
    /// The connections, to be told of a change in those two.
    wakers: Mutex<Slab<Waker>>,
}

impl Server {
    pub(super) fn start(settings: Settings) -> Running {
        let (is_draining, shortage_ends, wakers) = Default::default();
        Running(Arc::new(Self {
            tasks: Tasks::new(settings.site),
            settings,
            is_draining,
            shortage_ends,
            wakers,
        }))
    }

    pub(super) fn is_draining(&self) -> bool {
        self.is_draining.load(Acquire)
    }

    pub(super) fn has_shortage(&self) -> bool {
        let end = self.shortage_ends.load(Acquire);
        let is_over = end == 0 || park::now().0 >= end;
        if is_over && end != 0 {
            let _ = self.shortage_ends.compare_exchange(end, 0, Relaxed, Relaxed);
        }
        !is_over
    }

    /// In a shortage, clients that have stalled make room sooner.
    pub(super) fn timeouts(&self) -> Timeouts {
        let Timeouts { header, progress } = self.settings.timeouts;
        if self.has_shortage() {
            Timeouts { header: header / 10, progress: progress / 10 }
        } else {
            self.settings.timeouts
        }
    }

    pub(super) fn note_shortage(&self) {
        let now = park::now();
        if self.shortage_ends.swap((now + SHORTAGE).0, Release) <= now.0 {
            self.wake_connections();
        }
    }

    /// Has `waker` woken when a shortage or the shutdown begins.
    pub(super) fn subscribe(&self, waker: Waker) -> Subscription<'_> {
        Subscription(self, unpoisoned(self.wakers.lock()).insert(waker))
    }

    fn wake_connections(&self) {
        let wakers = Vec::from_iter(unpoisoned(self.wakers.lock()).iter().map(|(_, waker)| waker.clone()));
        wakers.into_iter().for_each(crate::task::wake);
    }
}

pub(super) struct Subscription<'a>(&'a Server, usize);

impl Drop for Subscription<'_> {
    fn drop(&mut self) {
        let mut wakers = unpoisoned(self.0.wakers.lock());
        wakers.remove(self.1);
        wakers.release_spare();
    }
}

/// Stops the server's tasks when it is dropped.
pub(super) struct Running(Arc<Server>);

impl Running {
    pub(super) fn server(&self) -> &Arc<Server> {
        &self.0
    }

    pub(super) async fn drain(self, limit: Duration) -> io::Result<()> {
        self.0.is_draining.store(true, Release);
        self.0.wake_connections();
        let mut op = Op::new();
        let ended =
            poll_fn(|cx| op.poll(cx, WaitKind::Group, 0, |cx| self.0.tasks.poll_all_ended(cx.waker())));
        let too_slow = |_| io::Error::new(io::ErrorKind::TimedOut, "requests outlasted the shutdown timeout");
        Ok(timeout(limit, ended).await.map_err(too_slow)??)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.tasks.stop();
    }
}
