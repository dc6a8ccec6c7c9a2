//! A fiber is a thread of its own: std's locks and thread-locals hold across its waits.

use std::cell::RefCell;
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::rc::Rc;
use std::sync::{Arc, Mutex, RwLock, mpsc};

use hueless::time::sleep;
use hueless::{blocking, cancel, go, go_now, prelude::*, without_switching, yield_now};

use crate::harness::Harness;
use crate::random::Random;

const TURNS: usize = 8;

thread_local!(static OWNER: RefCell<Option<Rc<usize>>> = const { RefCell::new(None) });

fn wait_somehow(random: &Random) {
    // A shutdown's cancel only makes the sleeps shorter.
    match random.below(6) {
        0 => yield_now().wait(),
        1 => _ = sleep(random.delay() / 8).wait(),
        2 => blocking(|| std::thread::sleep(random.delay() / 8)),
        3 => without_switching(|| _ = sleep(random.delay() / 8).wait()),
        4 => assert!(go_now(|| OWNER.with_borrow(Option::is_none)).wait().expect("a child ends")),
        _ => assert!(go(|| !std::thread::panicking()).wait().expect("a child ends")),
    }
}

/// Runs `body` in several fibers, each of which keeps a thread-local borrowed throughout.
fn in_fibers(harness: &Harness, body: impl Fn(&Random) + Send + Sync + 'static) -> usize {
    let body = Arc::new(body);
    let start = |number: usize| {
        let (body, random) = (body.clone(), harness.random.fork());
        go(move || {
            let (id, own) = (std::thread::current().id(), Rc::new(number));
            OWNER.with_borrow_mut(|owner| {
                assert_eq!(owner.replace(own.clone()), None, "a fiber sees another's thread-local");
                (0..TURNS).for_each(|_| cancel::shield(|| body(&random)));
                assert!(owner.take().is_some_and(|owner| Rc::ptr_eq(&owner, &own)));
            });
            assert_eq!((std::thread::current().id(), Rc::strong_count(&own)), (id, 1));
        })
    };
    let fibers: Vec<_> = (0..harness.random.pick(&[2, 8, 40])).map(start).collect();
    fibers.into_iter().map(|fiber| fiber.wait().expect("a fiber ends")).count() * TURNS
}

/// Those who want a lock block their threads, so this needs threads to spare.
pub fn std_locks(harness: &Harness) {
    let locks = Arc::new((Mutex::new(0), RwLock::new(0)));
    let (shared, (sender, receiver)) = (locks.clone(), mpsc::channel());
    let receiver = go(move || receiver.iter().inspect(|()| yield_now().wait()).count());
    let turns = in_fibers(harness, move |random| {
        if random.one_in(2) {
            let mut count = shared.0.lock().expect("nobody panics");
            let before = *count;
            wait_somehow(random);
            *count = before + 1;
        } else {
            let seen = shared.1.read().expect("nobody panics");
            let before = *seen;
            wait_somehow(random);
            assert_eq!(*seen, before, "a writer got in beside a reader");
            drop(seen);
            *shared.1.write().expect("nobody panics") += 1;
        }
        sender.send(()).expect("the receiver outlasts the senders");
    });
    let counted = *locks.0.lock().expect("nobody panics") + *locks.1.read().expect("nobody panics");
    assert_eq!((counted, receiver.wait().expect("it ends")), (turns, turns), "turns are lost");
}

/// All take turns on one connection to an echo, which blocks its thread unless `hueless-std` parks it.
pub fn std_sockets(harness: &Harness) {
    let (stream, peer) = UnixStream::pair().expect("there are descriptors");
    let echo = go(move || io::copy(&mut &peer, &mut &peer).expect("the stream ends cleanly"));
    let stream = Mutex::new(stream);
    let turns = in_fibers(harness, move |random| {
        let (sent, mut received) = ([random.below(256) as u8; 100], [0; 100]);
        let mut stream = stream.lock().expect("nobody panics");
        stream.write_all(&sent).expect("the echo reads");
        wait_somehow(random);
        stream.read_exact(&mut received).expect("the echo answers");
        assert_eq!(sent, received, "a fiber has got another's answer");
    });
    assert_eq!(echo.wait().expect("it ends"), 100 * turns as u64, "bytes are lost");
}

/// Waits in destructors, while their fiber unwinds.
pub fn unwinding(harness: &Harness) {
    struct Waits<'a>(&'a Random);
    impl Drop for Waits<'_> {
        fn drop(&mut self) {
            wait_somehow(self.0);
            assert!(std::thread::panicking());
        }
    }
    in_fibers(harness, |random| {
        let unwind = || {
            let _waits = Waits(random);
            std::panic::resume_unwind(Box::new(()))
        };
        if cfg!(panic = "unwind") {
            assert!(std::panic::catch_unwind(unwind).is_err() && !std::thread::panicking());
        }
    });
}
