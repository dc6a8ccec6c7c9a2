//! What a trace shows.

use futures::channel::oneshot;
use hueless::net::UdpSocket;
use hueless::time::sleep;
use hueless::{Builder, JoinHandle, TaskBuilder, channel, prelude::*, spawn, spawn_now, yield_now};

use crate::counts::{metrics, offer_a_theft};
use crate::delays::settle;
use crate::reading::Reading;
use crate::support::tasks::{COLOURS, Colour, Gate, join_all};
use crate::support::{MS, eventually, one_thread, run_with, switching};
use crate::wedge::Wedge;

fn record(builder: Builder, program: impl FnOnce() + Send + 'static) -> Reading {
    run_with(builder.record(4 << 20), || {
        program();
        settle();
        Reading::take()
    })
}

pub fn start(
    colour: Colour,
    name: &str,
    future: impl Future<Output = ()> + Send + 'static,
) -> JoinHandle<()> {
    let task = TaskBuilder::new().name(name);
    match colour {
        Colour::Async => task.spawn(future),
        Colour::Plain => task.go(|| future.wait()),
    }
}

/// Starts a task, and returns when it has parked.
fn park(colour: Colour, name: &str, future: impl Future<Output = ()> + Send + 'static) -> JoinHandle<()> {
    let pending = Gate::new();
    let task = start(colour, name, pending.open_when_pending(future));
    pending.block_until_open();
    settle();
    task
}

#[test]
fn arrows_come_from_the_task_or_thread_that_spawned_or_woke() {
    for colour in COLOURS {
        let trace = record(switching(2), move || {
            let ((first, by_task), (second, by_thread)) = (oneshot::channel(), oneshot::channel());
            let sleeper = park(colour, "sleeper", async {
                by_task.await.unwrap();
                by_thread.await.unwrap();
                yield_now().await;
            });
            start(colour, "waker", async move {
                first.send(()).unwrap();
                drop(start(colour, "child", async {}));
            });
            eventually(|| metrics().tasks.turns == 4);
            settle();
            let outsider = std::thread::Builder::new().name("outsider".into());
            outsider.spawn(move || second.send(()).unwrap()).unwrap().join().unwrap();
            sleeper.wait().unwrap();
        });
        let story = [("spawn", "spawn"), ("wake", "waker"), ("wake", "wake"), ("yield", "")];
        assert_eq!(trace.story("sleeper"), story);
        assert_eq!(trace.story("child"), [("spawn", "waker")]);
        let pieces = trace.named("sleeper");
        assert_eq!(trace.source(pieces[2]).unwrap().thread, "outsider");
        assert!(!trace.text.contains("estimated") && !trace.text.contains("running"), "{}", trace.text);
    }
}

#[test]
fn the_poller_and_timers_are_told_apart() {
    for colour in COLOURS {
        // A turn that is held up may outlast its own timer, or have the monitor fire it.
        eventually(|| {
            let trace = record(one_thread(), move || {
                let socket = UdpSocket::bind("127.0.0.1:0").wait().unwrap();
                let address = socket.local_addr().unwrap();
                let task = park(colour, "server", async move {
                    socket.recv_from(&mut [0]).await.unwrap();
                    sleep(10 * MS).await.unwrap();
                });
                std::net::UdpSocket::bind("127.0.0.1:0").unwrap().send_to(&[1], address).unwrap();
                task.wait().unwrap();
            });
            trace.story("server") == [("spawn", "spawn"), ("io", "io"), ("timer", "timer")]
        });
    }
}

#[test]
fn a_piece_is_on_the_thread_that_ran_it() {
    let (sender, threads) = std::sync::mpsc::channel();
    let trace = record(switching(2), move || {
        let tasks = (0..30).map(|number| {
            let (task, sender) = (TaskBuilder::new().name(number.to_string()), sender.clone());
            let name = || hueless::blocking(|| std::thread::current().name().unwrap().to_owned());
            let body = move || sender.send((number, hueless::without_switching(name))).unwrap();
            match number % 10 {
                0 => task.spawn_blocking(body),
                1 => task.spawn_thread(body),
                _ => task.go(body),
            }
        });
        join_all(tasks);
    });
    for (number, thread) in threads.iter().take(30) {
        let piece = trace.only(&number.to_string());
        assert_eq!((&piece.thread, &piece.args["cause"]), (&thread, &"spawn".into()));
    }
}

