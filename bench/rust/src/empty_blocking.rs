//! What `hueless::blocking` itself costs. Call it in a task.

use crate::report_per_op;
use std::hint::black_box;
use std::time::Instant;

pub fn empty_blocking() {
    const CALLS: u64 = 200_000;
    let start = Instant::now();
    assert_eq!((0..CALLS).map(|_| hueless::blocking(|| black_box(1))).sum::<u64>(), CALLS);
    report_per_op(start, CALLS);
}
