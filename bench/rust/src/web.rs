//! The parts of the `axum*` and `reqwest` workloads that are the same on every runtime.

use crate::{BLANK_LINE, REPLY, millis, percentile, report};
use axum::serve::ListenerExt;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_rustls::rustls::{ServerConfig, crypto::ring, pki_types::PrivateKeyDer};

const AT_ONCE: usize = 64;
const REQUESTS_EACH: usize = 2000;

pub const GREETING: &str = "Hello, world!";
/// How long a handler of `axum_waiting` waits.
pub const WAIT: Duration = Duration::from_millis(1);

/// `axum::serve` calls `with_state` itself, to prepare the routes once and not for each request.
pub fn app<T: 'static>(handler: impl axum::handler::Handler<T, ()>) -> axum::Router {
    axum::Router::new().route("/", axum::routing::get(handler)).with_state(())
}

pub async fn greet() -> &'static str {
    GREETING
}

pub fn tls_config() -> ServerConfig {
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
    #[allow(deprecated, reason = "it has no post-quantum algorithms, but is quick to build")]
    let builder = ServerConfig::builder_with_provider(Arc::new(ring::default_provider()));
    let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    builder.with_single_cert(vec![made.cert.der().clone()], key).unwrap()
}

/// With a backlog for all of wrk's connections, as hueless has by default.
pub fn tokio_listener() -> tokio::net::TcpListener {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let listener = socket.listen(4096).unwrap();
    report(listener.local_addr().unwrap().port().into(), "port", &[]);
    listener
}

pub async fn serve_on_tokio(app: axum::Router) {
    axum::serve(tokio_listener().tap_io(|stream| stream.set_nodelay(true).unwrap()), app).await.unwrap();
}

/// `spawn` starts a caller as a task, and gives a future of its result.
pub async fn fetch_all<F: Future<Output = Vec<f64>>>(spawn: impl Fn(Caller) -> F) {
    let url = reqwest::Url::parse(&format!("http://127.0.0.1:{}/", start_responder())).unwrap();
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let start = Instant::now();
    let callers = Vec::from_iter((0..AT_ONCE).map(|_| spawn(Caller(client.clone(), url.clone()))));
    let mut times = Vec::new();
    for caller in callers {
        times.extend(caller.await);
    }
    let rate = times.len() as f64 / start.elapsed().as_secs_f64();
    report(rate, "req/s", &[("p99", percentile(&mut times, 99))]);
}

pub struct Caller(reqwest::Client, reqwest::Url);

impl Caller {
    /// Returns the milliseconds that each request took.
    pub async fn run(self) -> Vec<f64> {
        let mut times = Vec::with_capacity(REQUESTS_EACH);
        for _ in 0..REQUESTS_EACH {
            let start = Instant::now();
            let response = self.0.get(self.1.clone()).send().await.unwrap();
            assert_eq!(response.bytes().await.unwrap(), GREETING);
            times.push(millis(start));
        }
        times
    }
}

/// One thread, apart from the runtime under test. Returns its port.
fn start_responder() -> u16 {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    listener.set_nonblocking(true).unwrap();
    let accept = async {
        let listener = tokio::net::TcpListener::from_std(listener).unwrap();
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(respond(stream));
        }
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
    std::thread::spawn(move || runtime.block_on(accept));
    port
}

async fn respond(mut stream: tokio::net::TcpStream) -> std::io::Result<()> {
    stream.set_nodelay(true)?;
    let mut request = Vec::with_capacity(1024);
    while stream.read_buf(&mut request).await? > 0 {
        if request.ends_with(BLANK_LINE) {
            request.clear();
            stream.write_all(REPLY).await?;
        }
    }
    Ok(())
}