#[test]
fn a_piece_is_called_by_name_label_or_site_and_text_stays_text() {
    const ODD: &str = "\"},\\ \u{1b}[2J\n\0 né \u{9b}\u{202e} 🦀";
    let site = format!("{}:{}:", file!(), line!() + 2);
    let trace = record(switching(1), || {
        spawn(async {}).wait().unwrap();
        TaskBuilder::new().label("label").spawn(async {}).wait().unwrap();
        TaskBuilder::new().name(ODD).label("hidden").spawn(async {}).wait().unwrap();
        TaskBuilder::new().name(format!("x{}", "é".repeat(100_000))).spawn(async {}).wait().unwrap();
    });
    assert_eq!(trace.slices.iter().filter(|slice| slice.name.starts_with(&site)).count(), 1);
    assert!(trace.only("label").args["spawned_at"].as_str().unwrap().starts_with(file!()));
    assert_eq!(trace.only(ODD).args["label"], "hidden");
    trace.only(&format!("x{}", "é".repeat(59)));
    assert!(!trace.text.contains(['\u{1b}', '\0', '\u{9b}', '\u{202e}']) && trace.text.contains("né"));
}

#[test]
fn an_eager_child_splits_its_parents_piece() {
    let trace = run_with(one_thread().record(1 << 20), || {
        start(Colour::Async, "parent", async { drop(spawn_now(async {})) }).wait().unwrap();
        Reading::take()
    });
    let [before, after] = trace.named("parent")[..] else { panic!("{}", trace.text) };
    let child = trace.slices.iter().find(|slice| slice.name.starts_with(file!())).unwrap();
    assert_eq!((before.end, child.end), (child.start, after.start));
    assert_eq!(trace.source(child).unwrap().name, "parent");
}

#[test]
fn a_steal_names_its_victim() {
    eventually(|| {
        let trace = record(switching(2), offer_a_theft);
        trace.named("steal").first().is_some_and(|steal| {
            assert_eq!(steal.args["tasks"], 1);
            let victim = steal.args["from"].as_str().unwrap();
            assert!(victim.starts_with("hueless-") && victim != steal.thread, "{steal:?}");
            true
        })
    });
}

#[test]
fn a_wedged_worker_shows_its_running_piece_and_its_handoff() {
    run_with(switching(1).record(1 << 20), || {
        let _wedge = Wedge::new("wedged");
        eventually(|| metrics().handoffs > 0);
        start(Colour::Async, "rescued", async {}).wait().unwrap();
        let trace = Reading::take();
        let (wedged, rescued, handoff) =
            (trace.only("wedged"), trace.only("rescued"), trace.named("handoff")[0]);
        assert_eq!(wedged.args["running"], true);
        assert!(wedged.start < handoff.start && rescued.end <= wedged.end);
        assert_eq!((&handoff.thread, &handoff.args["to"]), (&wedged.thread, &"hueless-1".into()));
        assert_ne!(rescued.thread, wedged.thread);
    });
}

/// Turns this short outrun the stamps, at least in an optimised build.
#[test]
fn no_turn_of_a_fast_exchange_is_lost_or_blamed_on_a_stranger() {
    const ROUNDS: usize = 500;
    for colour in COLOURS {
        let (sender, turns) = std::sync::mpsc::channel();
        let trace = record(switching(2), move || {
            let pairs = ["a", "b", "c"].map(|pair| {
                let (sender, receiver) = channel::bounded(0);
                let send = async move {
                    for round in 0..ROUNDS {
                        sender.send(round).await.unwrap();
                    }
                };
                [
                    start(colour, pair, send),
                    start(colour, pair, async move { while receiver.recv().await.is_ok() {} }),
                ]
            });
            join_all(pairs.into_iter().flatten());
            sender.send(metrics().tasks.turns).unwrap();
        });
        let pieces: Vec<_> = trace.slices.iter().filter(|slice| slice.category == "task").collect();
        assert_eq!(pieces.len() as u64, turns.recv().unwrap());
        assert!(pieces.len() > 3 * ROUNDS / 2);
        for piece in pieces.iter().filter(|piece| piece.args["cause"] == "wake") {
            assert_ne!(piece.args["by"], piece.args["task"]);
            assert!(trace.source(piece).is_none_or(|source| source.name == piece.name), "{piece:?}");
        }
    }
}
