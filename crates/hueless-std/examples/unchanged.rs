//! A thread-per-connection server and its clients, written only against std.
//!
//! Two things differ from a plain program: the call of `install`, and `hueless::go` in place of `thread::spawn`.
//!
//!     cargo run --release --example unchanged -- 5000

use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

const REQUESTS: usize = 5;

/// Answers each line after 50 ms, with the number of lines so far.
fn serve(stream: TcpStream, served: &Mutex<usize>) -> io::Result<()> {
    for line in BufReader::new(&stream).lines() {
        let line = line?;
        thread::sleep(Duration::from_millis(50));
        let mut served = served.lock().unwrap();
        *served += 1;
        (&stream).write_all(format!("{line} {served}\n").as_bytes())?;
    }
    Ok(())
}

fn ask(address: SocketAddr, client: usize) -> io::Result<()> {
    let stream = TcpStream::connect(address)?;
    let mut answers = BufReader::new(&stream).lines();
    for _ in 0..REQUESTS {
        (&stream).write_all(format!("client {client}\n").as_bytes())?;
        let answer = answers.next().ok_or(io::ErrorKind::UnexpectedEof)??;
        assert!(answer.starts_with(&format!("client {client} ")));
    }
    Ok(())
}

/// Returns the number of requests that were served, and the most kernel threads that were seen. That includes the
/// short-lived ones with which a batch of fibers is made or retired.
fn run(clients: usize) -> io::Result<(usize, usize)> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let (address, served) = (listener.local_addr()?, Arc::new(Mutex::new(0)));
    let count = served.clone();
    hueless::go(move || {
        for stream in listener.incoming().take(clients).flatten() {
            let count = count.clone();
            hueless::go(move || serve(stream, &count));
        }
    });

    let (done, outcomes) = mpsc::channel();
    for client in 0..clients {
        let done = done.clone();
        hueless::go(move || done.send(ask(address, client)));
        // std's listener keeps only 128 connections waiting.
        thread::sleep(Duration::from_micros(50));
    }
    let mut threads = 0;
    for outcome in outcomes.iter().take(clients) {
        outcome?;
        threads = threads.max(fs::read_dir("/proc/self/task").map_or(0, Iterator::count));
    }
    Ok((*served.lock().unwrap(), threads))
}

fn main() -> io::Result<()> {
    if let Err(why) = hueless_std::install() {
        eprintln!("{why}");
    }
    let clients = env::args().nth(1).map_or(Ok(400), |count| count.parse());
    let clients = clients
        .map_err(|_| io::Error::other("give the number of clients, each of which takes two descriptors"))?;
    let start = Instant::now();
    let (served, threads) = hueless::run(|| run(clients))?;
    println!(
        "{clients} clients made {served} requests in {:.2?}, on at most {threads} kernel threads",
        start.elapsed()
    );
    Ok(())
}

#[test]
fn every_client_is_served_with_no_thread_to_spare() {
    hueless_std::install().unwrap();
    let runtime = hueless::Runtime::builder().workers(2).max_threads(2).build().unwrap();
    assert_eq!(runtime.run(|| run(200)).unwrap().0, 200 * REQUESTS);
}
