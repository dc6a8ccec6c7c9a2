//! A tour of hueless, which prints what it measures: `cargo run --release --example tour`.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

use hueless::combine::{self, Stopped};
use hueless::prelude::*;
use hueless::report::Report;
use hueless::time::sleep;
use hueless::{Cancelled, JoinHandle, Runtime, cancel, go, spawn};

type Outcome<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

const MS: Duration = Duration::from_millis(1);

fn main() -> Outcome {
    hueless::run(|| -> Outcome {
        println!("A profile page: a user (100 ms), then orders (100 ms), beside recommendations (150 ms)");
        timed("async", || spawn(profile_page_async()).wait()?)?;
        timed("blocking style", || go(profile_page).wait()?)?;

        println!("\nAsync code calls sync code that waits");
        timed("1,000 tasks at once, 100 ms each", async_calls_sync)?;

        println!("\n1,000 devices that take 50 ms each, at most 20 at a time");
        timed("within 5 s", || Ok(poll_devices(5000 * MS)))?;
        timed("within 1 s", || Ok(poll_devices(1000 * MS)))
    })?;

    println!("\nEight tasks block their threads for 500 ms, and do not say so");
    hueless::run(survive_blocking)?;

    println!("\nAsleep at once");
    crowd("tasks", 1_000_000, |asleep| {
        spawn(async move {
            asleep.fetch_add(1, Relaxed);
            sleep(Duration::MAX).await
        })
    })?;
    crowd("fibers", 100_000, |asleep| {
        go(move || {
            asleep.fetch_add(1, Relaxed);
            sleep(Duration::MAX).wait()
        })
    })
}

fn timed(what: &str, step: impl FnOnce() -> Outcome<String>) -> Outcome {
    let start = Instant::now();
    let result = step()?;
    println!("  {what}: {result}, in {} ms", start.elapsed().as_millis());
    Ok(())
}

/// Stands for a call to another service.
async fn look_up(what: &'static str, millis: u32) -> Result<&'static str, Cancelled> {
    sleep(millis * MS).await?;
    Ok(what)
}

async fn profile_page_async() -> Outcome<String> {
    let recommended = spawn(look_up("recommendations", 150));
    let user = look_up("user", 100).await?;
    let orders = look_up("orders", 100).await?;
    Ok(format!("{user}, {orders} and {}", recommended.await??))
}

fn profile_page() -> Outcome<String> {
    let recommended = go(|| look_up("recommendations", 150).wait());
    let user = look_up("user", 100).wait()?;
    let orders = look_up("orders", 100).wait()?;
    Ok(format!("{user}, {orders} and {}", recommended.wait()??))
}

fn async_calls_sync() -> Outcome<String> {
    // `sort_by_cached_key` knows nothing of async, and its callback waits.
    let sort = || async { ["user"; 2].sort_by_cached_key(|what| look_up(what, 50).wait().ok()) };
    let tasks: Vec<_> = (0..1000).map(|_| spawn(sort())).collect();
    let sorted = tasks.into_iter().map(Wait::wait).collect::<Result<Vec<()>, _>>()?;
    Ok(format!("{} sorts whose keys are look-ups", sorted.len()))
}

fn poll_devices(limit: Duration) -> String {
    let survey = || combine::map(0..1000, 20, |_| look_up("reading", 50).wait());
    let readings = cancel::with_timeout(limit, survey).unwrap_or_else(Stopped::into_results);
    format!("{} readings", readings.iter().flatten().count())
}

fn survive_blocking() -> Outcome {
    let ticker = spawn(async {
        let mut worst = Duration::ZERO;
        loop {
            let due = Instant::now() + MS;
            if sleep(MS).await.is_err() {
                return worst;
            }
            worst = worst.max(due.elapsed());
        }
    });
    let offenders: Vec<_> = (0..8).map(|_| spawn(async { std::thread::sleep(500 * MS) })).collect();
    offenders.into_iter().try_for_each(Wait::wait)?;
    ticker.cancel();
    println!("  a 1 ms ticker beside them was at most {:.1} ms late", ticker.wait()?.as_secs_f64() * 1000.0);
    Ok(())
}

/// Puts `wanted` sleepers to sleep, or as many as the system allows, and prints what each takes.
fn crowd(
    what: &str,
    wanted: usize,
    start: fn(Arc<AtomicUsize>) -> JoinHandle<Result<(), Cancelled>>,
) -> Outcome {
    const BATCH: usize = 100;
    let (asleep, out_of_stacks) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicBool::new(false)));
    let flag = out_of_stacks.clone();
    let builder = Runtime::builder().on_report(move |report| {
        flag.fetch_or(matches!(report, Report::NoStack { .. }), Relaxed);
        println!("  {report}");
    });
    // Dropping the runtime cancels the sleeps.
    builder.build()?.run(|| {
        let (before, began) = (resident_bytes(), Instant::now());
        let mut started = 0;
        while started < wanted && !out_of_stacks.load(Relaxed) {
            (0..BATCH).for_each(|_| drop(start(asleep.clone())));
            started += BATCH;
            while asleep.load(Relaxed) < started && !out_of_stacks.load(Relaxed) {
                std::thread::yield_now();
            }
        }
        let count = asleep.load(Relaxed);
        print!("  {count} {what}, started in {} ms", began.elapsed().as_millis());
        match before.zip(resident_bytes()) {
            Some((before, after)) => println!(", {} bytes each", after.saturating_sub(before) / count.max(1)),
            None => println!(" (their memory is measured only on Linux)"),
        }
    });
    Ok(())
}

fn resident_bytes() -> Option<usize> {
    // What the allocator kept from an earlier step would otherwise be reused unseen.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it only returns free memory to the system.
    unsafe {
        libc::malloc_trim(0);
    }
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(line.trim().strip_suffix(" kB")?.parse::<usize>().ok()? * 1024)
}
