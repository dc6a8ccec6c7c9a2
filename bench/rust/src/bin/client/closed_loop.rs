//! Callers that each ask again as soon as they are answered.

use crate::slices::{Spent, WARM_UP, follow_driver};
use mio::{Events, Poll, Registry, Token};
use std::ops::Range;
use std::time::{Duration, Instant};
use yardstick::{MS, millis, percentile, report};

/// Fewer than any peer's listen backlog, since a dropped handshake costs a second.
const CONNECTING: usize = 64;

pub trait Caller {
    /// Sends a request, on a socket that it has registered under `token`.
    fn ask(&mut self, registry: &Registry, token: Token);
    /// Reads and checks what has come. Returns whether the reply is complete.
    fn hear(&mut self, scratch: &mut [u8]) -> bool;
}

/// Reports on the server `pid`, and returns the number of replies, warm-up included.
pub fn measure<C: Caller>(pid: i32, count: usize, new: impl Fn() -> C) -> usize {
    let mut crowd = Crowd { poll: Poll::new().unwrap(), callers: (0..count).map(|_| new()).collect() };
    for first in (0..count).step_by(CONNECTING) {
        crowd.run(first..count.min(first + CONNECTING), Duration::ZERO);
    }
    let untimed = count + crowd.run(0..count, WARM_UP).len();

    let mut times = Vec::new();
    let Spent { seconds, server_cpu: cpu } =
        follow_driver(pid, |length| times.extend(crowd.run(0..count, length)));
    let requests = times.len() as f64;
    let extra = [
        ("p99", percentile(&mut times, 99)),
        ("cpu_us", cpu * 1e6 / requests),
        ("per_cpu_s", requests / cpu),
        ("busy_pct", 100.0 * cpu / seconds),
    ];
    report(requests / seconds, "req/s", &extra);
    untimed + times.len()
}

struct Crowd<C> {
    poll: Poll,
    callers: Vec<C>,
}

impl<C: Caller> Crowd<C> {
    /// Returns the milliseconds of each request. It waits for the last reply, so a starved caller counts.
    fn run(&mut self, active: Range<usize>, length: Duration) -> Vec<f64> {
        let (mut events, mut scratch) = (Events::with_capacity(1024), vec![0; 64 << 10]);
        let (end, mut times, mut waiting) = (Instant::now() + length, Vec::new(), active.len());
        let mut asked = vec![end; self.callers.len()];
        for i in active {
            asked[i] = Instant::now();
            self.callers[i].ask(self.poll.registry(), Token(i));
        }
        while waiting > 0 {
            self.poll.poll(&mut events, Some(5000 * MS)).unwrap();
            assert!(!events.is_empty(), "{waiting} requests got no whole reply");
            for Token(i) in events.iter().map(|event| event.token()) {
                if !self.callers[i].hear(&mut scratch) {
                    continue;
                }
                times.push(millis(asked[i]));
                asked[i] = Instant::now();
                if asked[i] < end {
                    self.callers[i].ask(self.poll.registry(), Token(i));
                } else {
                    waiting -= 1;
                }
            }
        }
        times
    }
}
