//! Our event loop inside calloop's, and hyper on our event loop.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::io::{Read, Write};
use std::rc::Rc;

use calloop::generic::Generic;
use calloop::timer::{TimeoutAction, Timer};
use calloop::{Interest, Mode, PostAction};
use hueless::compat::hyper::{self as adapters, Io};
use hueless::event_loop::{Closed, EventLoop, SynchronizationContext, on_pool};
use hueless::net::UnixStream;
use hueless::prelude::*;
use hueless::time::sleep;
use hyper::server::conn::http1;
use hyper::service::service_fn;

use crate::http::{listen, runtime};
use crate::support::{MS, run_with};

/// Runs `foreign`, with `ours` inside it, until `done`. Returns how often it has woken.
fn host(foreign: &mut calloop::EventLoop<'static, ()>, ours: &Rc<EventLoop>, done: impl Fn() -> bool) -> u32 {
    let descriptor = Generic::new(ours.clone(), Interest::READ, Mode::Level);
    foreign.handle().insert_source(descriptor, |_, _, ()| Ok(PostAction::Continue)).unwrap();
    let mut wake_ups = 0;
    while !done() {
        foreign.dispatch(ours.timeout(), &mut ()).unwrap();
        ours.step();
        wake_ups += 1;
    }
    wake_ups
}

#[test]
fn calloop_drives_our_timers_sockets_and_hops_beside_its_own_sources() {
    run_with(runtime(), || {
        let (near, mut far) = UnixStream::pair().unwrap();
        let (mut foreign, ours) =
            (calloop::EventLoop::try_new().unwrap(), Rc::new(EventLoop::new().unwrap()));
        let log = Rc::new(RefCell::new(Vec::new()));

        let (click, clicked) = hueless::channel::bounded(1);
        let on_timer = move |_, (): &mut (), (): &mut ()| {
            click.try_send(()).unwrap();
            TimeoutAction::Drop
        };
        foreign.handle().insert_source(Timer::from_duration(20 * MS), on_timer).unwrap();

        let note = log.clone();
        let task = ours.spawn(async move {
            clicked.recv().await.unwrap();
            note.borrow_mut().push("calloop's timer");
            sleep(100 * MS).await.unwrap();
            note.borrow_mut().push("our timer");
            on_pool(async { sleep(20 * MS).wait() }).await.unwrap().unwrap();
            note.borrow_mut().push("the pool");
            hueless::go(move || sleep(20 * MS).wait().map(|()| far.write_all(b"x")));
            futures::AsyncReadExt::read_exact(&mut &near, &mut [0]).await.unwrap();
            note.borrow_mut().push("a socket");
        });

        let wake_ups = host(&mut foreign, &ours, || task.is_finished());
        assert_eq!(*log.borrow(), ["calloop's timer", "our timer", "the pool", "a socket"]);
        assert!(wake_ups < 30, "calloop should sleep between events, and woke {wake_ups} times");
    });
}

#[test]
fn a_calloop_channel_is_a_synchronization_context() {
    struct Calloop(calloop::channel::Sender<Box<dyn FnOnce() + Send>>);

    impl SynchronizationContext for Calloop {
        fn post(&self, work: Box<dyn FnOnce() + Send>) -> Result<(), Closed> {
            self.0.send(work).map_err(|_| Closed::default())
        }
    }

    run_with(runtime(), || {
        let (mut foreign, (sender, queue)) =
            (calloop::EventLoop::try_new().unwrap(), calloop::channel::channel());
        let run = |event: calloop::channel::Event<Box<dyn FnOnce() + Send>>, (): &mut (), open: &mut bool| {
            match event {
                calloop::channel::Event::Msg(work) => work(),
                calloop::channel::Event::Closed => *open = false,
            }
        };
        foreign.handle().insert_source(queue, run).unwrap();

        let fiber = hueless::go(|| Calloop(sender).call(|| std::thread::current().id()).wait());
        let mut open = true;
        while open {
            foreign.dispatch(None, &mut open).unwrap();
        }
        assert_eq!(fiber.wait().unwrap(), Ok(std::thread::current().id()));
    });
}

#[test]
fn hyper_serves_from_local_tasks_with_state_that_is_not_send() {
    run_with(runtime(), || {
        let ((listener, address), event_loop) = (listen(), EventLoop::new().unwrap());
        let (handle, visits) = (event_loop.handle(), Rc::new(Cell::new(0)));
        event_loop.spawn_unreferenced(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let visits = visits.clone();
                let count = service_fn(move |_| {
                    let visits = visits.clone();
                    async move {
                        sleep(MS).await.unwrap();
                        Ok::<_, Infallible>(hyper::Response::new(
                            visits.replace(visits.get() + 1).to_string(),
                        ))
                    }
                });
                let mut server = http1::Builder::new();
                handle.spawn(server.timer(adapters::Timer::new()).serve_connection(Io::new(stream), count));
            }
        });

        let get = move || {
            let (mut stream, mut response) = (std::net::TcpStream::connect(address).unwrap(), String::new());
            stream.write_all(b"GET / HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\r\n").unwrap();
            stream.read_to_string(&mut response).unwrap();
            response.split_once("\r\n\r\n").unwrap().1.to_owned()
        };
        let bodies = event_loop.block_on(hueless::spawn_blocking(move || [get(), get(), get()]));
        assert_eq!(bodies.unwrap(), ["0", "1", "2"]);
    });
}
