//! Dumps and reports of parked calls.

use std::io::Read;
use std::net::TcpListener;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Condvar, Mutex, RwLock, mpsc};

use hueless::report::{Report, WaitKind};

use crate::{HANG, MS, dump, join, one_thread, parked, run, run_on, until};

#[inline(never)]
fn await_the_reply(mut stream: UnixStream) {
    assert_eq!(stream.read(&mut [0]).unwrap(), 0);
}

#[test]
fn a_dump_gives_the_kind_and_the_backtrace() {
    run(|| {
        let ((stream, peer), listener) =
            (UnixStream::pair().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
        let (address, (sender, receiver)) = (listener.local_addr().unwrap(), mpsc::channel::<()>());
        let locks = Arc::new((Mutex::new(()), RwLock::new(())));
        let (held, [first, second, third]) =
            ((locks.0.lock(), locks.1.write()), [0; 3].map(|_| locks.clone()));
        let tasks = [
            hueless::go(move || await_the_reply(stream)),
            hueless::go(move || drop(listener.accept())),
            hueless::go(move || _ = receiver.recv()),
            hueless::go(move || drop(first.0.lock())),
            hueless::go(move || drop(second.1.read())),
            hueless::go(move || drop(third.1.write())),
        ];
        use WaitKind::{Accept, Futex, Read, ReadLock, WriteLock};
        // The end of another test's runtime wakes the waits for descriptors, so all is asked of one dump.
        let mut dump = dump();
        until(|| {
            dump = crate::dump();
            let has_kind = |kind| dump.groups.iter().any(|group| group.waits_for == Some(kind));
            [Read, Accept, Futex, WaitKind::Mutex, ReadLock, WriteLock].into_iter().all(has_kind)
        });
        let reader = dump.groups.iter().find(|group| group.waits_for == Some(Read)).unwrap();
        assert!(
            reader.backtrace[0].function.ends_with("await_the_reply") && reader.waits_at.is_none(),
            "{dump}"
        );
        drop((peer, sender, held, std::net::TcpStream::connect(address)));
        tasks.into_iter().for_each(join);
    });
}

#[test]
fn a_long_wait_for_a_std_lock_is_reported_and_an_idle_one_is_not() {
    let (report, reports) = mpsc::channel();
    let builder = one_thread().long_wait_threshold(50 * MS).on_report(move |it| {
        if let Report::LongWait { tasks, .. } = it {
            report.send(tasks.waits_for).unwrap();
        }
    });
    run_on(builder, move || {
        let shared = Arc::new((Mutex::new(()), Mutex::new(()), Condvar::new()));
        let ([first, second], (sender, receiver)) = ([0; 2].map(|_| shared.clone()), mpsc::channel::<()>());
        // Its word then has the value that a contended mutex has.
        (0..2).for_each(|_| shared.2.notify_one());
        let idle = [
            parked(move || drop(first.2.wait(first.1.lock().unwrap()))),
            parked(move || _ = receiver.recv()),
        ];
        let held = shared.0.lock();
        let stuck = parked(move || drop(second.0.lock()));
        assert_eq!(reports.recv_timeout(HANG), Ok(Some(WaitKind::Mutex)));
        assert!(reports.recv_timeout(100 * MS).is_err());
        drop((held, sender, shared.2.notify_one()));
        idle.into_iter().chain([stuck]).for_each(join);
    });
}

#[test]
fn a_read_that_outlasts_its_deadline_is_reported() {
    let (stream, peer) = UnixStream::pair().unwrap();
    let builder = one_thread().grace_period(20 * MS).on_report(move |it| {
        if let Report::IgnoredCancel { .. } = it {
            peer.shutdown(std::net::Shutdown::Write).unwrap();
        }
    });
    run_on(builder, || hueless::cancel::with_timeout(MS, || await_the_reply(stream)));
}
