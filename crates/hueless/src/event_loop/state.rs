//! A loop's state: the part that any thread may reach, and the part that only its own may.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;
use std::task::Waker;

use super::JobQueue;
use super::mailbox::{Mailbox, Message};
use super::status::{Phase, Status};
use super::timer_queue::TimerQueue;
use crate::driver::{Moment, Poller, Timer, Timers};
use crate::report::Site;
use crate::scheduler::Scheduler;
use crate::sys::ReleaseSpare;
use crate::task::{Owner, Runnable};

thread_local!(static CURRENT: RefCell<Option<Rc<LoopState>>> = const { RefCell::new(None) });

/// What other threads share with a loop.
#[repr(C)]
pub(super) struct LoopShared {
    /// First, so that a pointer to it is a pointer to the whole.
    pub(super) owner: Owner,
    pub(super) name: Arc<str>,
    pub(super) runtime: Arc<Scheduler>,
    pub(super) mailbox: Arc<Mailbox>,
    pub(super) status: Arc<Status>,
}

impl LoopShared {
    /// Goes from an idle phase to `phase`.
    pub(super) fn resume(&self, phase: Phase) {
        if self.status.resume(phase) {
            self.runtime.event_loops.on_wake(&self.runtime.monitor);
        }
    }
}

/// What belongs to the loop's thread. No cell stays borrowed while user code runs, a destructor included.
pub(super) struct LoopState {
    pub(super) shared: Arc<LoopShared>,
    pub(super) poller: Arc<Poller>,
    /// For `sleep` and deadlines, whose futures may leave the thread. Callbacks' timers are in `timer_queue`.
    pub(super) sleep_timers: Arc<Timers>,
    pub(super) timer_queue: RefCell<TimerQueue>,
    pub(super) ready: Queue<Ready>,
    pub(super) pending: Queue<Callback>,
    pub(super) closing: Queue<Callback>,
    pub(super) ticks: Queue<Callback>,
    pub(super) microtasks: Queue<Callback>,
    pub(super) job_queue: RefCell<Option<(Rc<dyn JobQueue>, Site)>>,
    /// Ends a sleep when a manual clock reaches the timer queue's first deadline.
    pub(super) alarm: Cell<Option<Timer>>,
    /// Empty buffers, kept from one poll phase to the next.
    pub(super) spare: Cell<(Vec<Waker>, Vec<Message>)>,
    /// The loop's time, once the running callback has asked for it.
    pub(super) time: Cell<Option<Moment>>,
    pub(super) running: Cell<bool>,
    pub(super) in_checkpoint: Cell<bool>,
    /// A stop or a panic has cut the last checkpoint short, and may have left jobs that only the engine can see.
    pub(super) checkpoint_owed: Cell<bool>,
    pub(super) stopped: Cell<bool>,
    pub(super) closed: Cell<bool>,
}

pub(super) struct Callback {
    pub(super) run: Box<dyn FnOnce()>,
    pub(super) site: Site,
}

pub(super) enum Ready {
    Task(Runnable),
    Posted(Callback),
}

impl LoopState {
    pub(super) fn new(shared: Arc<LoopShared>, poller: Arc<Poller>) -> Self {
        Self {
            timer_queue: RefCell::new(TimerQueue::new(shared.status.clone())),
            shared,
            poller,
            sleep_timers: Arc::new(Timers::new(None)),
            ready: Queue::new(),
            pending: Queue::new(),
            closing: Queue::new(),
            ticks: Queue::new(),
            microtasks: Queue::new(),
            job_queue: RefCell::new(None),
            alarm: Cell::new(None),
            spare: Cell::default(),
            time: Cell::new(None),
            running: Cell::new(false),
            in_checkpoint: Cell::new(false),
            checkpoint_owed: Cell::new(false),
            stopped: Cell::new(false),
            closed: Cell::new(false),
        }
    }

    /// The loop of this thread.
    #[inline]
    pub(super) fn current() -> Option<Rc<Self>> {
        CURRENT.try_with(|current| current.borrow().clone()).ok().flatten()
    }

    pub(super) fn set_current(state: Option<Rc<Self>>) {
        let _ = CURRENT.try_with(|current| current.replace(state));
    }

    #[inline]
    pub(super) fn status(&self) -> &Status {
        &self.shared.status
    }

    /// The loop's time, which stands still for the length of a callback and its checkpoint.
    #[inline]
    pub(super) fn now(&self) -> Moment {
        let cached = self.time.get().filter(|_| self.running.get());
        let now = cached.unwrap_or_else(|| self.shared.runtime.now());
        self.time.set(Some(now));
        now
    }

    /// Call it after adding work. It wakes a foreign loop that would otherwise sleep with work queued.
    #[inline]
    pub(super) fn notify_if_outside(&self) {
        if !self.running.get() {
            self.shared.mailbox.notify();
        }
    }

    #[inline]
    pub(super) fn enqueue(&self, queue: &Queue<Callback>, callback: Callback) {
        if !self.closed.get() {
            self.status().callbacks.add(1);
            queue.push(callback);
            self.notify_if_outside();
        }
    }

    #[inline]
    pub(super) fn dequeue(&self, queue: &Queue<Callback>) -> Option<Callback> {
        queue.pop().inspect(|_| self.status().callbacks.add(-1))
    }

    /// Moves what other threads have sent to the ready queue.
    pub(super) fn receive(&self, messages: &mut Vec<Message>) {
        let status = self.status();
        self.shared.mailbox.collect(messages);
        for message in messages.drain(..) {
            self.ready.push(match message {
                Message::Woken(task) => Ready::Task(task),
                Message::Spawned(task) => {
                    status.tasks.add(1);
                    Ready::Task(task)
                }
                Message::Posted(run, site) => {
                    status.callbacks.add(1);
                    Ready::Posted(Callback { run, site })
                }
            });
        }
    }
}

/// First in, first out, and never left borrowed.
pub(super) struct Queue<T>(RefCell<VecDeque<T>>);

impl<T> Queue<T> {
    fn new() -> Self {
        Self(RefCell::default())
    }

    pub(super) fn push(&self, item: T) {
        self.0.borrow_mut().push_back(item);
    }

    pub(super) fn pop(&self) -> Option<T> {
        let mut items = self.0.borrow_mut();
        items.release_spare();
        items.pop_front()
    }

    pub(super) fn len(&self) -> usize {
        self.0.borrow().len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(super) fn take(&self) -> VecDeque<T> {
        self.0.take()
    }
}
