//! Deadlocks of the kinds that real Go and Rust programs have had. The seeded tests use them too.
//!
//! Each is an ordinary program with a race. Its [`Steps`] mark an order that loses the race, which a live test
//! forces and a seed has to find for itself.
#![allow(dead_code, reason = "each test program uses a part")]

use std::error::Error;

use hueless::channel::{self, oneshot};
use hueless::sync::{Barrier, Condvar, Mutex, OnceCell, RwLock, Semaphore, WaitGroup};
use hueless::{prelude::*, yield_now};

use crate::support::tasks::Gate;

pub type Done = Result<(), Box<dyn Error + Send + Sync>>;

/// Points in a program, which are passed in the order of their numbers. With no gates, they do nothing.
#[derive(Clone, Default)]
pub struct Steps(pub Vec<Gate>);

impl Steps {
    pub const MOST: usize = 4;

    fn at(&self, step: usize) {
        self.0.get(step).inspect(|gate| gate.opened().wait());
    }
}

/// The most that the live detector says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Proved,
    Possible,
    Leak,
    LongWait,
    Silent,
}

pub struct Pattern {
    pub name: &'static str,
    pub program: fn(&Steps) -> Done,
    pub verdict: Verdict,
}

macro_rules! patterns {
    ($($program:ident: $verdict:ident,)*) => {
        pub const PATTERNS: &[Pattern] =
            &[$(Pattern { name: stringify!($program), program: $program, verdict: Verdict::$verdict }),*];
    };
}

patterns! {
    locks_in_opposite_orders: Proved,
    five_philosophers: Proved,
    lock_taken_again_on_a_rare_path: Proved,
    close_at_the_end_of_a_loop: Proved,
    close_at_the_end_of_a_long_loop: Proved,
    wait_group_under_a_lock: Proved,
    recursive_read_beside_writers: Possible,
    recursive_read_beside_one_writer: Possible,
    read_lock_upgraded: Possible,
    read_lock_against_a_mutex: Possible,
    once_cell_against_a_mutex: Possible,
    once_cells_that_need_each_other: Possible,
    initialiser_joins_a_user_of_its_cell: Possible,
    lock_held_across_a_send: Possible,
    lock_held_across_a_receive: Possible,
    wait_group_guard_behind_a_lock: Possible,
    wait_group_before_the_results_are_drained: Possible,
    actors_with_full_inboxes: Possible,
    both_peers_listen: Possible,
    sender_never_dropped: Leak,
    nested_monitor: LongWait,
    semaphore_taken_twice: LongWait,
    barrier_that_a_party_has_left: LongWait,
    notification_before_the_wait: Silent,
    actors_that_call_each_other: Silent,
}

/// Runs each block as a child of one scope.
macro_rules! together {
    ($($(|$mover:tt|)? { $($body:tt)* }),* $(,)?) => {{
        hueless::scope(|scope| {$(
            scope.go($($mover)? || -> Done {
                { $($body)* };
                Ok(())
            });
        )*});
        Ok(())
    }};
}

fn locks_in_opposite_orders(steps: &Steps) -> Done {
    let accounts = [Mutex::new(()), Mutex::new(())];
    let transfer = |from: usize, to: usize| -> Done {
        let _from = accounts[from].lock().wait()?;
        steps.at(0);
        let _to = accounts[to].lock().wait()?;
        Ok(())
    };
    together!({ transfer(0, 1)? }, { transfer(1, 0)? })
}

fn five_philosophers(steps: &Steps) -> Done {
    let forks = [(); 5].map(Mutex::new);
    let eat = |seat: usize| -> Done {
        let _left = forks[seat].lock().wait()?;
        steps.at(0);
        let _right = forks[(seat + 1) % 5].lock().wait()?;
        Ok(())
    };
    together!({ eat(0)? }, { eat(1)? }, { eat(2)? }, { eat(3)? }, { eat(4)? })
}

/// The clean-up takes the lock that its caller holds, but runs only if the entry has gone between two looks.
fn lock_taken_again_on_a_rare_path(steps: &Steps) -> Done {
    let entry = Mutex::new(Some(()));
    together!(
        {
            if entry.lock().wait()?.is_some() {
                steps.at(1);
                let held = entry.lock().wait()?;
                if held.is_none() {
                    drop(entry.lock().wait()?);
                }
            }
        },
        {
            steps.at(0);
            entry.lock().wait()?.take();
        },
    )
}

fn close_at_the_end_of_a_loop(steps: &Steps) -> Done {
    close_after(20, steps)
}

fn close_at_the_end_of_a_long_loop(steps: &Steps) -> Done {
    close_after(150, steps)
}

/// The writer takes both locks only after its rounds, so the closer must stand still for long, in the right place.
fn close_after(rounds: usize, steps: &Steps) -> Done {
    let (connection, stream, sent) = (Mutex::new(()), Mutex::new(()), Mutex::new(0));
    together!(
        {
            for _ in 0..rounds {
                *sent.lock().wait()? += 1;
            }
            let _stream = stream.lock().wait()?;
            steps.at(0);
            drop(connection.lock().wait()?);
        },
        {
            let _connection = connection.lock().wait()?;
            steps.at(0);
            drop(stream.lock().wait()?);
        },
    )
}

