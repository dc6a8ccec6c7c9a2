//! Working with hyper, tokio and tracing. Each has a feature of its name. Only `tracing` is on by default.
//!
//! | Feature | What it does |
//! |---|---|
//! | `hyper` | Adds the module `hyper`: an HTTP server for tower services, and adapters |
//! | `tokio` | Every thread of a runtime enters a tokio runtime, so tokio-based crates work unchanged |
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

#[cfg(feature = "hyper")]
pub mod hyper;
