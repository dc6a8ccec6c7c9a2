//! axum under `serve`: what handlers may do, and what reports say of them.

use std::convert::Infallible;
use std::io::Write;
use std::net::SocketAddr;
use std::sync::{Arc, Barrier};

use axum::extract::{ConnectInfo, MatchedPath, Path, Request};
use axum::routing::{get, post};
use axum::{Extension, Router, middleware};
use futures::{AsyncReadExt, AsyncWriteExt};
use hueless::compat::hyper::{Io, serve, serve_with};
use hueless::report::Report;
use hueless::{net::TcpStream, prelude::*};
use hyper::{Response, StatusCode, Version};
use tower::Layer;

use crate::http::{Checkpoint, Client, Server, VERSIONS, listen, runtime, text};
use crate::support::{FOR_EVER, Reports, eventually, run_with};

fn label() -> String {
    let label = hueless::set_label(None);
    hueless::set_label(label.clone());
    label.as_deref().unwrap_or("none").to_owned()
}

#[test]
fn axum_answers_over_both_versions_with_no_tokio() {
    run_with(runtime(), || {
        let echo = async |Path(name): Path<String>, version: Version, body: String| {
            assert!(tokio::runtime::Handle::try_current().is_err());
            format!("{name} {version:?} {body}")
        };
        let server = Server::start(Router::new().route("/echo/{name}", post(echo)));
        let body: String = (0..200_000).map(|number| format!("{number} ")).collect();
        for version in VERSIONS {
            let mut client = server.client(version);
            for name in ["first", "second"] {
                let request =
                    Request::post(format!("http://127.0.0.1/echo/{name}")).body(body.clone()).unwrap();
                let reply = text(client.send(request).wait().unwrap().unwrap()).wait().unwrap();
                assert!(reply == format!("{name} {version:?} {body}"));
            }
        }
    });
}

#[test]
fn many_sync_handlers_wait_at_once_on_one_worker() {
    run_with(runtime(), || {
        let checkpoint = Checkpoint::new();
        let server = Server::start(checkpoint.app());
        let mut clients = Vec::from_iter((0..50).map(|index| server.client(VERSIONS[index % 2])));
        let replies = Vec::from_iter(clients.iter_mut().map(|client| client.begin("/wait")));
        replies.iter().for_each(|_| checkpoint.await_arrival());
        replies.iter().for_each(|_| checkpoint.let_one_pass());
        replies.into_iter().for_each(|reply| assert_eq!(reply.wait().unwrap().unwrap(), "passed"));
    });
}

#[test]
fn a_wait_in_a_services_call_holds_up_only_its_own_stream() {
    run_with(runtime(), || {
        let (checkpoint, (listener, address)) = (Checkpoint::new(), listen());
        let in_service = checkpoint.clone();
        let service = tower::service_fn(move |request: hyper::Request<_>| {
            let waited = request.uri().path() == "/wait" && in_service.pass();
            std::future::ready(Ok::<_, Infallible>(Response::new(waited.to_string())))
        });
        hueless::spawn(serve(listener, service));
        let mut client = Client::over(TcpStream::connect(address).wait().unwrap(), Version::HTTP_2);
        let held = client.begin("/wait");
        checkpoint.await_arrival();
        assert_eq!(client.get("/"), "false");
        checkpoint.let_one_pass();
        assert_eq!(held.wait().unwrap().unwrap(), "true");
    });
}

/// `/users/{id}/block` blocks its thread until the barrier is met. `/thread` and it give their thread's id.
fn app_that_blocks(barrier: Arc<Barrier>) -> Router {
    let thread = || format!("{:?}", std::thread::current().id());
    let block = move || async move {
        barrier.wait();
        thread()
    };
    Router::new()
        .route("/thread", get(move || async move { thread() }))
        .route("/users/{id}/block", get(block))
}

fn is_stall_of_the_route(report: &Report) -> bool {
    matches!(report, Report::Stall { task, .. } if task.label.as_deref() == Some("GET /users/*/block"))
}

#[test]
fn a_handler_that_blocks_is_reported_by_route_while_others_answer() {
    for version in VERSIONS {
        let reports = Reports::default();
        run_with(reports.attach(runtime()), move || {
            let barrier = Arc::new(Barrier::new(2));
            let server = Server::start(app_that_blocks(barrier.clone()));
            let mut client = server.client(version);
            let blocked = client.begin("/users/17/block?secret=1");
            let Report::Stall { task, .. } = reports.wait_for(is_stall_of_the_route) else { unreachable!() };
            assert!(task.site.file().ends_with("ecosystem/http.rs"));
            let other_thread = server.client(version).get("/thread");
            barrier.wait();
            assert_ne!(blocked.wait().unwrap().unwrap(), other_thread);
        });
    }
}

#[test]
fn a_handler_that_waits_goes_on_while_another_blocks_its_thread() {
    for version in VERSIONS {
        let reports = Reports::default();
        run_with(reports.attach(runtime()), move || {
            let (barrier, checkpoint) = (Arc::new(Barrier::new(2)), Checkpoint::new());
            let server = Server::start(app_that_blocks(barrier.clone()).merge(checkpoint.app()));
            let (mut first, mut second) = (server.client(version), server.client(version));
            let waits = first.begin("/wait");
            checkpoint.await_arrival();
            let blocks = second.begin("/users/1/block");
            reports.wait_for(is_stall_of_the_route);
            checkpoint.let_one_pass();
            assert_eq!(waits.wait().unwrap().unwrap(), "passed");
            barrier.wait();
            blocks.wait().unwrap().unwrap();
        });
    }
}