fn wait_group_under_a_lock(steps: &Steps) -> Done {
    let (state, workers) = (std::sync::Arc::new(Mutex::new(())), WaitGroup::new());
    let (state_there, steps) = (state.clone(), steps.clone());
    workers.go(move || {
        steps.at(0);
        state_there.lock().wait().map(drop)
    });
    let _closing = state.lock().wait()?;
    Ok(workers.wait()?)
}

fn recursive_read_beside_writers(steps: &Steps) -> Done {
    let cache = RwLock::new(());
    let look_up = |step| -> Done {
        let outer = cache.read().wait()?;
        steps.at(step);
        drop(cache.read().wait()?);
        drop(outer);
        drop(cache.write().wait()?);
        Ok(())
    };
    together!({ look_up(0)? }, { look_up(1)? }, { look_up(2)? })
}

fn recursive_read_beside_one_writer(steps: &Steps) -> Done {
    let routes = RwLock::new(());
    together!(
        {
            let _listing = routes.read().wait()?;
            steps.at(1);
            for _ in 0..3 {
                drop(routes.read().wait()?);
            }
        },
        {
            steps.at(0);
            drop(routes.write().wait()?);
        },
    )
}

/// A miss fills the cache with the read guard still alive. Another reader has come and gone meanwhile.
fn read_lock_upgraded(steps: &Steps) -> Done {
    let (cache, is_stale) = (RwLock::new(()), Mutex::new(false));
    together!(
        {
            let _reading = cache.read().wait()?;
            steps.at(1);
            if *is_stale.lock().wait()? {
                drop(cache.write().wait()?);
            }
        },
        {
            steps.at(0);
            drop(cache.read().wait()?);
            *is_stale.lock().wait()? = true;
        },
    )
}

fn read_lock_against_a_mutex(steps: &Steps) -> Done {
    let (config, log) = (RwLock::new(()), Mutex::new(()));
    together!(
        {
            let _config = config.read().wait()?;
            steps.at(1);
            drop(log.lock().wait()?);
        },
        {
            steps.at(0);
            drop(config.read().wait()?);
        },
        {
            let _log = log.lock().wait()?;
            steps.at(1);
            drop(config.write().wait()?);
        },
    )
}

fn once_cell_against_a_mutex(steps: &Steps) -> Done {
    let (client, registry) = (OnceCell::new(), Mutex::new(()));
    let connect = async || {
        steps.at(0);
        registry.lock().await.is_ok()
    };
    together!({ client.get_or_init(connect).wait()? }, {
        let _registry = registry.lock().wait()?;
        steps.at(0);
        client.get_or_init(async || true).wait()?;
    })
}

fn once_cells_that_need_each_other(steps: &Steps) -> Done {
    let cells = [OnceCell::new(), OnceCell::new()];
    let make = |own: usize| {
        let with_the_other = async || {
            steps.at(0);
            cells[1 - own].get_or_init(async || true).await.is_ok()
        };
        cells[own].get_or_init(with_the_other).wait()
    };
    together!({ make(0)? }, { make(1)? })
}

fn initialiser_joins_a_user_of_its_cell(steps: &Steps) -> Done {
    let settings = std::sync::Arc::new(OnceCell::new());
    let (settings_there, steps) = (settings.clone(), steps.clone());
    let loader = hueless::go(move || {
        steps.at(0);
        settings_there.get_or_init(async || true).wait().is_ok()
    });
    settings.get_or_init(async || loader.await.is_ok()).wait()?;
    Ok(())
}

/// The consumer counts each event under the lock that the producer holds while the channel is full.
fn lock_held_across_a_send(steps: &Steps) -> Done {
    let (count, (events, inbox)) = (&Mutex::new(0), channel::bounded(1));
    together!(
        |move| {
            for event in 0..3 {
                let _count = count.lock().wait()?;
                events.send(event).wait()?;
            }
        },
        |move| {
            for event in &inbox {
                steps.at(0);
                *count.lock().wait()? += event?;
            }
        },
    )
}

fn lock_held_across_a_receive(steps: &Steps) -> Done {
    let (state, (stopped, has_stopped)) = (&Mutex::new(()), channel::bounded(1));
    together!(
        |move| {
            let _stopping = state.lock().wait()?;
            has_stopped.recv().wait()?;
        },
        |move| {
            steps.at(0);
            drop(state.lock().wait()?);
            stopped.send(()).wait()?;
        },
    )
}

fn wait_group_guard_behind_a_lock(steps: &Steps) -> Done {
    let (state, requests) = (&Mutex::new(()), &WaitGroup::new());
    let request = requests.enter();
    together!(
        |move| {
            steps.at(0);
            drop(state.lock().wait()?);
            drop(request);
        },
        {
            let _closing = state.lock().wait()?;
            requests.wait()?;
        },
    )
}

