//! Seeing inside a running program: dumps, metrics and traces.

mod dump;
mod metrics;
#[cfg(feature = "inspect")]
mod profile;
#[cfg(feature = "inspect")]
pub(crate) mod server;
mod trace;
mod traced;

pub use dump::*;
pub use metrics::*;
pub use trace::*;
pub use traced::{Traced, TracedFuture};
