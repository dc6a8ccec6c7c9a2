//! The two ends of a message channel.
//!
//! An end may move to another thread while messages wait for it, so its inbox keeps them until they are asked for.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::mem;
use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};

use rquickjs::function::Func;
use rquickjs::{Function, Object, Persistent, Result};

use super::Message;
use crate::host::{self, Task};
use crate::node::modules::raw::Handle;

/// After this many messages, timers and sockets have their turn.
const BATCH: usize = 1000;

#[derive(Default)]
struct Inbox {
    messages: VecDeque<Message>,
    is_closed: bool,
    reader: Option<Waker>,
}

fn lock(inbox: &Mutex<Inbox>) -> MutexGuard<'_, Inbox> {
    inbox.lock().unwrap_or_else(PoisonError::into_inner)
}

fn wake_reader(mut inbox: MutexGuard<'_, Inbox>) {
    let reader = inbox.reader.take();
    drop(inbox);
    reader.into_iter().for_each(Waker::wake);
}

/// Dropping it closes the channel. What it has sent can still be read.
pub(super) struct Port {
    own: Arc<Mutex<Inbox>>,
    peer: Arc<Mutex<Inbox>>,
}

impl Port {
    pub(super) fn pair() -> [Self; 2] {
        let (own, peer) = (Arc::default(), Arc::default());
        [Self { own: Arc::clone(&peer), peer: Arc::clone(&own) }, Self { own, peer }]
    }

    fn send(&self, message: Message) {
        // An end that is sent to itself could never be read again.
        let holds_its_reader = message.ports.iter().any(|port| Arc::ptr_eq(&port.own, &self.peer));
        let mut peer = lock(&self.peer);
        if !peer.is_closed && !holds_its_reader {
            peer.messages.push_back(message);
            wake_reader(peer);
        }
    }

    /// Neither end takes another message.
    fn shut(&self) {
        for inbox in [&self.own, &self.peer] {
            let mut inbox = lock(inbox);
            inbox.is_closed = true;
            wake_reader(inbox);
        }
    }

    /// Gives what was never read.
    fn close(&self) -> VecDeque<Message> {
        self.shut();
        mem::take(&mut lock(&self.own).messages)
    }
}

impl Drop for Port {
    fn drop(&mut self) {
        // Unread messages hold ports with unread messages, to any depth, so this does not recurse.
        let mut unread = self.close();
        while let Some(message) = unread.pop_front() {
            unread.extend(message.ports.iter().flat_map(Self::close));
        }
    }
}

/// A port in a script's hands, until it is closed or transferred.
pub(super) struct HeldPort {
    port: RefCell<Option<Port>>,
    watcher: RefCell<Option<Task>>,
    /// A listener is running, or one of its next-ticks and promise jobs.
    is_delivering: Cell<bool>,
}

impl HeldPort {
    pub(super) fn handle(port: Port) -> Handle<Self> {
        let port = RefCell::new(Some(port));
        Handle(Rc::new(Self { port, watcher: RefCell::default(), is_delivering: Cell::new(false) }))
    }

    pub(super) fn take(&self) -> Option<Port> {
        // The watcher finds it gone, and ends.
        self.with_inbox(wake_reader);
        self.port.take()
    }

    /// Shuts the channel, and tells whether a delivery is under way that has messages left.
    fn shut(&self) -> bool {
        self.port.borrow().iter().for_each(Port::shut);
        self.is_delivering.get() && self.with_inbox(|inbox| !inbox.messages.is_empty()) == Some(true)
    }

    fn with_inbox<T>(&self, body: impl FnOnce(MutexGuard<'_, Inbox>) -> T) -> Option<T> {
        self.port.borrow().as_ref().map(|port| body(lock(&port.own)))
    }
}

type Held = Handle<HeldPort>;

pub(super) fn bind(binding: &Object<'_>) -> Result<()> {
    let send = |held: Held, message| held.0.port.borrow().as_ref().map(|port| port.send(message));
    let receive = |held: Held| held.0.with_inbox(|mut inbox| inbox.messages.pop_front()).flatten();
    let is_spent = |held: Held| held.0.with_inbox(|inbox| inbox.is_closed && inbox.messages.is_empty());
    let set_ref = |held: Held, is_ref| held.0.watcher.borrow().as_ref().map(|task| task.set_ref(is_ref));
    binding.set("channel", Func::from(|| Vec::from(Port::pair().map(HeldPort::handle))))?;
    binding.set("send", Func::from(send))?;
    binding.set("receive", Func::from(receive))?;
    binding.set("isSpent", Func::from(is_spent))?;
    binding.set("shut", Func::from(|held: Held| held.0.shut()))?;
    binding.set("close", Func::from(|held: Held| drop(held.0.take())))?;
    binding.set("watch", Func::from(watch))?;
    binding.set("lookAgain", Func::from(|held: Held| held.0.with_inbox(wake_reader)))?;
    binding.set("setPortRef", Func::from(set_ref))
}

/// When a message comes or the channel closes, calls `deliver_one` for as long as it returns true.
fn watch(Handle(held): Held, deliver_one: Persistent<Function<'static>>) {
    let watched = held.clone();
    let task = host::spawn(poll_fn(move |cx| {
        if watched.with_inbox(|mut inbox| inbox.reader = Some(cx.waker().clone())).is_none() {
            return Poll::Ready(());
        }
        // A listener that throws does not hold up the next message.
        let may_have_more = |_| host::enter(|ctx| deliver_one.clone().restore(ctx)?.call(())) != Some(false);
        watched.is_delivering.set(true);
        let has_more = (0..BATCH).all(may_have_more);
        watched.is_delivering.set(false);
        if has_more && !host::current().has_stopped() {
            cx.waker().wake_by_ref();
        }
        Poll::Pending
    }));
    task.set_ref(false);
    held.watcher.replace(Some(task));
}
