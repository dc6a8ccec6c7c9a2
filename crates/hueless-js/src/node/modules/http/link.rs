//! One connection, from either end.

use std::cell::{Cell, OnceCell, RefCell};
use std::future::poll_fn;
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::rc::{Rc, Weak};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use hueless::compat::hyper::Io;
use hueless::net::TcpStream;
use hyper::client::conn::http1::SendRequest;
use rquickjs::function::{IntoArgs, This};
use rquickjs::{Ctx, Function, Object, Persistent, Result};
use socket2::{SockRef, TcpKeepalive};

use super::super::raw::Handle;
use super::client::explain;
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
    /// In how many polls they have.
    moves: Cell<u32>,
    /// A client's, while no request is being handed over.
    pub(super) sender: Cell<Option<SendRequest<Outflow>>>,
    /// The task owns it, so that it closes when the task ends.
    stream: Weak<TcpStream>,
    local: SocketAddr,
    peer: SocketAddr,
    /// Those whose outbound message is not yet all sent, oldest first. Emptied when the task ends.
    unfinished: RefCell<Vec<(Rc<Exchange>, Owner)>>,
    is_closing: Cell<bool>,
    is_destroyed: Cell<bool>,
    /// The engine has stopped, and this is the connection's last poll.
    is_parting: Cell<bool>,
    waker: RefCell<Waker>,
    task: OnceCell<Task>,
}

impl Link {
    pub(super) fn open(stream: TcpStream, peer: SocketAddr) -> io::Result<(Rc<Self>, Io<Wire>)> {
        // It fails only for a connection that has been reset, which the first read then tells.
        let _ = stream.set_nodelay(true);
        let stream = Rc::new(stream);
        let link = Rc::new(Self {
            has_read: Cell::new(false),
            has_written: Cell::new(false),
            last_traffic: Cell::new(hueless::time::now()),
            moves: Cell::new(0),
            sender: Cell::new(None),
            stream: Rc::downgrade(&stream),
            local: stream.local_addr()?,
            peer,
            unfinished: RefCell::default(),
            is_closing: Cell::new(false),
            is_destroyed: Cell::new(false),
            is_parting: Cell::new(false),
            waker: RefCell::new(Waker::noop().clone()),
            task: OnceCell::new(),
        });
        Ok((link.clone(), Io::new(Wire { stream, link })))
    }

    /// Starts the connection's task. After each poll `is_wanted` may act on the connection, or end it.
    pub(super) fn start<C: Future<Output = hyper::Result<()>> + 'static>(
        self: &Rc<Self>,
        socket: Owner,
        connection: C,
        mut is_wanted: impl FnMut(&Self, Pin<&mut C>, &mut Context<'_>) -> bool + 'static,
    ) {
        let running = Running { link: self.clone(), connection: Some(Box::pin(connection)) };
        let _ = self.task.set(host::spawn(async move {
            let mut running = running;
            let link = &*running.link;
            let outcome = poll_fn(|cx| {
                let connection = running.connection.as_mut().expect("it is kept until the end");
                // What was written before a `destroy` gets this one chance to be sent.
                let is_last = link.is_destroyed();
                match link.poll(connection.as_mut(), cx) {
                    Poll::Pending if is_last || !is_wanted(link, connection.as_mut(), cx) => {
                        Poll::Ready(Ok(()))
                    }
                    polled => polled,
                }
            })
            .await;
            running.connection = None;
            link.is_destroyed.set(true);
            for (_, owner) in link.unfinished.take() {
                tell(owner, "_cutOff", ());
            }
            tell(socket, "_closed", (outcome.err().filter(hyper::Error::is_parse).map(explain),));
        }));
    }

    fn poll<C: Future>(&self, connection: Pin<&mut C>, cx: &mut Context<'_>) -> Poll<C::Output> {
        self.waker.borrow_mut().clone_from(cx.waker());
        self.has_read.set(false);
        self.has_written.set(false);
        let polled = connection.poll(cx);
        if self.has_read.get() || self.has_written.get() {
            self.last_traffic.set(hueless::time::now());
            self.moves.update(|count| count.wrapping_add(1));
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

    pub(super) fn is_parting(&self) -> bool {
        self.is_parting.get()
    }

    pub(super) fn is_destroyed(&self) -> bool {
        self.is_destroyed.get()
    }
}

/// What the task owns. If the task is dropped early, as at `process.exit()`, this sends what has been written and
/// lets go of the script's objects.
struct Running<C: Future> {
    link: Rc<Link>,
    connection: Option<Pin<Box<C>>>,
}

impl<C: Future> Drop for Running<C> {
    fn drop(&mut self) {
        // A destroyed link reads nothing and starts no request, so the poll cannot reach the script.
        self.link.is_destroyed.set(true);
        if let Some(mut connection) = self.connection.take()
            && self.link.is_busy()
            && !std::thread::panicking()
        {
            self.link.is_parting.set(true);
            let _ = connection.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        }
        self.link.unfinished.take();
        self.link.sender.take();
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

pub(super) fn moves(Handle(link): Handle<Link>) -> u32 {
    link.moves.get()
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

// These two fail only for a connection that has been reset, which the next read tells.

pub(super) fn set_no_delay(Handle(link): Handle<Link>, is_on: bool) {
    let _ = link.stream.upgrade().map(|stream| stream.set_nodelay(is_on));
}

/// With a delay under a second, the system's own stays.
pub(super) fn set_keep_alive(Handle(link): Handle<Link>, is_on: bool, seconds: u16) {
    let Some(stream) = link.stream.upgrade() else { return };
    let socket = SockRef::from(&*stream);
    let _ = match is_on && seconds > 0 {
        true => socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(Duration::from_secs(seconds.into()))),
        false => socket.set_keepalive(is_on),
    };
}
