//! One connection, from either end.

use std::cell::{Cell, OnceCell, RefCell};
use std::future::poll_fn;
use std::io;
use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use hueless::compat::hyper::Io;
use hueless::net::TcpStream;
use hyper::client::conn::http1::SendRequest;
use rquickjs::function::{IntoArgs, This};
use rquickjs::{Ctx, Function, Object, Persistent, Result};

use super::super::raw::Handle;
use super::describe_address;
use super::exchange::Exchange;
use super::outbound::Outflow;
use super::wire::Wire;
use crate::host::{self, Task};

/// A script's object that a task keeps, to call its methods.
pub(super) type Owner = Persistent<Object<'static>>;

pub(super) struct Link {
    /// Whether bytes have moved in the task's current poll.
    pub(super) has_read: Cell<bool>,
    pub(super) has_written: Cell<bool>,
    pub(super) last_traffic: Cell<Instant>,
    /// A client's, while no request is being handed over.
    pub(super) sender: Cell<Option<SendRequest<Outflow>>>,
    local: SocketAddr,
    peer: SocketAddr,
    /// Those whose outbound message is not yet all sent, oldest first. Emptied when the task ends.
    unfinished: RefCell<Vec<(Rc<Exchange>, Owner)>>,
    is_closing: Cell<bool>,
    is_destroyed: Cell<bool>,
    waker: RefCell<Waker>,
    task: OnceCell<Task>,
}

impl Link {
    pub(super) fn open(stream: TcpStream, peer: SocketAddr) -> io::Result<(Rc<Self>, Io<Wire>)> {
        // It fails only for a connection that has been reset, which the first read then tells.
        let _ = stream.set_nodelay(true);
        let link = Rc::new(Self {
            has_read: Cell::new(false),
            has_written: Cell::new(false),
            last_traffic: Cell::new(hueless::time::now()),
            sender: Cell::new(None),
            local: stream.local_addr()?,
            peer,
            unfinished: RefCell::default(),
            is_closing: Cell::new(false),
            is_destroyed: Cell::new(false),
            waker: RefCell::new(Waker::noop().clone()),
            task: OnceCell::new(),
        });
        Ok((link.clone(), Io::new(Wire { stream, link })))
    }

    /// Starts the connection's task. After each poll `is_wanted` may act on the connection, or end it.
    pub(super) fn start<C: Future + 'static>(
        self: &Rc<Self>,
        socket: Owner,
        connection: C,
        mut is_wanted: impl FnMut(&Self, Pin<&mut C>, &mut Context<'_>) -> bool + 'static,
    ) {
        let running = Running(self.clone());
        let _ = self.task.set(host::spawn(async move {
            let link = &*running.0;
            {
                let mut connection = pin!(connection);
                poll_fn(|cx| {
                    // What was written before a `destroy` gets this one chance to be sent.
                    let is_last = link.is_destroyed();
                    let is_over = link.poll(connection.as_mut(), cx).is_ready() || is_last;
                    if is_over || !is_wanted(link, connection.as_mut(), cx) {
                        Poll::Ready(())
                    } else {
                        Poll::Pending
                    }
                })
                .await;
            }
            link.is_destroyed.set(true);
            for (_, owner) in link.unfinished.take() {
                tell(owner, "_cutOff", ());
            }
            tell(socket, "_closed", ());
        }));
    }

    fn poll(&self, connection: Pin<&mut impl Future>, cx: &mut Context<'_>) -> Poll<()> {
        self.waker.borrow_mut().clone_from(cx.waker());
        self.has_read.set(false);
        self.has_written.set(false);
        let polled = connection.poll(cx).map(drop);
        if self.has_read.get() || self.has_written.get() {
            self.last_traffic.set(hueless::time::now());
        }

        let mut news = Vec::new();
        self.unfinished.borrow_mut().retain(|(exchange, owner)| {
            let outbound = &exchange.outbound;
            news.extend(outbound.take_news().map(|flushed| (owner.clone(), flushed, outbound.is_finished())));
            if !outbound.is_finished() {
                outbound.wake_at_next_write(cx.waker());
            }
            !outbound.is_finished()
        });
        for (owner, flushed, is_finished) in news {
            tell(owner, "_progress", (flushed as f64, is_finished));
        }
        polled
    }

    /// Has `owner` told how the exchange's outbound message fares.
    pub(super) fn follow(&self, exchange: Rc<Exchange>, owner: Owner) {
        if !self.is_destroyed() {
            self.unfinished.borrow_mut().push((exchange, owner));
        }
    }

    pub(super) fn mark_flushed(&self) {
        self.unfinished.borrow().iter().for_each(|(exchange, _)| exchange.outbound.mark_flushed());
    }

    pub(super) fn is_busy(&self) -> bool {
        !self.unfinished.borrow().is_empty()
    }

    pub(super) fn is_closing(&self) -> bool {
        self.is_closing.get()
    }

    pub(super) fn is_destroyed(&self) -> bool {
        self.is_destroyed.get()
    }
}

/// Lets go of the script's objects when the task is dropped, even if that is early.
struct Running(Rc<Link>);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.is_destroyed.set(true);
        self.0.unfinished.take();
        self.0.sender.take();
    }
}

/// Calls a method of the script's object, as a macrotask.
pub(super) fn tell(owner: Owner, method: &str, arguments: impl for<'js> IntoArgs<'js>) {
    host::enter(|ctx| {
        let owner = owner.restore(ctx)?;
        let method: Function = owner.get(method)?;
        let mut all = rquickjs::function::Args::new(ctx.clone(), arguments.num_args());
        (This(owner),).into_args(&mut all)?;
        arguments.into_args(&mut all)?;
        method.call_arg::<()>(all)
    });
}

pub(super) fn close_when_idle(Handle(link): Handle<Link>) {
    link.is_closing.set(true);
    link.waker.borrow().wake_by_ref();
}

pub(super) fn destroy(Handle(link): Handle<Link>) {
    link.is_destroyed.set(true);
    link.waker.borrow().wake_by_ref();
    // The script is owed its 'close' event.
    set_ref(Handle(link), true);
}

pub(super) fn is_busy(Handle(link): Handle<Link>) -> bool {
    link.is_busy()
}

pub(super) fn address<'js>(ctx: Ctx<'js>, Handle(link): Handle<Link>, of_peer: bool) -> Result<Object<'js>> {
    describe_address(ctx, if of_peer { link.peer } else { link.local })
}

/// The milliseconds since bytes last moved.
pub(super) fn quiet_for(Handle(link): Handle<Link>) -> f64 {
    (hueless::time::now() - link.last_traffic.get()).as_secs_f64() * 1e3
}

pub(super) fn set_ref(Handle(link): Handle<Link>, keeps_alive: bool) {
    if let Some(task) = link.task.get() {
        task.set_ref(keeps_alive);
    }
}
