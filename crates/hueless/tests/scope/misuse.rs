//! Safe code that tries to make the unsafe code go wrong. What must not compile is in `src/misuse.rs`.
//!
//! The borrowed values are on the heap, so that valgrind sees any use of one after its end.

use std::future::{pending, poll_fn};
use std::mem::forget;
use std::os::unix::process::ExitStatusExt;
use std::panic::{AssertUnwindSafe, catch_unwind, panic_any};
use std::pin::Pin;
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use hueless::event_loop::EventLoop;
use hueless::{JoinHandle, Runtime, ScopedJoinHandle, channel, prelude::*, scope, sync, yield_now};

use crate::support::tasks::{Count, Gate, on_drop, own_waker, thread_id};
use crate::support::{self, MS, Reports, eventually, guarded, in_child, one_thread};
use crate::{everywhere, panic_of};

fn poll_with<F: Future + Unpin>(future: &mut F, waker: &Waker) -> Poll<F::Output> {
    Pin::new(future).poll(&mut Context::from_waker(waker))
}

struct PanicsOnDrop;

impl Drop for PanicsOnDrop {
    fn drop(&mut self) {
        panic!("in a destructor");
    }
}

impl Wake for PanicsOnDrop {
    fn wake(self: Arc<Self>) {}
}

#[test]
fn nothing_carries_a_value_to_a_thread_where_it_may_not_go() {
    /// Gives `[Send, Sync]`. An inherent constant is preferred to the trait's, where its bound holds.
    macro_rules! marks {
        ($type:ty) => {
            [Probe::<$type>::SEND, Probe::<$type>::SYNC]
        };
    }
    struct Probe<T>(T);
    trait Otherwise {
        const SEND: bool = false;
        const SYNC: bool = false;
    }
    impl<T> Otherwise for Probe<T> {}
    impl<T: Send> Probe<T> {
        const SEND: bool = true;
    }
    impl<T: Sync> Probe<T> {
        const SYNC: bool = true;
    }
    macro_rules! check {
        ($($marks:expr => $($type:ty),+;)+) => {$($(assert_eq!(marks!($type), $marks, stringify!($type));)+)+};
    }
    type OnlySend = std::cell::Cell<u8>;
    type OnlySync = std::sync::MutexGuard<'static, u8>;

    check! {
        [true, true] => JoinHandle<OnlySend>, sync::Mutex<OnlySend>, channel::Receiver<OnlySend>;
        [true, false] => sync::MutexGuard<'_, OnlySend>, sync::OwnedMutexGuard<OnlySend>;
        [true, false] => sync::RwLock<OnlySend>, sync::OnceCell<OnlySend>;
        [false, true] => JoinHandle<OnlySync>, ScopedJoinHandle<'_, OnlySync>;
        [false, true] => sync::MutexGuard<'_, OnlySync>, sync::OwnedMutexGuard<OnlySync>;
        [false, false] => sync::Mutex<OnlySync>, sync::RwLock<OnlySync>, sync::OnceCell<OnlySync>;
        [false, false] => sync::RwLockReadGuard<'_, OnlySend>, sync::OwnedRwLockReadGuard<OnlySend>;
        [false, false] => sync::RwLockWriteGuard<'_, OnlySync>, sync::OwnedRwLockWriteGuard<OnlySync>;
        [false, false] => channel::Sender<OnlySync>, channel::Receiver<OnlySync>;
        [false, false] => channel::oneshot::Sender<OnlySync>, channel::oneshot::Receiver<OnlySync>;
        [false, false] => channel::watch::Receiver<OnlySend>, channel::broadcast::Receiver<OnlySend>;
        [false, false] => hueless::SharedHandle<OnlySend>, hueless::SharedHandle<OnlySync>;
        [false, false] => hueless::TryScope<'_, '_, OnlySync>, EventLoop, hueless::event_loop::LocalHandle;
    }
}

