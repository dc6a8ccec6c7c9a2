//! Starts a scenario's clients on every kind of task and thread, cancels or aborts some, and joins them.

use std::cell::OnceCell;
use std::io;
use std::panic::resume_unwind;
use std::pin::Pin;
use std::sync::Arc;
use std::thread;

use hueless::channel::oneshot;
use hueless::event_loop::{EventLoop, KeepAlive, RemoteHandle};
use hueless::time::sleep;
use hueless::{Handle, JoinHandle, TaskBuilder, cancel, go_now, prelude::*, spawn_now, spawn_thread};

use crate::client::{Client, Faults};
use crate::random::Random;

/// How a client ends. Every error of hueless converts into this one.
pub type Outcome = io::Result<()>;

/// Boxed, so that the ways to start one are compiled once.
type Body = Pin<Box<dyn Future<Output = Outcome> + Send>>;

pub struct Harness {
    name: &'static str,
    pub random: Random,
    faults: Faults,
    /// Something may end a client early. Otherwise each must succeed.
    pub is_risky: bool,
    event_loop: OnceCell<(RemoteHandle, KeepAlive, JoinHandle<()>)>,
}

/// Clients that run the same function.
#[must_use]
pub struct Clients(Vec<Member>);

struct Member {
    task: JoinHandle<Outcome>,
    /// The task only joins the outside thread that the client is on, so it must not be aborted.
    is_proxy: bool,
}

impl Harness {
    pub fn new(name: &'static str, random: Random, is_cut_short: bool) -> Self {
        let faults = Faults { kills: random.one_in(2), timeouts: random.one_in(2), stalls: random.one_in(4) };
        Self { name, random, faults, is_risky: faults.kills || is_cut_short, event_loop: OnceCell::new() }
    }

    pub fn run(self, scenario: fn(&Self)) {
        scenario(&self);
        if let Some((_, keep_alive, thread)) = self.event_loop.into_inner() {
            drop(keep_alive);
            thread.wait().expect("the loop ends");
        }
    }

    /// Whether a client may drop an operation that has begun.
    pub fn drops_waits(&self) -> bool {
        self.faults.timeouts || self.is_risky
    }

    /// A loop on a thread of its own, which lasts as long as the scenario.
    pub fn event_loop(&self) -> &RemoteHandle {
        let start = || {
            let (tell, started) = oneshot::channel();
            let thread = spawn_thread(|| {
                let event_loop = EventLoop::new().expect("a loop starts");
                tell.send((event_loop.remote(), event_loop.keep_alive())).expect("the scenario waits");
                cancel::shield(|| event_loop.run()).expect("it is shielded");
            });
            let (remote, keep_alive) = started.wait().expect("the loop answers");
            (remote, keep_alive, thread)
        };
        &self.event_loop.get_or_init(start).0
    }

    /// Starts `count` clients, each with a clone of `input`.
    pub fn spawn_clients<P: Clone, F>(
        &self,
        count: usize,
        input: &P,
        body: impl Fn(Client, P) -> F,
    ) -> Clients
    where
        F: Future<Output = Outcome> + Send + 'static,
    {
        let body = |client| -> Body { Box::pin(body(client, input.clone())) };
        Clients((0..count).map(|number| self.start(number, &body)).collect())
    }

    fn start(&self, number: usize, body: &dyn Fn(Client) -> Body) -> Member {
        let Self { random, faults, .. } = self;
        let (place, may_wait) = (random.below(16), random.one_in(2));
        let deadline = (faults.kills && random.one_in(8)).then(|| random.delay() * 5);
        let work = |may_wait| {
            let body = body(Client { number, random: random.fork(), faults: *faults, may_wait });
            async move {
                match deadline {
                    Some(limit) => cancel::with_timeout_async(limit, body).await,
                    None => body.await,
                }
            }
        };
        let builder = TaskBuilder::new().label(self.name);
        let task = match place {
            0 => builder.spawn_blocking(waiting_for(work(may_wait))),
            1 => builder.spawn_thread(waiting_for(work(may_wait))),
            2 => return Member { task: on_outside_thread(work(may_wait)), is_proxy: true },
            3 => {
                let work = work(false);
                self.event_loop().spawn(|| work)
            }
            4 => spawn_now(work(may_wait)),
            5 => go_now(waiting_for(work(may_wait))),
            6..11 => builder.spawn(work(may_wait)),
            _ => builder.go(waiting_for(work(may_wait))),
        };
        Member { task, is_proxy: false }
    }

    /// Waits for all to end, and first cancels or aborts some if `faults.kills` is set.
    pub fn join(&self, groups: impl IntoIterator<Item = Clients>) {
        let members: Vec<_> = groups.into_iter().flat_map(|spawn_clients| spawn_clients.0).collect();
        let is_killed = |member: &&Member| self.faults.kills && !member.is_proxy && self.random.one_in(3);
        for Member { task, .. } in members.iter().filter(is_killed) {
            self.pause();
            if self.random.one_in(2) { task.cancel() } else { task.abort() }
        }
        for member in members {
            let end = member.task.wait();
            assert!(self.is_risky || matches!(end, Ok(Ok(()))), "in {}, a client gave {end:?}", self.name);
        }
    }

    pub fn pause(&self) {
        sleep(self.random.delay()).wait().expect("a scenario is shielded");
    }
}

fn waiting_for<F: Future>(future: F) -> impl FnOnce() -> F::Output {
    || future.wait()
}

fn on_outside_thread(work: impl Future<Output = Outcome> + Send + 'static) -> JoinHandle<Outcome> {
    let runtime = Handle::current();
    let thread = thread::spawn(move || runtime.block_on(work));
    spawn_thread(|| thread.join().unwrap_or_else(|panic| resume_unwind(panic)))
}

/// Takes back what was lent to clients that have been joined.
#[track_caller]
pub fn reclaim<T>(input: Arc<T>) -> T {
    Arc::into_inner(input).expect("a task is joined only once its future has been dropped")
}
