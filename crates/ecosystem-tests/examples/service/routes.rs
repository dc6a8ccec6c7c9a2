//! The paths and their handlers.

use std::io::{BufRead, Read, Write};
use std::net::SocketAddr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::extract::{ConnectInfo, Path, Request, State};
use axum::http::{StatusCode, header::CONTENT_TYPE};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, post};
use axum::{Extension, Json, Router};
use hueless::cancel::{self, Token};
use hueless::compat::axum::{BodyReader, plain, write_body};
use hueless::prelude::*;
use tower_http::{timeout::TimeoutLayer, trace::TraceLayer};

use crate::store::Store;

/// For all but an import.
const TIME_LIMIT: Duration = Duration::from_secs(2);
const LONGEST_LINE: u64 = 1 << 20;
/// An import holds about this many bytes of notes at once.
const BATCH: usize = 64 << 10;

hueless::task_local!(static REQUEST_ID: u64);

pub fn app(store: Store, stopping: Token) -> Router {
    Router::new()
        .route("/", get(plain(hello)))
        .route("/notes", post(plain(add)))
        .route("/notes/{id}", get(plain(show)))
        .route("/notes/next", get(plain(next)))
        .route("/events", get(plain(events)))
        .route("/socket", any(plain(socket)))
        .route("/metrics", get(plain(|| hueless::Handle::current().metrics().to_prometheus())))
        .layer(TimeoutLayer::with_status_code(StatusCode::GATEWAY_TIMEOUT, TIME_LIMIT))
        .route("/import", post(plain(import)))
        .layer(Extension(stopping))
        .layer(middleware::from_fn(with_request_id))
        .layer(TraceLayer::new_for_http())
        .with_state(store)
}

/// Whatever a request calls or starts can read its id.
async fn with_request_id(request: Request, next: Next) -> impl IntoResponse {
    static LAST: AtomicU64 = AtomicU64::new(0);
    let id = LAST.fetch_add(1, Ordering::Relaxed) + 1;
    ([("x-request-id", id.to_string())], REQUEST_ID.scope(id, next.run(request)).await)
}

/// Logs any error, and tells the client only the request's id.
struct Failure(Box<dyn std::error::Error + Send + Sync>);

impl<E: Into<Box<dyn std::error::Error + Send + Sync>>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let request = REQUEST_ID.get();
        // After a cancel nobody waits for the answer.
        if cancel::check().is_ok() {
            tracing::error!(request, error = self.0.to_string());
        }
        (StatusCode::INTERNAL_SERVER_ERROR, format!("request {request} failed\n")).into_response()
    }
}

fn hello(ConnectInfo(peer): ConnectInfo<SocketAddr>) -> String {
    format!("hello {}, this is request {}\n", peer.ip(), REQUEST_ID.get())
}

fn add(State(store): State<Store>, text: String) -> Result<Json<i64>, Failure> {
    Ok(Json(store.add(&[text])?[0]))
}

fn show(State(store): State<Store>, Path(id): Path<i64>) -> Result<Response, Failure> {
    Ok(store.get(id)?.ok_or(StatusCode::NOT_FOUND).into_response())
}

/// A long poll. The timeout layer ends its wait, and so does a client that leaves.
fn next(State(store): State<Store>) -> Result<Json<i64>, Failure> {
    Ok(Json(store.subscribe().recv().wait()?))
}

/// Adds a note for each line of an upload of any size, and says how many.
fn import(State(store): State<Store>, mut body: BodyReader) -> Result<Response, Failure> {
    let mut count = 0;
    while !body.fill_buf()?.is_empty() {
        let (mut lines, mut size) = (Vec::new(), 0);
        while size < BATCH {
            let mut line = String::new();
            match body.by_ref().take(LONGEST_LINE).read_line(&mut line)? {
                0 => break,
                length if length as u64 == LONGEST_LINE => {
                    return Ok((StatusCode::PAYLOAD_TOO_LARGE, "a line is 1 MiB or longer\n").into_response());
                }
                length => size += length,
            }
            lines.push(line.trim_end_matches(['\r', '\n']).to_owned());
        }
        count += store.add(&lines)?.len();
    }
    Ok(Json(count).into_response())
}

/// Sends the id of each new note. A client that falls far behind is cut off.
fn events(State(store): State<Store>, Extension(stopping): Extension<Token>) -> impl IntoResponse {
    let mut added = store.subscribe();
    let body = write_body(move |out| {
        writeln!(out, ": connected\n")?;
        loop {
            match cancel::with_token(&stopping, || added.recv().wait()) {
                Err(_) if stopping.is_cancelled() => return Ok(()),
                id => writeln!(out, "data: {}\n", id?)?,
            }
        }
    });
    ([(CONTENT_TYPE, "text/event-stream")], body)
}

/// axum calls back in a tokio task, where each wait would keep a thread. In a fiber it keeps none.
fn socket(
    State(store): State<Store>,
    Extension(stopping): Extension<Token>,
    upgrade: WebSocketUpgrade,
) -> Response {
    upgrade.on_upgrade(async |socket| {
        hueless::go(move || cancel::with_token(&stopping, || converse(&store, socket))).report_error();
    })
}

/// Adds a note for each message, and answers with its id.
fn converse(store: &Store, mut socket: WebSocket) -> crate::Result<()> {
    while let Ok(Some(Ok(message))) = cancel::cancellable(socket.recv()).wait() {
        if let Message::Text(text) = message {
            let id = store.add(&[text.to_string()])?[0];
            cancel::cancellable(socket.send(id.to_string().into())).wait()??;
        }
    }
    Ok(())
}