#[test]
fn a_result_that_holds_a_siblings_handle_is_dropped_within_the_scope() {
    everywhere(|| {
        let drops = Box::new(Count::default());
        scope(|s| {
            let inner = s.go(|| on_drop(|| _ = drops.add()));
            s.go(|| s.spawn(async { Some(inner) }));
        });
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn a_child_that_is_given_its_own_handle_drops_its_result_or_leaks_it() {
    struct Knot<'scope, T>(Option<ScopedJoinHandle<'scope, Self>>, #[allow(dead_code)] T);

    everywhere(|| {
        for returns_it in [false, true] {
            let drops = &Box::new(Count::default());
            scope(|s| {
                let (sender, receiver) = channel::oneshot::channel();
                let child = s.go(move || {
                    let mut knot = Knot(receiver.wait().ok(), on_drop(|| _ = drops.add()));
                    knot.0.take_if(|_| !returns_it);
                    knot
                });
                assert!(sender.send(child).is_ok());
            });
            assert_eq!(drops.get(), usize::from(!returns_it));
        }
    });
}

#[test]
fn a_waker_that_outlives_a_scope_does_not_drop_a_forgotten_result() {
    everywhere(|| {
        let (drops, kept) = (Box::new(Count::default()), Mutex::new(None));
        scope(|s| {
            forget(s.spawn(async {
                *kept.lock().unwrap() = Some(own_waker().await);
                on_drop(|| _ = drops.add())
            }));
        });
        kept.into_inner().unwrap().unwrap().wake();
        assert_eq!(drops.get(), 0);
    });
}

#[test]
fn a_scope_waits_for_what_destructors_start() {
    everywhere(|| {
        let ended = Box::new(Count::default());
        scope(|s| {
            let ended = &ended;
            let starter = move || {
                on_drop(move || {
                    s.go(move || {
                        hueless::cancel::shield(|| hueless::time::sleep(MS).wait()).unwrap();
                        ended.add();
                    });
                })
            };
            // That of an unclaimed result, and that of a future which may never be polled.
            s.go(starter);
            s.spawn(support::tasks::hold_for_ever(starter())).abort();
        });
        assert_eq!(ended.get(), 2);
    });
}

#[test]
fn panics_whose_payloads_panic_do_not_end_a_scope_early() {
    everywhere(|| {
        let ended = Box::new(Count::default());
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            scope(|s| {
                s.go(|| {
                    hueless::cancel::cancelled().wait();
                    yield_now().wait();
                    ended.add();
                });
                s.go(|| {
                    hueless::cancel::cancelled().wait();
                    panic_any(PanicsOnDrop)
                });
                panic!("first");
            })
        }));
        assert_eq!((outcome.is_err(), ended.get()), (true, 1));
    });
}

#[test]
fn a_scope_and_a_blocking_call_in_a_destructor_wait_while_unwinding() {
    everywhere(|| {
        let mut steps = Vec::new();
        let message = panic_of(|| {
            let _cleanup = on_drop(|| {
                scope(|s| drop(s.spawn(async { steps.push("child") })));
                hueless::blocking(|| steps.push("call"));
            });
            panic!("outer");
        });
        assert_eq!((message.as_str(), steps), ("outer", vec!["child", "call"]));
    });
}

#[test]
fn a_scope_whose_join_is_refused_ends_the_process_rather_than_the_borrows() {
    let output = in_child(&[("RUST_BACKTRACE", "0")], || {
        let _ = catch_unwind(|| {
            scope(|s| {
                s.spawn(pending::<()>());
                EventLoop::new().unwrap()
            })
        });
    });
    assert_eq!(output.status.signal(), Some(libc::SIGABRT));
    assert!(String::from_utf8_lossy(&output.stderr).contains("would block the thread of event loop"));
}

#[test]
fn a_shutdown_leaves_a_fibers_stack_to_the_thread_that_borrows_from_it() {
    guarded(|| {
        let runtime = Reports::default().attach(support::switching(1)).grace_period(MS).build().unwrap();
        let (lent, stopped) = (Gate::new(), Gate::new());
        let (is_lent, is_stopped) = (lent.clone(), stopped.clone());
        let (sender, receiver) = std::sync::mpsc::channel();
        runtime.go(move || {
            let on_the_stack = [7u8; 10_000];
            hueless::blocking(|| {
                lent.open();
                is_stopped.block_until_open();
                sender.send(std::hint::black_box(&on_the_stack).iter().all(|&byte| byte == 7)).unwrap();
            });
        });
        is_lent.block_until_open();
        drop(runtime);
        stopped.open();
        assert_eq!(receiver.recv(), Ok(true));
    });
}

#[test]
fn stale_wakers_of_every_level_do_nothing_before_or_after_the_runtime_ends() {
    fn collect(depth: usize, wakers: &mut Vec<Waker>) {
        poll_fn(|cx| {
            wakers.push(cx.waker().clone());
            match depth {
                0 => yield_now().wait(),
                _ => collect(depth - 1, wakers),
            }
            Poll::Ready(())
        })
        .wait();
    }

    guarded(|| {
        let (runtime, polls) = (one_thread().build().unwrap(), Count::default());
        let counted = polls.clone();
        let task = runtime.spawn(poll_fn(move |cx| {
            counted.add();
            let mut wakers = vec![cx.waker().clone()];
            collect(10, &mut wakers);
            Poll::Ready(wakers)
        }));
        let wakers = task.wait().unwrap();
        wakers.iter().for_each(Waker::wake_by_ref);
        drop(runtime);
        wakers.into_iter().for_each(Waker::wake);
        assert_eq!(polls.get(), 1);
    });
}

