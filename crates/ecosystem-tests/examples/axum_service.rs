//! An axum service with no tokio runtime under it.
//!
//!     cargo run -p ecosystem-tests --example axum_service 127.0.0.1:3000
//!
//! | Path | What it shows |
//! |---|---|
//! | `/` | An async handler, which answers whatever the others do |
//! | `/quotes/{deadline_ms}` | Sync code that asks three suppliers at once, and keeps the answers that come in time |
//! | `/mistake` | A handler that blocks its thread for a second, and is reported with its route |
//!
//! On SIGTERM or Ctrl-C it finishes the requests in progress, and exits.

use std::io;
use std::process::ExitCode;
use std::time::Duration;

use axum::{Router, extract::Path, routing::get};
use hueless::compat::hyper::serve;
use hueless::signal::{Signal, Signals};
use hueless::{Cancelled, net::TcpListener, prelude::*, time};

/// Each with the milliseconds that it takes to answer.
const SUPPLIERS: [(&str, u64); 3] = [("near", 10), ("far", 50), ("asleep", 3_600_000)];

fn main() -> ExitCode {
    let Some(address) = std::env::args().nth(1) else {
        eprintln!("usage: axum_service ADDR");
        return ExitCode::from(2);
    };
    match run(&address) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("axum_service: {address}: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(address: &str) -> io::Result<()> {
    let app = Router::new()
        .route("/", get(async || "hello\n"))
        .route("/quotes/{deadline_ms}", get(async |Path(ms)| quotes(Duration::from_millis(ms))))
        .route("/mistake", get(mistake));

    // Only this package's tests turn the feature `tokio` on. Without it, `hueless::run` does the same.
    hueless::Runtime::builder().without_tokio().build()?.run(|| {
        let signals = Signals::new(&[Signal::TERMINATE, Signal::INTERRUPT])?;
        let listener = TcpListener::bind(address).wait()?;
        println!("listening on {}", listener.local_addr()?);
        serve(listener, app).with_graceful_shutdown(async move { signals.recv().await }).wait()?;
        println!("stopped");
        Ok(())
    })
}

/// A plain function. While it waits, its thread serves other requests.
fn quotes(limit: Duration) -> String {
    let deadline = time::now() + limit;
    let calls = SUPPLIERS.map(|(name, delay)| (name, hueless::go(move || ask_supplier(delay))));
    let mut lines = String::new();
    for (name, mut call) in calls {
        lines += &match time::timeout_at(deadline, &mut call).wait() {
            Ok(Ok(Ok(price))) => format!("{name}: {price}\n"),
            _ => format!("{name}: no answer\n"),
        };
        call.cancel();
    }
    lines
}

/// Stands for a call over the network.
fn ask_supplier(delay: u64) -> Result<u64, Cancelled> {
    time::sleep(Duration::from_millis(delay)).wait()?;
    Ok(1000 / delay)
}

async fn mistake() -> &'static str {
    std::thread::sleep(Duration::from_secs(1));
    "sorry\n"
}
