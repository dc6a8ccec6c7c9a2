//! Programs that look like the stuck ones, and are only idle or slow. None may be called a deadlock or a leak.

use std::sync::Arc;

use hueless::channel::{self, Receiver, Sender};
use hueless::report::{Report, WaitKind};
use hueless::sync::{Mutex, OnceCell, RwLock, WaitGroup};
use hueless::{Handle, select, time};

use crate::support::tasks::{COLOURS, Colour, Count};
use crate::support::{FOR_EVER, Reports, run_with};
use crate::tools::{await_a_later_scan, is_marker, settled, watchful};

/// Starts `program` as a task. Once its `tasks` all wait, the only reports are of the `long` waits.
fn is_healthy<F: Future<Output: Send> + Send + 'static>(
    tasks: usize,
    long: &'static [WaitKind],
    program: fn() -> F,
) {
    // The backtrace in the report of a fiber's long wait is slow, and adds nothing here.
    for colour in COLOURS.into_iter().filter(|&colour| long.is_empty() || colour == Colour::Async) {
        let reports = Reports::default();
        run_with(watchful(&reports), move || {
            let _task = colour.start(program());
            let dump = settled(tasks);
            assert_eq!(dump.deadlocks, [], "{colour:?}");
            let is_long = |report: &Report, kinds: &[WaitKind]| matches!(report, Report::LongWait { tasks, .. } if kinds.contains(&tasks.waits_for.unwrap()));
            long.iter().for_each(|&kind| _ = reports.wait_for(|report| is_long(report, &[kind])));
            await_a_later_scan(&reports);
            for report in reports.all() {
                assert!(is_marker(&report) || is_long(&report, long), "{colour:?}: {report}");
            }
        });
    }
}

async fn drain(inbox: &Receiver<()>) {
    while inbox.recv().await.is_ok() {}
}

async fn slowly() {
    let _ = time::sleep(FOR_EVER).await;
}

/// Stands for a list of subscribers that anybody may send to.
fn subscribe(sender: Sender<()>) {
    static SUBSCRIBERS: std::sync::Mutex<Vec<Sender<()>>> = std::sync::Mutex::new(Vec::new());
    SUBSCRIBERS.lock().unwrap().push(sender);
}

#[test]
fn a_subscriber_whose_sender_is_in_a_shared_list() {
    is_healthy(1, &[], || async {
        let (sender, inbox) = channel::unbounded();
        subscribe(sender.clone());
        drain(&inbox).await;
    });
}

#[test]
fn a_subscriber_that_has_greeted_itself_and_joins_its_reader() {
    is_healthy(1, &[], || async {
        let (sender, inbox) = channel::unbounded();
        sender.send(()).await.unwrap();
        subscribe(sender);
        drain(&inbox).await;
    });
    is_healthy(2, &[], || async {
        let (sender, inbox) = channel::unbounded();
        subscribe(sender);
        hueless::spawn(async move { drain(&inbox).await }).await
    });
}

#[test]
fn a_sender_that_was_cloned_and_then_moved_to_a_slow_grandchild() {
    is_healthy(3, &[], || async {
        let (sender, inbox) = channel::unbounded();
        drop(sender.clone());
        hueless::spawn(async { hueless::spawn(async move { (slowly().await, drop(sender)) }).await });
        drain(&inbox).await;
    });
}

#[test]
fn peers_that_listen_to_each_other_through_shared_senders() {
    is_healthy(2, &[], || async {
        let ((to_left, left), (to_right, right)) = (channel::unbounded(), channel::unbounded());
        let senders = Arc::new([to_left, to_right]);
        let senders_there = senders.clone();
        hueless::spawn(async move { (senders_there[0].send(()).await, drain(&right).await) });
        senders[1].send(()).await.unwrap();
        drain(&left).await;
    });
}

#[test]
fn peers_of_which_one_also_waits_for_a_timer() {
    async fn peers(uses_select: bool) {
        let ((to_left, left), (to_right, right)) = (channel::unbounded(), channel::unbounded());
        hueless::spawn(async move { (to_left.send(()).await, drain(&right).await) });
        to_right.send(()).await.unwrap();
        if uses_select {
            select! { () = slowly() => {}, () = drain(&left) => {} }
        } else {
            let _ = time::timeout(FOR_EVER, drain(&left)).await;
        }
    }
    is_healthy(2, &[], || peers(true));
    is_healthy(2, &[], || peers(false));
}