#[test]
fn a_join_survives_a_waker_whose_destructor_panics() {
    support::run(1, || {
        let gate = Gate::new();
        let opened = gate.opened();
        let mut task = hueless::spawn(async {
            opened.await;
            Box::new(7)
        });
        assert!(poll_with(&mut task, &Arc::new(PanicsOnDrop).into()).is_pending());
        assert_eq!(panic_of(|| poll_with(&mut task, Waker::noop())), "in a destructor");
        gate.open();
        assert_eq!(*task.wait().unwrap(), 7);
    });
}

#[test]
fn a_join_waker_may_drop_the_handle_that_it_waits_for() {
    support::run(1, || {
        let (gate, drops) = (Gate::new(), Count::default());
        let (opened, output) = (gate.opened(), drops.on_drop());
        let slot = Arc::new(Mutex::new(None));
        let emptied = slot.clone();
        let waker =
            support::tasks::waker(move || drop::<Option<JoinHandle<_>>>(emptied.lock().unwrap().take()));
        let task = hueless::spawn(async {
            opened.await;
            output
        });
        assert!(poll_with(slot.lock().unwrap().insert(task), &waker).is_pending());
        gate.open();
        eventually(|| drops.get() == 1);
    });
}

#[test]
fn a_finished_join_panics_rather_than_give_its_result_twice() {
    support::run(1, || {
        let mut task = hueless::go(|| Box::new(1));
        assert_eq!(*(&mut task).wait().unwrap(), 1);
        assert!(panic_of(|| task.wait()).contains("polled after"));
        scope(|s| {
            let mut child = s.go(|| Box::new(2));
            assert_eq!(*(&mut child).wait().unwrap(), 2);
            assert!(panic_of(|| child.wait()).contains("polled after"));
        });
    });
}

#[test]
fn a_forgotten_wait_leaves_nothing_that_points_into_its_future_or_its_lock() {
    let wakes = Count::default();
    let (mutex, (sender, receiver)) = (Box::new(sync::Mutex::new(1)), channel::bounded(0));
    let guard = mutex.try_lock();
    let (mut lock, mut send) = (mutex.lock(), sender.send(Box::new(2)));
    assert!(poll_with(&mut lock, &wakes.waker()).is_pending());
    assert!(poll_with(&mut send, &wakes.waker()).is_pending());
    // Moved to the heap, and that memory freed with no destructor run.
    drop(Box::new(std::mem::ManuallyDrop::new((lock, send))));
    drop(guard);
    assert_eq!((mutex.into_inner(), receiver.try_recv(), wakes.get()), (1, Ok(Box::new(2)), 2));
}

#[test]
fn a_local_future_stays_home_though_its_last_waker_and_its_handle_leave() {
    guarded(|| {
        let (event_loop, home) = (EventLoop::new().unwrap(), thread_id());
        let dropped_on = Rc::new(std::cell::Cell::new(None));
        let (noted, (sender, receiver)) = (dropped_on.clone(), channel::oneshot::channel());
        let task = event_loop.spawn(async move {
            let _local = on_drop(move || noted.set(Some(thread_id())));
            sender.send(own_waker().await).unwrap();
            pending::<()>().await;
        });
        let waker = event_loop.block_on(receiver).unwrap();
        let abroad = std::thread::spawn(move || {
            task.abort();
            drop((task, waker));
        });
        abroad.join().unwrap();
        assert_eq!(dropped_on.get(), None);
        drop(event_loop);
        assert_eq!(dropped_on.get(), Some(home));
    });
}

#[test]
fn a_task_local_is_lent_across_a_shutdown_of_the_runtime_that_was_entered() {
    hueless::task_local!(static NAME: String);

    support::run(1, || {
        let borrower = || {
            NAME.with(|name| {
                let inner = Runtime::builder().workers(1).build().unwrap();
                let heir = inner.run(|| hueless::go(|| NAME.get()).wait().unwrap());
                let stopped = inner.handle().clone();
                drop(inner);
                // It is dropped on this very stack, and must release its own values and not ours.
                assert!(stopped.go(|| ()).wait().unwrap_err().is_cancelled());
                [heir, name.clone(), NAME.get()]
            })
        };
        let task = NAME.sync_scope("kept".into(), || hueless::go(borrower));
        assert_eq!(task.wait().unwrap(), ["kept"; 3]);
    });
}
