//! What a sleeping fiber takes once it has allocated, which depends on the allocator.

use crate::{MS, count_arg, report, status, workers};
use hueless::prelude::*;
use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub fn used_sleepers() {
    static ASLEEP: AtomicU64 = AtomicU64::new(0);
    let count = count_arg();
    hueless::Runtime::builder().workers(workers()).build().unwrap().run(|| {
        let base_rss = status("VmRSS");
        let fiber = || {
            // As a request would: forty blocks of up to 2 KB, all freed before the wait.
            drop(black_box((1..=40).map(|size| vec![1u8; size * size + 16]).collect::<Vec<_>>()));
            ASLEEP.fetch_add(1, Relaxed);
            hueless::cancel::cancelled().wait();
        };
        let fibers: Vec<_> = (0..count).map(|_| hueless::go(fiber)).collect();
        while ASLEEP.load(Relaxed) < count {
            std::thread::sleep(MS);
        }
        report((status("VmRSS") - base_rss) / count as f64, "B", &[]);
        fibers.iter().for_each(hueless::JoinHandle::cancel);
    });
}
