//! Working with other crates. Each has a feature of its name. Only `tracing` is on by default.
//!
//! | Feature | What it does |
//! |---|---|
//! | `hyper` | Adds the module `hyper`: an HTTP server for tower services, and adapters |
//! | `axum` | Adds the module `axum`: plain functions as handlers, and bodies as `Read` and `Write` |
//! | `rustls` | Adds `Serve::tls` |
//! | `tokio` | Every thread enters a tokio runtime, so tokio-based crates work unchanged. Our streams get tokio's I/O traits |
//! | `tracing` | Spans work with any number of fibers, and reports become events |
//!
//! ```
//! # #[cfg(feature = "tokio")] {
//! use hueless::prelude::*;
//!
//! let fiber = hueless::go(|| tokio::spawn(async { 42 }).wait());
//! assert_eq!(fiber.wait().unwrap().unwrap(), 42);
//! # }
//! ```

#[cfg(feature = "axum")]
pub mod axum;
#[cfg(feature = "hyper")]
pub mod hyper;
