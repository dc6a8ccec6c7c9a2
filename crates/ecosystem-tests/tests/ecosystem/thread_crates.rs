//! Crates that take a call to have its thread to itself, on fibers that wait and move.

use std::sync::Arc;

use axum::Router;
use axum::extract::Path;
use axum::routing::get;
use hueless::time::sleep;
use hueless::{go, prelude::*, yield_now};
use rayon::prelude::*;
use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;

use crate::http::{Server, VERSIONS, runtime};
use crate::support::tasks::{change_thread, join_all};
use crate::support::{MS, run_with, switching};

/// Runs `body` in several fibers that share a worker, each with its number.
fn side_by_side<T: Send + 'static>(body: impl Fn(i32) -> T + Clone + Send + 'static) -> Vec<T> {
    run_with(switching(1).on_report(|_| ()), move || {
        join_all(std::iter::repeat_n(body, 6).zip(0..).map(|(body, number)| go(move || body(number))))
    })
}

#[test]
fn parking_lots_locks_are_held_across_waits() {
    let locks =
        Arc::new((parking_lot::Mutex::new(0), parking_lot::ReentrantMutex::new(std::cell::Cell::new(0))));
    let shared = locks.clone();
    side_by_side(move |_| {
        let outer = shared.1.lock();
        let before = outer.get();
        change_thread();
        shared.1.lock().set(before + 1);
        drop(outer);
        let mut count = shared.0.lock();
        let before = *count;
        change_thread();
        *count = before + 1;
    });
    assert_eq!((*locks.0.lock(), locks.1.lock().get()), (6, 6));
}

#[test]
fn a_parking_lot_condvar_wakes_a_fiber_that_has_moved() {
    let turn = Arc::new((parking_lot::Mutex::new(5), parking_lot::Condvar::new()));
    let left = side_by_side(move |number| {
        change_thread();
        let mut next = turn.0.lock();
        turn.1.wait_while(&mut next, |next| *next != number);
        change_thread();
        *next -= 1;
        turn.1.notify_all();
        *next
    });
    assert_eq!(left, [-1, 0, 1, 2, 3, 4]);
}

#[test]
fn rayon_works_for_fibers_and_its_jobs_may_wait() {
    let sums = side_by_side(|number| {
        change_thread();
        let sum: i32 = (0..1000).into_par_iter().map(|item| item * number).sum();
        let (mut waited, runtime) = (0, hueless::Handle::current());
        // This one runs its body on the fiber, which waits with rayon's frames on its stack.
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| waited = runtime.go(|| 7).wait().unwrap());
            change_thread();
        });
        sum + waited
    });
    assert_eq!(sums, Vec::from_iter((0..6).map(|number| 499_500 * number + 7)));
}

#[test]
fn a_function_of_sqlite_may_wait_in_the_middle_of_a_query() {
    let totals = side_by_side(|number| {
        // SQLite then holds a recursive pthread mutex throughout each step.
        let flags = rusqlite::OpenFlags::SQLITE_OPEN_READ_WRITE | rusqlite::OpenFlags::SQLITE_OPEN_FULL_MUTEX;
        let database = Connection::open_in_memory_with_flags(flags).unwrap();
        let look_up = move |call: &rusqlite::functions::Context<'_>| {
            change_thread();
            Ok(call.get::<i32>(0)? * number)
        };
        database.create_scalar_function("look_up", 1, FunctionFlags::SQLITE_UTF8, look_up).unwrap();
        database.execute_batch("CREATE TABLE items (id); INSERT INTO items VALUES (1), (2), (3)").unwrap();
        database.query_row("SELECT sum(look_up(id)) FROM items", [], |row| row.get::<_, i32>(0)).unwrap()
    });
    assert_eq!(totals, [0, 6, 12, 18, 24, 30]);
}

#[test]
#[ignore = "needs a PostgreSQL server, which .ci/ecosystem starts"]
fn sync_postgres_keeps_a_transaction_across_waits() {
    let settings =
        std::env::var("HUELESS_TEST_POSTGRES").expect("HUELESS_TEST_POSTGRES holds a connection string");
    let doubled = side_by_side(move |number| {
        let mut client = postgres::Client::connect(&settings, postgres::NoTls).unwrap();
        let mut transaction = client.transaction().unwrap();
        // Each holds this lock of the server's across a wait, while the others block their threads for it.
        transaction.execute("SELECT pg_advisory_xact_lock(1401)", &[]).unwrap();
        change_thread();
        let row = transaction.query_one("SELECT $1::int * 2", &[&number]).unwrap();
        sleep(MS).wait().unwrap();
        transaction.commit().unwrap();
        row.get::<_, i32>(0)
    });
    assert_eq!(doubled, [0, 2, 4, 6, 8, 10]);
}

#[test]
fn stacker_finds_a_fibers_stack_and_may_wait_on_one_of_its_own() {
    fn descend(depth: u32) -> u32 {
        stacker::maybe_grow(128 << 10, 2 << 20, || {
            let frame = std::hint::black_box([1u8; 1024]);
            if depth == 0 { (change_thread(), 0).1 } else { descend(depth - 1) + u32::from(frame[0]) }
        })
    }
    let depths = side_by_side(|_| {
        change_thread();
        assert!((1 << 20..3 << 20).contains(&stacker::remaining_stack().unwrap()));
        descend(10_000)
    });
    assert_eq!(depths, [10_000; 6]);
}

#[test]
fn each_request_keeps_its_own_tokio_task_local_across_a_wait() {
    tokio::task_local!(static USER: u32);
    run_with(runtime(), || {
        let look_up = || {
            yield_now().wait();
            sleep(MS).wait().unwrap();
            USER.get().to_string()
        };
        let handler = async move |Path(user): Path<u32>| {
            assert!(USER.try_with(|_| ()).is_err(), "a value has stayed from an earlier request");
            USER.scope(user, async { look_up() }).await
        };
        let server = Server::start(Router::new().route("/{user}", get(handler)));
        let mut clients = Vec::from_iter((0..40).map(|index| server.client(VERSIONS[index % 2])));
        for round in 0..10 {
            let users = (round * 100..).map(|user: u32| user.to_string());
            let begin = |(client, user): (&mut crate::http::Client, String)| {
                (client.begin(&format!("/{user}")), user)
            };
            for (reply, user) in Vec::from_iter(clients.iter_mut().zip(users).map(begin)) {
                assert_eq!(reply.wait().unwrap().unwrap(), user);
            }
        }
    });
}