fn wait_group_before_the_results_are_drained(_: &Steps) -> Done {
    let (workers, (results, collected)) = (WaitGroup::new(), channel::bounded(2));
    for results in vec![results; 3] {
        workers.go(move || results.send(()).wait());
    }
    workers.wait()?;
    Ok(collected.iter().collect::<Result<(), _>>()?)
}

fn actors_with_full_inboxes(steps: &Steps) -> Done {
    let ((to_left, left), (to_right, right)) = (channel::bounded(1), channel::bounded(1));
    // Each looks at its inbox before it sends, and takes the rest at the end.
    let gossip = |inbox: channel::Receiver<()>, peer: channel::Sender<()>, first: usize| -> Done {
        for round in 0..3 {
            let _ = inbox.try_recv();
            steps.at(first + round.min(1));
            peer.send(()).wait()?;
            peer.send(()).wait()?;
        }
        drop(peer);
        Ok(inbox.iter().collect::<Result<(), _>>()?)
    };
    together!(|move| { gossip(left, to_right, 0)? }, |move| { gossip(right, to_left, 1)? })
}

/// The server drops a request while it reloads, and the client waits for the answer.
fn both_peers_listen(steps: &Steps) -> Done {
    let ((ask, requests), (answer, answers)) = (channel::bounded(1), channel::bounded(1));
    let is_reloading = &Mutex::new(false);
    together!(
        |move| {
            for request in 0..2 {
                steps.at(2 * request);
                ask.send(request).wait()?;
                answers.recv().wait()?;
            }
        },
        |move| {
            for request in &requests {
                if !*is_reloading.lock().wait()? {
                    answer.send(request?).wait()?;
                }
            }
        },
        {
            steps.at(1);
            *is_reloading.lock().wait()? = true;
            steps.at(3);
            *is_reloading.lock().wait()? = false;
        },
    )
}

fn sender_never_dropped(_: &Steps) -> Done {
    let (results, collected) = channel::unbounded();
    for _ in 0..3 {
        let results = results.clone();
        hueless::go(move || results.send(()).wait());
    }
    Ok(collected.iter().collect::<Result<(), _>>()?)
}

/// The wait releases the inner lock, and not the outer one that the notifier needs.
fn nested_monitor(steps: &Steps) -> Done {
    let (outer, is_ready, changed) = (Mutex::new(()), Mutex::new(false), Condvar::new());
    together!(
        {
            let _outer = outer.lock().wait()?;
            drop(changed.until(is_ready.lock().wait()?, |is_ready| *is_ready).wait()?);
        },
        {
            steps.at(0);
            let _outer = outer.lock().wait()?;
            *is_ready.lock().wait()? = true;
            changed.notify_all();
        },
    )
}

fn semaphore_taken_twice(steps: &Steps) -> Done {
    let connections = Semaphore::new(3);
    let transaction = || -> Done {
        let _own = connections.acquire().wait()?;
        steps.at(0);
        drop(connections.acquire().wait()?);
        Ok(())
    };
    together!({ transaction()? }, { transaction()? }, { transaction()? })
}

fn barrier_that_a_party_has_left(steps: &Steps) -> Done {
    let (round, is_over) = (Barrier::new(2), Mutex::new(false));
    let play = |step| -> Done {
        steps.at(step);
        if !*is_over.lock().wait()? {
            round.arrive().wait()?;
        }
        Ok(())
    };
    together!({ play(0)? }, { play(2)? }, {
        steps.at(1);
        *is_over.lock().wait()? = true;
    })
}

fn notification_before_the_wait(steps: &Steps) -> Done {
    let (is_ready, changed) = (Mutex::new(false), Condvar::new());
    together!(
        {
            if !*is_ready.lock().wait()? {
                steps.at(1);
                drop(changed.notified(is_ready.lock().wait()?).wait()?);
            }
        },
        {
            steps.at(0);
            *is_ready.lock().wait()? = true;
            changed.notify_all();
        },
    )
}

/// Each serves the calls that it finds, and then makes one. The reply's sender is in a message, where nobody can see it.
fn actors_that_call_each_other(steps: &Steps) -> Done {
    type Call = oneshot::Sender<()>;
    let ((to_left, left), (to_right, right)) = (channel::unbounded(), channel::unbounded());
    let act = |inbox: channel::Receiver<Call>, peer: channel::Sender<Call>, rounds: usize| -> Done {
        (0..rounds).for_each(|_| yield_now().wait());
        if let Ok(call) = inbox.try_recv() {
            return Ok(call.send(())?);
        }
        steps.at(0);
        let (call, reply) = oneshot::channel();
        peer.send(call).wait()?;
        Ok(reply.wait()?)
    };
    together!(|move| { act(left, to_right, 0)? }, |move| { act(right, to_left, 2)? })
}
