//! The descriptor, the timeout and the step. `ecosystem-tests` has them under a real foreign loop.

use std::io::Write;
use std::time::Duration;

use hueless::event_loop::EventLoop;
use hueless::net::UnixStream;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::fixtures::{Log, with_loop};
use crate::support::FOR_EVER;

fn is_readable(event_loop: &EventLoop) -> bool {
    poll(&mut [PollFd::new(event_loop, PollFlags::IN)], Some(&Timespec::default())).unwrap() == 1
}

fn settle(event_loop: &EventLoop) {
    while is_readable(event_loop) {
        event_loop.step();
    }
}

#[test]
fn every_kind_of_new_work_makes_the_descriptor_readable() {
    with_loop(|event_loop| {
        let (near, mut far) = UnixStream::pair().unwrap();
        event_loop.spawn(async move { futures::io::copy(&near, &mut futures::io::sink()).await });
        let (wake, woken) = hueless::channel::unbounded();
        event_loop.spawn(async move { while woken.recv().await.is_ok() {} });
        let timer = event_loop.set_timeout(FOR_EVER, || ());
        let (remote, mut alive) = (event_loop.remote(), Some(event_loop.keep_alive()));

        let works: [&mut dyn FnMut(); 9] = [
            &mut || far.write_all(b"x").unwrap(),
            &mut || wake.try_send(()).unwrap(),
            &mut || std::thread::scope(|s| s.spawn(|| remote.post(|| ())).join()).unwrap().unwrap(),
            &mut || _ = event_loop.spawn(async {}),
            &mut || event_loop.next_tick(|| ()),
            &mut || _ = event_loop.set_timeout(FOR_EVER / 2, || ()),
            &mut || _ = event_loop.enter(|| event_loop.set_immediate(|| ())),
            &mut || _ = timer.refresh(),
            &mut || alive = None,
        ];
        for (index, work) in works.into_iter().enumerate() {
            settle(&event_loop);
            work();
            assert!(is_readable(&event_loop), "work {index}");
        }
    });
}

#[test]
fn the_descriptor_stays_readable_while_steps_leave_work() {
    with_loop(|event_loop| {
        let log = Log::default();
        let done = log.says("done");
        event_loop.spawn(async move {
            for _ in 0..20 {
                hueless::yield_now().await;
            }
            done();
        });
        settle(&event_loop);
        assert_eq!(log.take(), "done");
    });
}

#[test]
fn the_timeout_is_that_of_the_first_timer_of_either_kind() {
    with_loop(|event_loop| {
        let is_about =
            |span: Duration| event_loop.timeout().is_some_and(|left| left <= span && left > span / 2);
        assert!(!event_loop.step());
        assert_eq!(event_loop.timeout(), None);

        event_loop.set_timeout(FOR_EVER, || ());
        event_loop.step();
        assert!(is_about(FOR_EVER));

        event_loop.spawn(hueless::time::sleep(FOR_EVER / 4));
        assert_eq!(event_loop.timeout(), Some(Duration::ZERO));
        event_loop.step();
        assert!(is_about(FOR_EVER / 4));
    });
}
