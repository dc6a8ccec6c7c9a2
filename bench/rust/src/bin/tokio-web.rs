//! axum and reqwest on tokio.

use std::net::SocketAddr;
use std::sync::Arc;

use tokio_rustls::{TlsAcceptor, server::TlsStream};
use yardstick::{tokio_rt as rt, web, workload};

/// It shakes hands in the accept loop, which is over before the measurement begins.
struct TlsListener(rt::TcpListener, TlsAcceptor);

impl axum::serve::Listener for TlsListener {
    type Io = TlsStream<tokio::net::TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            let (stream, peer) = self.0.accept().await.unwrap();
            stream.set_nodelay(true).unwrap();
            if let Ok(stream) = self.1.accept(stream).await {
                return (stream, peer);
            }
        }
    }

    fn local_addr(&self) -> std::io::Result<SocketAddr> {
        self.0.local_addr()
    }
}

async fn serve_tls() {
    let listener = TlsListener(web::tokio_listener(), Arc::new(web::tls_config()).into());
    axum::serve(listener, web::app(web::greet)).await.unwrap();
}

async fn wait_and_greet() -> &'static str {
    tokio::time::sleep(web::WAIT).await;
    web::GREETING
}

async fn block_and_greet() -> &'static str {
    tokio::task::spawn_blocking(|| std::thread::sleep(web::WAIT)).await.unwrap();
    web::GREETING
}

fn main() {
    match workload().as_str() {
        "axum" | "axum_unchanged" => rt::run(web::serve_on_tokio(web::app(web::greet))),
        "axum_tls" => rt::run(serve_tls()),
        "axum_waiting" => rt::run(web::serve_on_tokio(web::app(wait_and_greet))),
        "axum_blocking" => rt::run(web::serve_on_tokio(web::app(block_and_greet))),
        "reqwest" => rt::run(web::fetch_all(|caller| rt::join(rt::spawn(caller.run())))),
        other => panic!("unknown workload {other}"),
    }
}
