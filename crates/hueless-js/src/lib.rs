//! JavaScript and TypeScript on the hueless event loop.
//!
//! QuickJS supplies the language. A [`hueless::event_loop::EventLoop`], on a thread of its own, supplies
//! everything asynchronous. [`Engine`] hosts scripts inside a Rust program, and [`run_program`] runs one as
//! `node` would.
//!
//! ```
//! use hueless::{prelude::*, time::sleep};
//! use hueless_js::Engine;
//! use std::time::Duration;
//!
//! let engine = Engine::builder()
//!     .function("price", |(item,): (String,)| {
//!         sleep(Duration::from_millis(1)).wait()?;
//!         Ok::<_, hueless::Cancelled>(item.len())
//!     })
//!     .time_limit(Duration::from_secs(60))
//!     .build()?;
//! let script = "export const total = async (item: string, n: number) => n * (await price(item));";
//! engine.run("shop.ts", script).wait()?;
//! assert_eq!(engine.call::<u32>("total", ("tea", 2)).wait()?, 6);
//! # Ok::<(), hueless_js::Error>(())
//! ```
#![deny(unsafe_code)]

mod embed;
mod error;
mod host;
mod loader;
mod node;
mod program;
mod typescript;

pub use embed::{Builder, Engine};
pub use error::{Error, ErrorKind};
pub use host::Stream;
pub use program::run_program;
