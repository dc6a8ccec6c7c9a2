//! The clients of `slow_server`, on any stream that blocks.

use crate::{count_arg, cpu_seconds, report, status, threads};
use std::io::{Read, Write};
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

/// Replies for each client, from when all have connected until the measurement starts, and until it ends.
const WARM_UP: u64 = 2;
const END: u64 = 22;

/// Asks again and again. The client that gets the last reply reports, and ends the process.
pub fn client(mut stream: impl Read + Write) {
    static CONNECTED: AtomicU64 = AtomicU64::new(0);
    static REPLIES: AtomicU64 = AtomicU64::new(0);
    static START: OnceLock<(Instant, f64)> = OnceLock::new();
    let clients = count_arg();
    CONNECTED.fetch_add(1, SeqCst);
    loop {
        let mut reply = [0];
        stream.write_all(b"e").and_then(|()| stream.read_exact(&mut reply)).unwrap();
        assert_eq!(&reply, b"e");
        let replies = if CONNECTED.load(SeqCst) == clients { REPLIES.fetch_add(1, SeqCst) } else { 0 };
        if replies == WARM_UP * clients {
            START.get_or_init(|| (Instant::now(), cpu_seconds(0)));
        } else if replies == END * clients {
            let ((start, cpu), count) = (START.wait(), ((END - WARM_UP) * clients) as f64);
            let (cpu, rate) = (cpu_seconds(0) - cpu, count / start.elapsed().as_secs_f64());
            let extra = [("rate", rate), ("threads", threads()), ("rss_mib", status("VmHWM") / 1_048_576.0)];
            report(cpu * 1e6 / count, "us", &extra);
            std::process::exit(0);
        }
    }
}
