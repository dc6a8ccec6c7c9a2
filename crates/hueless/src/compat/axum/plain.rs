//! Functions that are not async, as handlers.

use std::fmt;
use std::panic::Location;
use std::pin::Pin;

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::handler::Handler;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

use crate::report::Site;
use crate::scope::Subtask;
use crate::task::Closure;

/// Makes a handler of a function that is not async. It takes axum's extractors, and returns any response.
///
/// It runs as a [`subtask`](crate::subtask()), and so may wait anywhere. When a layer such as a timeout drops it, or
/// the client leaves, its waits fail.
#[track_caller]
pub fn plain<F>(function: F) -> Plain<F> {
    Plain { function, site: Location::caller() }
}

/// The handler that [`plain`] makes.
#[derive(Clone, Copy)]
pub struct Plain<F> {
    function: F,
    site: Site,
}

impl<F> fmt::Debug for Plain<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plain").field("site", &self.site).finish_non_exhaustive()
    }
}

async fn run<R: IntoResponse>(site: Site, call: impl FnOnce() -> R + Send + 'static) -> Response {
    let response = Subtask::at(Closure::new(|| call().into_response()), site).await;
    response.unwrap_or_else(|_| StatusCode::SERVICE_UNAVAILABLE.into_response())
}

type ResponseFuture = Pin<Box<dyn Future<Output = Response> + Send>>;

impl<F, R, S> Handler<((),), S> for Plain<F>
where
    F: FnOnce() -> R + Clone + Send + Sync + 'static,
    R: IntoResponse + 'static,
{
    type Future = ResponseFuture;

    fn call(self, _: Request, _: S) -> ResponseFuture {
        Box::pin(run(self.site, self.function))
    }
}

/// Implements `Handler` for each number of extractors. axum runs them, for an async function of the same arguments.
macro_rules! with_extractors {
    () => {};
    ($last:ident $($part:ident)*) => {
        #[allow(non_snake_case)]
        impl<F, R, S, M, $($part,)* $last> Handler<(M, $($part,)* $last), S> for Plain<F>
        where
            F: FnOnce($($part,)* $last) -> R + Clone + Send + Sync + 'static,
            R: IntoResponse + 'static,
            S: Send + Sync + 'static,
            $($part: FromRequestParts<S> + Send + 'static,)*
            $last: FromRequest<S, M> + Send + 'static,
        {
            type Future = ResponseFuture;

            fn call(self, request: Request, state: S) -> ResponseFuture {
                let Self { function, site } = self;
                let handler = move |$($part: $part,)* $last: $last| run(site, move || function($($part,)* $last));
                Handler::<(M, $($part,)* $last), S>::call(handler, request, state)
            }
        }
        with_extractors!($($part)*);
    };
}

with_extractors!(T1 T2 T3 T4 T5 T6 T7 T8 T9 T10 T11 T12 T13 T14 T15 T16);
