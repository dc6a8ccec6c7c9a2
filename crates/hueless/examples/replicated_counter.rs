//! A replicated counter whose retry applies a write twice, and the seeded test that finds it.
//!
//!     cargo run --example replicated_counter
//!
//! A client adds 1 at the primary, which passes that on to a backup before it answers. Whoever gets no answer in
//! time tries again. But a partition may have held back only the answer, so the write is applied twice. The mended
//! replica remembers the last write that it applied.

use std::io::{self, Read, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use hueless::net::{TcpListener, TcpStream};
use hueless::sync::Mutex;
use hueless::testing::{self, Failure, Host, Test};
use hueless::{cancel, prelude::*, time::sleep};

const SECOND: Duration = Duration::from_secs(1);

// The service. Nothing in it knows that the network is simulated.

#[derive(Clone, Copy, PartialEq)]
enum Version {
    Faulty,
    Mended,
}

#[derive(Default)]
struct Counter {
    value: u64,
    last_write: u64,
}

/// A request is the number of a write, counting up from 1, or this. The answer is the counter's value.
const READ: u64 = 0;

fn replica(version: Version, backup: Option<&'static str>) -> io::Result<()> {
    let (listener, counter) = (TcpListener::bind("0.0.0.0:7000").wait()?, Arc::default());
    loop {
        let ((stream, _), counter) = (listener.accept().wait()?, Arc::clone(&counter));
        hueless::go(move || answer(stream, &counter, version, backup));
    }
}

fn answer(
    stream: TcpStream,
    counter: &Mutex<Counter>,
    version: Version,
    backup: Option<&str>,
) -> io::Result<()> {
    let write = receive(&stream)?;
    let mut counter = counter.lock().wait()?;
    let is_repeat = version == Version::Mended && write <= counter.last_write;
    if write != READ && !is_repeat {
        backup.map(|backup| call(backup, write)).transpose()?;
        *counter = Counter { value: counter.value + 1, last_write: write };
    }
    send(&stream, counter.value)
}

/// Tries until it has an answer.
fn call(address: &str, request: u64) -> io::Result<u64> {
    let attempt = || {
        let stream = TcpStream::connect(address).wait()?;
        send(&stream, request)?;
        receive(&stream)
    };
    loop {
        match cancel::with_timeout(2 * SECOND, attempt) {
            Ok(value) => return Ok(value),
            Err(_) => sleep(SECOND).wait()?,
        }
    }
}

fn send(mut stream: &TcpStream, number: u64) -> io::Result<()> {
    stream.write_all(&number.to_be_bytes())
}

fn receive(mut stream: &TcpStream) -> io::Result<u64> {
    let mut bytes = [0; 8];
    stream.read_exact(&mut bytes).map(|()| u64::from_be_bytes(bytes))
}

// The test.

/// Makes a write every ten seconds, and then asks each replica for the count.
fn check(test: Test, version: Version, writes: u64) -> Result<(), Failure> {
    test.simulate_network(true).check(move || {
        Host::new("primary").start(move || replica(version, Some("backup:7000")));
        Host::new("backup").start(move || replica(version, None));
        testing::network().set_partition_rate(0.01, SECOND..=5 * SECOND).set_short_io_rate(0.1);
        for write in 1..=writes {
            call("primary:7000", write)?;
            sleep(10 * SECOND).wait()?;
        }
        for replica in ["primary:7000", "backup:7000"] {
            let count = call(replica, READ)?;
            assert!(count == writes, "{replica} has counted {count} of {writes} writes");
        }
        io::Result::Ok(())
    })
}

const FEW_WRITES: u64 = 2;
const AN_HOURS_WRITES: u64 = 360;

fn find_the_fault() -> Failure {
    check(Test::new().seeds(200), Version::Faulty, FEW_WRITES).expect_err("one of 200 seeds finds the fault")
}

/// How many of 100 runs fail in the same way, at the same time on the test's clock.
fn count_replays(failure: &Failure) -> usize {
    let replay = || check(Test::new().seed(failure.seed().unwrap()), Version::Faulty, FEW_WRITES);
    (0..100).filter(|_| replay().is_err_and(|again| again.to_string() == failure.to_string())).count()
}

fn main() -> Result<(), Failure> {
    // Each failure below is printed once, and not at each of its replays.
    std::panic::set_hook(Box::new(|_| ()));
    let failure = find_the_fault();
    println!("The faulty version: {failure}");
    println!("That seed replays {} times of 100.", count_replays(&failure));

    let start = Instant::now();
    check(Test::new().seeds(2000), Version::Mended, FEW_WRITES)?;
    println!("The mended version passes 2,000 seeds in {:.2?}.", start.elapsed());

    let start = Instant::now();
    check(Test::new(), Version::Mended, AN_HOURS_WRITES)?;
    println!("An hour of its time, with {AN_HOURS_WRITES} writes, takes {:.2?}.", start.elapsed());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_seeds_find_the_double_write_and_it_replays_every_time() {
        let failure = find_the_fault();
        assert!(failure.to_string().contains("of 2 writes") && failure.is_replayable(), "{failure}");
        assert_eq!(count_replays(&failure), 100);
    }

    #[test]
    fn the_mended_version_passes_the_same_seeds_and_an_hour() -> Result<(), Failure> {
        check(Test::new().seeds(200), Version::Mended, FEW_WRITES)?;
        check(Test::new(), Version::Mended, AN_HOURS_WRITES)
    }
}
