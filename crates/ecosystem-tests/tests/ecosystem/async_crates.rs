//! tokio-based clients, from tasks and from fibers.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;

use futures_rustls::TlsAcceptor;
use hueless::compat::hyper::{Executor, Io, Timer};
use hueless::{prelude::*, time};
use hyper::server::conn::{http1, http2};
use hyper::{Request, Response, Version, service::service_fn};
use tokio_postgres::{NoTls, error::SqlState};

use crate::http::{Checkpoint, Server, listen};
use crate::support::{MS, run};
use crate::tls;

/// Answers with the request's path. It is built from the adapters alone.
fn serve_tls(config: Arc<rustls::ServerConfig>, version: Version) -> SocketAddr {
    let (listener, address) = listen();
    let service = service_fn(async |request: Request<_>| {
        Ok::<_, Infallible>(Response::new(request.uri().path().to_owned()))
    });
    hueless::go(move || {
        while let Ok((stream, _)) = listener.accept().wait() {
            let handshake = TlsAcceptor::from(config.clone()).accept(stream);
            hueless::spawn(async move {
                let stream = Io::new(handshake.await.ok()?);
                if version == Version::HTTP_2 {
                    http2::Builder::new(Executor::new())
                        .timer(Timer::new())
                        .serve_connection(stream, service)
                        .await
                        .ok()
                } else {
                    http1::Builder::new().timer(Timer::new()).serve_connection(stream, service).await.ok()
                }
            });
        }
    });
    address
}

fn client(config: rustls::ClientConfig) -> reqwest::Client {
    reqwest::Client::builder().no_proxy().tls_backend_preconfigured(config).build().unwrap()
}

#[test]
fn reqwest_with_tls_works_from_tasks_and_fibers() {
    for (version, protocol) in [(Version::HTTP_11, "http/1.1"), (Version::HTTP_2, "h2")] {
        run(2, move || {
            let (client_config, server_config) = tls::configs(protocol);
            let (client, address) = (client(client_config), serve_tls(server_config, version));
            let fetch = |number: u32| {
                let request = client.get(format!("https://{address}/{number}"));
                if number.is_multiple_of(2) {
                    hueless::spawn(async {
                        let response = request.send().await.unwrap();
                        (response.version(), response.text().await.unwrap())
                    })
                } else {
                    hueless::go(|| {
                        let response = request.send().wait().unwrap();
                        (response.version(), response.text().wait().unwrap())
                    })
                }
            };
            for (number, reply) in Vec::from_iter((0..32).map(fetch)).into_iter().enumerate() {
                assert_eq!(reply.wait().unwrap(), (version, format!("/{number}")));
            }
        });
    }
}

#[test]
fn our_timeout_and_reqwests_own_both_end_a_request() {
    let test = || {
        let server = Server::start(Checkpoint::new().app());
        let client = client(tls::configs("http/1.1").0);
        let get = |path| client.get(format!("http://{}{path}", server.address));
        assert!(time::timeout(10 * MS, get("/wait").send()).wait().is_err());
        assert!(get("/wait").timeout(10 * MS).send().wait().unwrap_err().is_timeout());
        assert_eq!(get("/").send().wait().unwrap().text().wait().unwrap(), "hello");
        server.task.cancel();
    };
    run(1, move || hueless::go(test).wait().unwrap());
}

fn connect_to_postgres() -> tokio_postgres::Client {
    let settings =
        std::env::var("HUELESS_TEST_POSTGRES").expect("HUELESS_TEST_POSTGRES holds a connection string");
    let (client, connection) = tokio_postgres::connect(&settings, NoTls).wait().unwrap();
    hueless::spawn(connection);
    client
}

#[test]
#[ignore = "needs a PostgreSQL server, which .ci/ecosystem starts"]
fn postgres_pipelines_queries_from_tasks_and_fibers() {
    run(2, || {
        let client = Arc::new(hueless::go(connect_to_postgres).wait().unwrap());
        let square = |number: i32| {
            let client = client.clone();
            let query = async move {
                client.query_one("SELECT $1::int * $1", &[&number]).await.unwrap().get::<_, i32>(0)
            };
            if number % 2 == 0 { hueless::spawn(query) } else { hueless::go(|| query.wait()) }
        };
        let squares = Vec::from_iter((0..100).map(square)).into_iter().map(|task| task.wait().unwrap());
        assert!(squares.eq((0..100).map(|number| number * number)));
    });
}

#[test]
#[ignore = "needs a PostgreSQL server, which .ci/ecosystem starts"]
fn postgres_transactions_contend_in_fibers_on_one_worker() {
    let increment = || {
        let mut client = connect_to_postgres();
        for _ in 0..10 {
            let transaction = client.transaction().wait().unwrap();
            let count: i32 =
                transaction.query_one("SELECT count FROM tally FOR UPDATE", &[]).wait().unwrap().get(0);
            transaction.execute("UPDATE tally SET count = $1", &[&(count + 1)]).wait().unwrap();
            transaction.commit().wait().unwrap();
        }
    };
    let test = move || {
        let client = connect_to_postgres();
        client.batch_execute("CREATE TABLE tally AS SELECT 0 AS count").wait().unwrap();
        [(); 8].map(|()| hueless::go(increment)).into_iter().for_each(|fiber| fiber.wait().unwrap());
        assert_eq!(client.query_one("SELECT count FROM tally", &[]).wait().unwrap().get::<_, i32>(0), 80);
        client.batch_execute("DROP TABLE tally").wait().unwrap();
        let missing = client.batch_execute("TABLE tally").wait().unwrap_err();
        assert_eq!(missing.code(), Some(&SqlState::UNDEFINED_TABLE));
    };
    run(1, move || hueless::go(test).wait().unwrap());
}
