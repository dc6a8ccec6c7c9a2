//! Blocking clients and locks of other crates under `hueless-std`.
//!
//! All tasks share one kernel thread, and no client is answered until all have asked. So each must have parked.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

#[allow(dead_code, reason = "these clients have settings of their own")]
#[path = "ecosystem/tls.rs"]
mod tls;

use std::ffi::{CStr, CString, c_char, c_void};
use std::sync::{Arc, Barrier, mpsc};
use std::time::Duration;
use std::{env, thread};

use axum::{Router, body::Bytes, routing::post};
use hueless::cancel::{self, Reason};
use hueless::{Runtime, prelude::*};
use redis::Commands;

#[global_allocator]
static ALLOCATOR: hueless::alloc::PerWorker<mimalloc::MiMalloc> =
    hueless::alloc::PerWorker::new(mimalloc::MiMalloc);

const MS: Duration = Duration::from_millis(1);

fn run(body: impl FnOnce() + Send + 'static) {
    hueless_std::install().unwrap();
    let runtime = Runtime::builder().workers(1).max_threads(1).on_report(|_| {}).build().unwrap();
    let ((done, outcome), task) = (mpsc::channel(), runtime.go(body));
    runtime.spawn(async move { done.send(task.await).ok() });
    outcome.recv_timeout(Duration::from_secs(120)).expect("the test has hung").unwrap();
}

fn start_all<T: Send + 'static>(
    count: usize,
    client: impl Fn(usize) -> T + Send + Sync + 'static,
) -> impl Iterator<Item = T> {
    let clients = std::iter::repeat_n(Arc::new(client), count).enumerate();
    let tasks: Vec<_> = clients.map(|(number, client)| hueless::go(move || client(number))).collect();
    tasks.into_iter().map(|task| task.wait().unwrap())
}

/// `fails` makes a call that would never end, and says whether that has given an error.
fn fails_at_a_deadline(fails: impl FnOnce() -> bool) {
    let mut has_failed = false;
    let outcome = cancel::with_timeout(20 * MS, || hueless_std::cancellable(|| has_failed = fails()));
    assert_eq!((outcome.map_err(|cancel| cancel.reason()), has_failed), (Err(Reason::Deadline), true));
}

fn postgres_settings() -> String {
    env::var("HUELESS_TEST_POSTGRES").expect("HUELESS_TEST_POSTGRES holds a connection string")
}

/// Holds a lock of the server's until `count` sessions wait for it.
fn gather(key: i64, count: i64) -> impl FnOnce() {
    let mut gate = postgres::Client::connect(&postgres_settings(), postgres::NoTls).unwrap();
    gate.execute("SELECT pg_advisory_lock($1)", &[&key]).unwrap();
    move || {
        let waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted AND objid::bigint = $1";
        while gate.query_one(waiting, &[&key]).unwrap().get::<_, i64>(0) < count {
            thread::sleep(5 * MS);
        }
    }
}

#[test]
fn ureq_speaks_tls() {
    const CLIENTS: usize = 20;
    run(|| {
        let (certificate, server) = tls::server_config();
        let all_have_asked = Arc::new(Barrier::new(CLIENTS));
        let echo = move |body: Bytes| async move { (all_have_asked.wait(), body).1 };
        let app = Router::new().route("/", post(echo)).route("/never", post(std::future::pending::<()>));
        let listener = hueless::net::TcpListener::bind("127.0.0.1:0").wait().unwrap();
        let url = format!("https://{}/", listener.local_addr().unwrap());
        let server = hueless::spawn(hueless::compat::hyper::serve(listener, app).tls(Arc::new(server)));

        let roots =
            ureq::tls::RootCerts::new_with_certs(
                &[ureq::tls::Certificate::from_der(&certificate).to_owned()],
            );
        let tls =
            ureq::tls::TlsConfig::builder().root_certs(roots).unversioned_rustls_crypto_provider(tls::ring());
        let agent = ureq::Agent::config_builder().proxy(None).tls_config(tls.build()).build().new_agent();
        fails_at_a_deadline(|| agent.post(format!("{url}never")).send_empty().is_err());
        let is_echoed = move |number| {
            let sent = vec![number as u8; 300_000];
            agent.post(&url).send(&sent).unwrap().body_mut().read_to_vec().unwrap() == sent
        };
        assert!(start_all(CLIENTS, is_echoed).all(|is_echoed| is_echoed));
        server.abort();
    });
}