#[test]
fn an_idle_pipeline_behind_a_slow_source() {
    is_healthy(4, &[], || async {
        let (source, mut inbox) = channel::bounded(1);
        for _ in 0..3 {
            let (onward, next) = channel::bounded(1);
            let inbox = std::mem::replace(&mut inbox, next);
            hueless::spawn(
                async move { while inbox.recv().await.is_ok() && onward.send(()).await.is_ok() {} },
            );
        }
        source.send(()).await.unwrap();
        slowly().await;
    });
}

#[test]
fn a_lock_held_across_a_receive_from_a_slow_sender() {
    is_healthy(3, &[WaitKind::Mutex], || async {
        let (lock, (sender, inbox)) = (Arc::new(Mutex::new(())), channel::unbounded());
        let _held = lock.lock().await;
        let (lock_there, spare) = (lock.clone(), sender.clone());
        hueless::spawn(async move { sender.send(()).await.is_ok() && lock_there.lock().await.is_ok() });
        hueless::spawn(async move { (slowly().await, drop(spare)) });
        drain(&inbox).await;
    });
}

#[test]
fn a_wait_group_whose_slow_task_needs_no_lock() {
    is_healthy(3, &[WaitKind::Mutex, WaitKind::WaitGroup], || async {
        let (lock, group) = (Arc::new(Mutex::new(())), WaitGroup::new());
        let _held = lock.lock().await;
        let lock_there = lock.clone();
        hueless::spawn(async move { lock_there.lock().await.is_ok() });
        group.spawn(slowly());
        group.join().await
    });
}

#[test]
fn a_slow_initialiser() {
    is_healthy(2, &[WaitKind::Once], || async {
        let cell = Arc::new(OnceCell::new());
        let cell_there = cell.clone();
        let initialise = async move || {
            hueless::spawn(async move { cell_there.get_or_init(async || ()).await.is_ok() });
            slowly().await;
        };
        cell.get_or_init(initialise).await.is_ok()
    });
}

/// The writer holds the mutex and waits for a slow reader. The one who wants the mutex is a reader no longer.
#[test]
fn a_reader_that_has_left_before_it_waits_for_the_writer() {
    is_healthy(3, &[WaitKind::Mutex, WaitKind::WriteLock], || async {
        let locks = Arc::new((RwLock::new(()), Mutex::new(())));
        let (slow, writer) = (locks.clone(), locks.clone());
        let reading = locks.0.read().await;
        let (reads, has_read) = channel::oneshot::channel();
        hueless::spawn(async move { (slow.0.read().await.ok(), reads.send(()), slowly().await).2 });
        has_read.await.unwrap();
        hueless::spawn(async move { (writer.1.lock().await.ok(), writer.0.write().await.is_ok()).1 });
        // Until the writer has the reservation.
        while locks.0.try_read().is_some() {
            hueless::yield_now().await;
        }
        drop(reading);
        locks.1.lock().await.is_ok()
    });
}

/// Each is seen waiting for the other again and again, at different moments.
#[test]
fn busy_peers_are_never_a_cycle() {
    let reports = Reports::default();
    run_with(watchful(&reports), move || {
        let (rounds, (ping, pinged), (pong, ponged)) =
            (Count::default(), channel::bounded(0), channel::bounded(0));
        let counted = rounds.clone();
        hueless::spawn(async move { while pinged.recv().await.is_ok() && pong.send(()).await.is_ok() {} });
        hueless::spawn(async move {
            while ping.send(()).await.is_ok() && ponged.recv().await.is_ok() && counted.add() > 0 {}
        });
        let mut dumps = 0;
        while dumps < 50 || rounds.get() < 100 {
            assert_eq!(Handle::current().dump().deadlocks, []);
            dumps += 1;
        }
        let is_accusation = |report: &Report| !matches!(report, Report::LongWait { .. });
        assert!(!reports.all().iter().any(is_accusation), "{:?}", reports.all());
    });
}
