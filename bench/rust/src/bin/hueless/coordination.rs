//! Rendezvous, select, semaphore and cancellation, as `tasks/coordination.rs` has them for tokio.

use crate::rt;
use crate::tasks::join::{spawn_n, sum, wait};
use hueless::cancel::{Source, Token};
use hueless::sync::Semaphore;
use hueless::{channel, select};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;
use yardstick::*;

pub async fn rendezvous() {
    let (ping_tx, ping_rx) = channel::bounded::<u64>(0);
    let (pong_tx, pong_rx) = channel::bounded::<u64>(0);
    let start = Instant::now();
    let echo = rt::spawn(async move {
        for _ in 0..1_000_000 {
            let v = ping_rx.recv().await.unwrap();
            pong_tx.send(v + 1).await.unwrap();
        }
    });
    let mut v = 0;
    for _ in 0..1_000_000 {
        ping_tx.send(v).await.unwrap();
        v = pong_rx.recv().await.unwrap();
    }
    rt::join(echo).await;
    assert_eq!(v, 1_000_000);
    report_per_op(start, 1_000_000);
}

pub async fn select() {
    const EACH: u64 = 500_000;
    let [(a_tx, a), (b_tx, b), (c_tx, c), (d_tx, d)] = [128; 4].map(channel::bounded::<u64>);
    // These outlive the producers, so that no arm ever sees a closed channel.
    let senders = [a_tx, b_tx, c_tx, d_tx];
    let start = Instant::now();
    let producers = spawn_n(4, |p| {
        let tx = senders[p as usize].clone();
        async move {
            for i in p * EACH..(p + 1) * EACH {
                tx.send(i).await.unwrap();
            }
        }
    });
    let mut total = 0;
    for _ in 0..4 * EACH {
        let received = select! {
            v = a.recv() => v,
            v = b.recv() => v,
            v = c.recv() => v,
            v = d.recv() => v,
        };
        total += received.unwrap();
    }
    wait(producers).await;
    assert_eq!(total, 4 * EACH * (4 * EACH - 1) / 2);
    report_per_op(start, 4 * EACH);
}

pub async fn semaphore() {
    static PERMITS: Semaphore = Semaphore::new(10);
    let start = Instant::now();
    let tasks = spawn_n(100, |_| async {
        let mut done = 0;
        for _ in 0..10_000 {
            let _permit = PERMITS.acquire().await.unwrap();
            rt::yield_now().await;
            done += 1;
        }
        done
    });
    assert_eq!(sum(tasks).await, 1_000_000);
    report_per_op(start, 1_000_000);
}

static WAITING: AtomicU64 = AtomicU64::new(0);

/// Returns how many of the leaves below saw the cancel.
#[expect(clippy::manual_async_fn, reason = "the recursion needs the `Send` bound spelled out")]
fn subtree(token: Token, leaves: u64) -> impl Future<Output = u64> + Send {
    async move {
        if leaves == 1 {
            WAITING.fetch_add(1, Relaxed);
            token.cancelled().await.unwrap();
            return 1;
        }
        let source = Source::linked([&token]);
        sum(spawn_n(10, |_| subtree(source.token(), leaves / 10))).await
    }
}

pub async fn cancel_tree(leaves: u64) {
    assert_eq!(10u64.pow(leaves.ilog10()), leaves, "the size must be a power of ten");
    let source = Source::new();
    let root = rt::spawn(subtree(source.token(), leaves));
    while WAITING.load(Relaxed) < leaves {
        rt::sleep(MS).await.unwrap();
    }
    let start = Instant::now();
    source.cancel();
    assert_eq!(rt::join(root).await, leaves);
    report_per_op(start, leaves);
}
