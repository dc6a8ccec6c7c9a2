//! Starts a scene's actors in every kind of place, does away with some, and joins them.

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

use crate::actor::{Actor, Weather};
use crate::dice::Dice;

/// How an actor ends. Every error of hueless converts into this one.
pub type Outcome = io::Result<()>;

/// Boxed, so that the ways to start one are compiled once.
type Part = Pin<Box<dyn Future<Output = Outcome> + Send>>;

pub struct Stage {
    name: &'static str,
    pub dice: Dice,
    weather: Weather,
    /// Something may end an actor early. Otherwise each must succeed.
    pub is_risky: bool,
    event_loop: OnceCell<(RemoteHandle, KeepAlive, JoinHandle<()>)>,
}

/// Actors that play one part.
#[must_use]
pub struct Cast(Vec<Member>);

struct Member {
    task: JoinHandle<Outcome>,
    /// The task only joins the outside thread that the actor is on, so it must not be aborted.
    is_proxy: bool,
}

impl Stage {
    pub fn new(name: &'static str, dice: Dice, is_cut_short: bool) -> Self {
        let weather = Weather { deadly: dice.one_in(2), hasty: dice.one_in(2), stalling: dice.one_in(4) };
        Self { name, dice, weather, is_risky: weather.deadly || is_cut_short, event_loop: OnceCell::new() }
    }

    pub fn play(self, scene: fn(&Self)) {
        scene(&self);
        if let Some((_, keep_alive, thread)) = self.event_loop.into_inner() {
            drop(keep_alive);
            thread.wait().expect("the loop ends");
        }
    }

    /// Whether an actor may drop an operation that has begun.
    pub fn drops_waits(&self) -> bool {
        self.weather.hasty || self.is_risky
    }

    /// A loop on a thread of its own, which lasts as long as the scene.
    pub fn event_loop(&self) -> &RemoteHandle {
        let start = || {
            let (tell, started) = oneshot::channel();
            let thread = spawn_thread(|| {
                let event_loop = EventLoop::new().expect("a loop starts");
                tell.send((event_loop.remote(), event_loop.keep_alive())).expect("the scene waits");
                cancel::shield(|| event_loop.run()).expect("it is shielded");
            });
            let (remote, keep_alive) = started.wait().expect("the loop answers");
            (remote, keep_alive, thread)
        };
        &self.event_loop.get_or_init(start).0
    }

    /// Starts `count` actors, each with a clone of `props`.
    pub fn cast<P: Clone, F>(&self, count: usize, props: &P, part: impl Fn(Actor, P) -> F) -> Cast
    where
        F: Future<Output = Outcome> + Send + 'static,
    {
        let part = |actor| -> Part { Box::pin(part(actor, props.clone())) };
        Cast((0..count).map(|number| self.start(number, &part)).collect())
    }

    fn start(&self, number: usize, part: &dyn Fn(Actor) -> Part) -> Member {
        let Self { dice, weather, .. } = self;
        let (place, may_wait) = (dice.below(16), dice.one_in(2));
        let deadline = (weather.deadly && dice.one_in(8)).then(|| dice.moment() * 5);
        let act = |may_wait| {
            let part = part(Actor { number, dice: dice.fork(), weather: *weather, may_wait });
            async move {
                match deadline {
                    Some(limit) => cancel::with_timeout_async(limit, part).await,
                    None => part.await,
                }
            }
        };
        let builder = TaskBuilder::new().label(self.name);
        let task = match place {
            0 => builder.spawn_blocking(waiting_for(act(may_wait))),
            1 => builder.spawn_thread(waiting_for(act(may_wait))),
            2 => return Member { task: on_outside_thread(act(may_wait)), is_proxy: true },
            3 => {
                let act = act(false);
                self.event_loop().spawn(|| act)
            }
            4 => spawn_now(act(may_wait)),
            5 => go_now(waiting_for(act(may_wait))),
            6..11 => builder.spawn(act(may_wait)),
            _ => builder.go(waiting_for(act(may_wait))),
        };
        Member { task, is_proxy: false }
    }

    /// Waits for all to end, and in deadly weather first cancels or aborts some.
    pub fn join(&self, casts: impl IntoIterator<Item = Cast>) {
        let members: Vec<_> = casts.into_iter().flat_map(|cast| cast.0).collect();
        let is_doomed = |member: &&Member| self.weather.deadly && !member.is_proxy && self.dice.one_in(3);
        for Member { task, .. } in members.iter().filter(is_doomed) {
            self.pause();
            if self.dice.one_in(2) { task.cancel() } else { task.abort() }
        }
        for member in members {
            let end = member.task.wait();
            assert!(self.is_risky || matches!(end, Ok(Ok(()))), "in {}, an actor gave {end:?}", self.name);
        }
    }

    pub fn pause(&self) {
        sleep(self.dice.moment()).wait().expect("a scene is shielded");
    }
}

fn waiting_for<F: Future>(future: F) -> impl FnOnce() -> F::Output {
    || future.wait()
}

fn on_outside_thread(act: impl Future<Output = Outcome> + Send + 'static) -> JoinHandle<Outcome> {
    let runtime = Handle::current();
    let thread = thread::spawn(move || runtime.block_on(act));
    spawn_thread(|| thread.join().unwrap_or_else(|panic| resume_unwind(panic)))
}

/// Takes back what was lent to actors that have been joined.
#[track_caller]
pub fn reclaim<T>(props: Arc<T>) -> T {
    Arc::into_inner(props).expect("a task is joined only once its future has been dropped")
}
