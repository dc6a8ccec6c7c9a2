//! A listening socket.

use std::cell::{Cell, OnceCell, RefCell};
use std::future::poll_fn;
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::rc::Rc;
use std::task::Poll;

use hueless::net::{TcpListener, TcpStream};
use rquickjs::{Ctx, Object, Persistent, Result};
use socket2::SockRef;

use super::super::failure::Failure;
use super::super::raw::Handle;
use super::link::tell;
use super::{describe_address, look_up, server};
use crate::host::{self, Task};

type Accept = Pin<Box<dyn Future<Output = (TcpListener, io::Result<(TcpStream, SocketAddr)>)>>>;

#[derive(Default)]
pub(super) struct Listener {
    address: Cell<Option<SocketAddr>>,
    /// It owns the socket. It is kept outside the task so that `stop` frees the port before it returns.
    accept: RefCell<Option<Accept>>,
    task: OnceCell<Task>,
}

impl Listener {
    /// Binds on the spot, since a script may ask for the port as soon as `listen` returns.
    fn bind(&self, address: SocketAddr, backlog: i32) -> std::result::Result<(), Failure> {
        let bind = || {
            let socket = std::net::TcpListener::bind(address)?;
            // The system lowers the backlog to the most that it allows.
            SockRef::from(&socket).listen(backlog)?;
            let bound = socket.local_addr()?;
            self.accept_next(TcpListener::from_std(socket)?);
            self.address.set(Some(bound));
            Ok(())
        };
        bind().map_err(|error| Failure::of("listen")(error).at(address))
    }

    fn accept_next(&self, socket: TcpListener) {
        self.accept.replace(Some(Box::pin(async move {
            let accepted = socket.accept().await;
            (socket, accepted)
        })));
    }

    /// `None` once it has been stopped.
    async fn next(&self) -> Option<io::Result<(TcpStream, SocketAddr)>> {
        let (socket, accepted) = poll_fn(|cx| match &mut *self.accept.borrow_mut() {
            Some(accept) => accept.as_mut().poll(cx).map(Some),
            None => Poll::Ready(None),
        })
        .await?;
        self.accept_next(socket);
        Some(accepted)
    }
}

/// Unless the handle has an address at once, the server's `_bound` is called when it has one or has failed.
pub(super) fn listen<'js>(
    ctx: Ctx<'js>,
    name: String,
    port: u16,
    backlog: i32,
    server: Object<'js>,
) -> Result<Handle<Listener>> {
    host::check_net(&ctx, &name, port)?;
    let handle = Rc::new(Listener::default());
    let (listener, server) = (handle.clone(), Persistent::save(&ctx, server));
    let attempt = name.parse().ok().map(|ip| listener.bind(SocketAddr::new(ip, port), backlog));
    let _ = handle.task.set(host::spawn(async move {
        if !matches!(attempt, Some(Ok(()))) {
            let outcome = match attempt {
                Some(failed) => failed,
                None => look_up(name, port).await.and_then(|addresses| listener.bind(addresses[0], backlog)),
            };
            tell(server.clone(), "_bound", (outcome.err(),));
        }
        while let Some(accepted) = listener.next().await {
            // A failure is the peer's, or a shortage of descriptors, after which `accept` pauses by itself.
            if let Ok((stream, peer)) = accepted {
                server::admit(&server, stream, peer);
            }
        }
    }));
    Ok(Handle(handle))
}

pub(super) fn address<'js>(ctx: Ctx<'js>, Handle(listener): Handle<Listener>) -> Result<Option<Object<'js>>> {
    listener.address.get().map(|address| describe_address(ctx, address)).transpose()
}

pub(super) fn set_ref(Handle(listener): Handle<Listener>, keeps_alive: bool) {
    if let Some(task) = listener.task.get() {
        task.set_ref(keeps_alive);
    }
}

pub(super) fn stop(Handle(listener): Handle<Listener>) {
    listener.accept.take();
    if let Some(task) = listener.task.get() {
        task.abort();
    }
}
