//! The accept loop.

use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use hyper::Response;
use hyper::body::Body;
use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};
use tower_service::Service;

use super::connection::converse;
use super::gauge::Gauge;
use super::server::{SHORTAGE, Server};
use super::{BoxError, BoxFuture, Listener, Request};
use crate::cancel::cancellable;
use crate::park::Op;
use crate::report::WaitKind;
use crate::time::{sleep, timeout};

pub(super) type NewService<S, L> =
    Box<dyn FnMut(&<L as Listener>::Stream, <L as Listener>::Address) -> BoxFuture<Option<S>> + Send>;

pub(super) struct Acceptor<S, L: Listener> {
    pub(super) listener: L,
    pub(super) new_service: NewService<S, L>,
    pub(super) max_connections: Option<usize>,
}

impl<S, B, L: Listener> Acceptor<S, L>
where
    S: Service<Request, Response = Response<B>, Error: Into<BoxError>, Future: Send> + Clone + Send + 'static,
    B: Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
{
    /// Closes the listener once `signal` ends.
    pub(super) async fn run_until(self, mut signal: BoxFuture<()>, server: &Arc<Server>) -> io::Result<()> {
        let mut accepting = pin!(self.run(server));
        poll_fn(|cx| match signal.as_mut().poll(cx) {
            Poll::Ready(()) => Poll::Ready(Ok(())),
            Poll::Pending => accepting.as_mut().poll(cx),
        })
        .await
    }

    async fn run(mut self, server: &Arc<Server>) -> io::Result<()> {
        let connections = Gauge::new(limit(self.max_connections));
        loop {
            // First, so that timeouts are shortened only while somebody does wait.
            let (stream, peer) = accept(&mut self.listener, server).await?;
            while !connections.is_below_mark() {
                connections.set_mark(limit(self.max_connections));
                server.note_shortage();
                let mut op = Op::new();
                let room = poll_fn(|cx| {
                    op.poll(cx, WaitKind::Semaphore, 0, |cx| connections.poll_below_mark(cx.waker()))
                });
                timeout(SHORTAGE / 2, room).await.unwrap_or(Ok(()))?;
            }
            let service = (self.new_service)(&stream, peer);
            server.tasks.spawn(converse(server.clone(), stream, connections.count(), service));
        }
    }
}

/// The program may raise its limit on descriptors at any time.
fn limit(max_connections: Option<usize>) -> usize {
    max_connections.unwrap_or_else(|| {
        let descriptors = getrlimit(Resource::Nofile).current.and_then(|count| count.try_into().ok());
        descriptors.map_or(usize::MAX, |count: usize| count - count / 8)
    })
}

/// Fails only on a cancel or if the listener is broken.
async fn accept<L: Listener>(listener: &mut L, server: &Server) -> io::Result<(L::Stream, L::Address)> {
    /// Keeps an error that persists from using a core.
    const PAUSE: Duration = Duration::from_millis(1);
    loop {
        let error = match cancellable(listener.accept()).await? {
            Ok(accepted) => return Ok(accepted),
            Err(error) => error,
        };
        match Errno::from_io_error(&error) {
            None | Some(Errno::BADF | Errno::INVAL | Errno::NOTSOCK) => return Err(error),
            Some(Errno::MFILE | Errno::NFILE) => server.note_shortage(),
            Some(_) => {}
        }
        sleep(PAUSE).await?;
    }
}
