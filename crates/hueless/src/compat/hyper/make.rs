//! The two things that `serve` takes: a service, or a service that makes one from a peer's address.

use std::future::{poll_fn, ready};

use hyper::Response;
use tower_service::Service;

use super::{BoxFuture, Request};

/// A tower service for requests, such as an axum `Router`, or one that makes such a service from a peer's
/// address, as `Router::into_make_service_with_connect_info` gives. `Kind` is inferred.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tower service for `Request<hyper::body::Incoming>`",
    note = "an axum `Router` needs its state first: call `with_state`"
)]
pub trait MakeService<Address, Kind>: Clone + Send + 'static {
    /// The service for one connection.
    type Service;

    /// Gives `None` to refuse the connection.
    #[doc(hidden)]
    fn make(self, peer: Address) -> BoxFuture<Option<Self::Service>>;
}

#[derive(Debug)]
pub enum Shared {}

#[derive(Debug)]
pub enum PerConnection {}

impl<Address, S, B> MakeService<Address, Shared> for S
where
    S: Service<Request, Response = Response<B>> + Clone + Send + 'static,
{
    type Service = S;

    fn make(self, _: Address) -> BoxFuture<Option<S>> {
        Box::pin(ready(Some(self)))
    }
}

impl<Address: Send + 'static, M> MakeService<Address, PerConnection> for M
where
    M: Service<Address, Response: Service<Request>, Future: Send> + Clone + Send + 'static,
{
    type Service = M::Response;

    fn make(mut self, peer: Address) -> BoxFuture<Option<M::Response>> {
        Box::pin(async move {
            poll_fn(|cx| self.poll_ready(cx).map(Result::ok)).await?;
            self.call(peer).await.ok()
        })
    }
}
