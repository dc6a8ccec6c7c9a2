//! The workloads that turn on the channel. The including binary supplies `crate::channel`.

// Only some peers' receivers need `mut`.
#![allow(unused_mut)]

use super::join::{spawn_n, sum, wait};
use crate::group::Group;
use crate::{channel, rt};
use std::time::Instant;
use yardstick::*;

pub async fn run() {
    match workload().as_str() {
        "pingpong" => pingpong().await,
        "mpmc" => mpmc().await,
        "pipeline" => pipeline().await,
        other => panic!("unknown workload {other}"),
    }
}

async fn pingpong() {
    let (ping_tx, mut ping_rx) = channel::one_to_one::<u64>(1);
    let (pong_tx, mut pong_rx) = channel::one_to_one::<u64>(1);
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

async fn mpmc() {
    const EACH: u64 = 1_000_000;
    let (tx, rx) = channel::many_to_many::<u64>(128);
    let start = Instant::now();
    let producers = spawn_n(4, |p| {
        let tx = tx.clone();
        async move {
            for i in p * EACH..(p + 1) * EACH {
                tx.send(i).await.unwrap();
            }
        }
    });
    drop(tx);
    let consumers = spawn_n(4, |_| {
        let rx = rx.clone();
        async move {
            let mut total = 0;
            while let Ok(v) = rx.recv().await {
                total += v;
            }
            total
        }
    });
    wait(producers).await;
    assert_eq!(sum(consumers).await, 4 * EACH * (4 * EACH - 1) / 2);
    report_per_op(start, 4 * EACH);
}

async fn pipeline() {
    let start = Instant::now();
    let (source, mut output) = channel::one_to_one::<u64>(PIPELINE_CAPACITY);
    let mut stages = Group::new();
    stages.spawn(async move {
        for item in 0..PIPELINE_ITEMS {
            source.send(item).await.unwrap();
        }
    });
    for _ in 0..4 {
        let (tx, rx) = channel::one_to_one::<u64>(PIPELINE_CAPACITY);
        let mut input = std::mem::replace(&mut output, rx);
        stages.spawn(async move {
            for _ in 0..PIPELINE_ITEMS {
                let item = input.recv().await.unwrap();
                work(5);
                tx.send(item + 1).await.unwrap();
            }
        });
    }
    for item in 0..PIPELINE_ITEMS {
        assert_eq!(output.recv().await.unwrap(), item + 4);
    }
    while stages.next().await.is_some() {}
    report_per_op(start, PIPELINE_ITEMS);
}
