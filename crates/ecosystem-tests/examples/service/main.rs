//! A service for notes, in blocking style: HTTPS, PostgreSQL, uploads, server-sent events and a WebSocket.
//!
//!     DATABASE_URL=postgres://.. cargo run -p ecosystem-tests --example service 127.0.0.1:3000 CERT.pem KEY.pem
//!
//! It needs hueless's features `axum`, `rustls` and `tokio`. `routes.rs` lists the paths. On SIGTERM or Ctrl-C it
//! finishes the requests in progress, and exits.

mod routes;
mod store;

use std::error::Error;
use std::net::SocketAddr;
use std::process::ExitCode;
use std::sync::Arc;

use hueless::compat::hyper::serve;
use hueless::signal::{Signal, Signals};
use hueless::{cancel, net::TcpListener, prelude::*};
use rustls::ServerConfig;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tracing_subscriber::EnvFilter;

use crate::store::Store;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

fn main() -> ExitCode {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let ([address, certificate, key], Ok(database)) = (&arguments[..], std::env::var("DATABASE_URL")) else {
        eprintln!("usage: DATABASE_URL=postgres://.. service ADDRESS CERT.pem KEY.pem");
        return ExitCode::from(2);
    };
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| "info".into());
    tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).init();
    match hueless::run(|| run(address, tls_config(certificate, key)?, &database)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("service: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(address: &str, tls: ServerConfig, database: &str) -> Result<()> {
    let signals = Signals::new(&[Signal::TERMINATE, Signal::INTERRUPT])?;
    let stopping = cancel::Source::new();
    let app = routes::app(Store::open(database)?, stopping.token());
    let listener = TcpListener::bind(address).wait().map_err(|error| format!("{address}: {error}"))?;
    println!("listening on {}", listener.local_addr()?);
    serve(listener, app.into_make_service_with_connect_info::<SocketAddr>())
        .tls(tls)
        .with_graceful_shutdown(async move {
            let _ = signals.recv().await;
            // Streams of events would never end by themselves.
            stopping.cancel();
        })
        .wait()?;
    println!("stopped");
    Ok(())
}

fn tls_config(certificate: &str, key: &str) -> Result<ServerConfig> {
    let chain = CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect);
    let chain = chain.map_err(|error| format!("{certificate}: {error}"))?;
    let key = PrivateKeyDer::from_pem_file(key).map_err(|error| format!("{key}: {error}"))?;
    #[allow(deprecated, reason = "it has no post-quantum algorithms, but is quick to build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    Ok(builder.with_no_client_auth().with_single_cert(chain, key)?)
}