#[test]
fn a_dump_groups_waiting_requests_by_route() {
    for version in VERSIONS {
        run_with(runtime(), move || {
            let hang = async || hueless::time::sleep(FOR_EVER).await.is_ok().to_string();
            let server = Server::start(Router::new().route("/orders/{id}", get(hang)));
            let mut clients = [server.client(version), server.client(version)];
            let _requests = [clients[0].begin("/orders/1"), clients[1].begin("/orders/2")];
            eventually(|| {
                hueless::Handle::current().dump().to_string().contains(r#"2 tasks labelled "GET /orders/*""#)
            });
        });
    }
}

#[test]
fn a_panic_is_reported_by_route_and_the_server_goes_on() {
    for version in VERSIONS {
        let reports = Reports::default();
        run_with(reports.attach(runtime()), move || {
            let fail = async || -> () { panic!("in a handler") };
            let server = Server::start(Router::new().route("/", get("hello")).route("/fail", get(fail)));
            assert!(server.client(version).begin("/fail").wait().unwrap().is_err());
            reports.wait_for(|report| {
                matches!(report, Report::UnobservedPanic { task, .. } if task.label.as_deref() == Some("GET /fail"))
            });
            assert_eq!(server.client(version).get("/"), "hello");
        });
    }
}

#[test]
fn the_label_follows_each_request_and_can_be_chosen() {
    run_with(runtime(), || {
        let app = Router::new().route("/{*rest}", get(async || label()));
        let guessing = Server::start(app.clone());
        let mut client = guessing.client(Version::HTTP_11);
        assert_eq!(["/a/1", "/a/2", "/b"].map(|path| client.get(path)), ["GET /a/*", "GET /a/*", "GET /b"]);

        let told = Server::start_with(app.clone(), |server| {
            server.label(|request| Some(request.uri().query()?.into()))
        });
        let mut client = told.client(Version::HTTP_11);
        assert_eq!(["/a?mine", "/a"].map(|path| client.get(path)), ["mine", "none"]);

        let exact = Server::start(app.route_layer(middleware::map_request(
            async |route: MatchedPath, request: Request| {
                hueless::set_label(Some(route.as_str().into()));
                request
            },
        )));
        assert_eq!(exact.client(Version::HTTP_11).get("/a"), "/{*rest}");
    });
}

#[test]
fn a_service_can_be_told_its_peer() {
    run_with(runtime(), || {
        let (listener, address) = listen();
        let app =
            Router::new().route("/", get(async |Extension(peer): Extension<SocketAddr>| peer.to_string()));
        hueless::spawn(serve_with(listener, move |_, peer| Extension(peer).layer(app.clone())));
        let stream = TcpStream::connect(address).wait().unwrap();
        let own = stream.local_addr().unwrap().to_string();
        assert_eq!(Client::over(stream, Version::HTTP_11).get("/"), own);
    });
}

#[test]
fn connect_info_works_as_under_axum() {
    run_with(runtime(), || {
        let (listener, address) = listen();
        let app = Router::new()
            .route("/", get(async |ConnectInfo(peer): ConnectInfo<SocketAddr>| peer.to_string()));
        hueless::spawn(serve(listener, app.into_make_service_with_connect_info::<SocketAddr>()));
        let stream = TcpStream::connect(address).wait().unwrap();
        let own = stream.local_addr().unwrap().to_string();
        assert_eq!(Client::over(stream, Version::HTTP_2).get("/"), own);
    });
}

#[test]
fn a_closure_that_names_no_types_is_a_service() {
    run_with(runtime(), || {
        let (listener, address) = listen();
        let service = tower::service_fn(|_| async { Ok::<_, Infallible>(Response::new("hello".to_owned())) });
        hueless::spawn(serve(listener, service));
        assert_eq!(
            Client::over(TcpStream::connect(address).wait().unwrap(), Version::HTTP_11).get("/"),
            "hello"
        );
    });
}

#[test]
fn a_connection_can_be_upgraded() {
    run_with(runtime(), || {
        let echo = async |request: Request| {
            hueless::spawn(async {
                let (reader, mut writer) = Io::new(hyper::upgrade::on(request).await.unwrap()).split();
                futures::io::copy(reader, &mut writer).await.unwrap();
            });
            StatusCode::SWITCHING_PROTOCOLS
        };
        let server = Server::start(Router::new().route("/", get(echo)));
        let request = Request::get("/").header("upgrade", "echo").body(String::new()).unwrap();
        let mut client = server.client(Version::HTTP_11);
        let response = client.send(request).wait().unwrap().unwrap();
        let mut stream = Io::new(hyper::upgrade::on(response).wait().unwrap());
        stream.write_all(b"ping").wait().unwrap();
        stream.close().wait().unwrap();
        let mut echoed = String::new();
        stream.read_to_string(&mut echoed).wait().unwrap();
        assert_eq!(echoed, "ping");
    });
}

#[test]
fn a_malformed_request_ends_only_its_connection() {
    run_with(runtime(), || {
        let server = Server::start(Checkpoint::new().app());
        let mut stream = server.connect();
        Write::write_all(&mut stream, b"not http\r\n\r\n").unwrap();
        assert!(std::io::read_to_string(stream).unwrap().starts_with("HTTP/1.1 400"));
        assert_eq!(server.client(Version::HTTP_11).get("/"), "hello");
    });
}