#[test]
#[ignore = "needs a Redis server, which .ci/ecosystem starts"]
fn redis_clients_wait_side_by_side() {
    const CLIENTS: usize = 300;
    fn connect() -> redis::Connection {
        let url = env::var("HUELESS_TEST_REDIS").expect("HUELESS_TEST_REDIS holds a URL");
        redis::Client::open(url).unwrap().get_connection().unwrap()
    }
    run(|| {
        let popped = start_all(CLIENTS, |_| connect().blpop::<_, (String, usize)>("jobs", 0.0).unwrap().1);
        let mut server = connect();
        let blocked = format!("blocked_clients:{CLIENTS}\r");
        while !redis::cmd("INFO").arg("clients").query::<String>(&mut server).unwrap().contains(&blocked) {
            thread::sleep(5 * MS);
        }
        server.rpush::<_, _, ()>("jobs", Vec::from_iter(0..CLIENTS)).unwrap();
        assert_eq!(popped.sum::<usize>(), (0..CLIENTS).sum::<usize>());
        fails_at_a_deadline(|| server.blpop::<_, ()>("nothing", 0.0).is_err());
    });
}

#[test]
#[ignore = "needs a PostgreSQL server, which .ci/ecosystem starts"]
fn postgres_clients_wait_side_by_side() {
    let connect = || postgres::Client::connect(&postgres_settings(), postgres::NoTls).unwrap();
    run(move || {
        let open = gather(1701, 10);
        let query = "SELECT $1::int * 2, pg_advisory_xact_lock(1701)";
        let doubled = start_all(10, move |number| {
            connect().query_one(query, &[&(number as i32)]).unwrap().get::<_, i32>(0)
        });
        open();
        assert_eq!(doubled.sum::<i32>(), 90);
        let mut client = connect();
        fails_at_a_deadline(|| client.batch_execute("SELECT pg_sleep(600)").is_err());
    });
}

#[link(name = "pq")]
unsafe extern "C" {
    fn PQconnectdb(settings: *const c_char) -> *mut c_void;
    fn PQexec(connection: *mut c_void, query: *const c_char) -> *mut c_void;
    fn PQgetvalue(result: *mut c_void, row: i32, column: i32) -> *const c_char;
    fn PQclear(result: *mut c_void);
    fn PQfinish(connection: *mut c_void);
}

/// Connects, and gives a function that runs one query and gives its first value.
fn libpq() -> impl FnOnce(&str) -> Option<String> {
    // By name, so that it makes a look-up too.
    let settings = CString::new(postgres_settings().replace("127.0.0.1", "localhost")).unwrap();
    // SAFETY: it takes a C string.
    let connection = unsafe { PQconnectdb(settings.as_ptr()) };
    // SAFETY: libpq's calls accept a connection or a result that has failed, and each is freed once.
    move |query| unsafe {
        let result = PQexec(connection, CString::new(query).unwrap().as_ptr());
        let value =
            PQgetvalue(result, 0, 0).as_ref().map(|text| CStr::from_ptr(text).to_string_lossy().into_owned());
        PQclear(result);
        PQfinish(connection);
        value
    }
}

#[test]
#[ignore = "needs a PostgreSQL server, which .ci/ecosystem starts"]
fn libpq_clients_wait_side_by_side() {
    run(|| {
        let open = gather(1702, 10);
        let doubled =
            start_all(10, |number| libpq()(&format!("SELECT {number} * 2, pg_advisory_xact_lock(1702)")));
        open();
        assert_eq!(doubled.map(|value| value.unwrap().parse::<i32>().unwrap()).sum::<i32>(), 90);
        let query = libpq();
        fails_at_a_deadline(|| query("SELECT 1, pg_sleep(600)").is_none());
    });
}

#[test]
fn crossbeam_and_parking_lot_work_between_tasks_and_a_thread() {
    run(|| {
        let (count, (jobs, queue)) = (Arc::new(parking_lot::Mutex::new(0)), crossbeam_channel::bounded(0));
        let shared = count.clone();
        let work = move |_| {
            let add = |job: usize| {
                let mut count = shared.lock();
                let before = *count;
                thread::sleep(MS / 10);
                *count = before + job;
            };
            queue.iter().for_each(add);
        };
        let (thread, tasks) = (
            thread::spawn({
                let work = work.clone();
                move || work(0)
            }),
            start_all(50, work),
        );
        for job in 0..500 {
            crossbeam_channel::select! {
                send(jobs, job) -> sent => sent.unwrap(),
                recv(crossbeam_channel::never::<()>()) -> _ => unreachable!(),
            }
        }
        drop(jobs);
        assert_eq!((tasks.count(), thread.join().unwrap()), (50, ()));
        assert_eq!(*count.lock(), (0..500).sum::<usize>());
    });
}
