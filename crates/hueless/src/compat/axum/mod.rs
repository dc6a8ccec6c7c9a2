//! axum in blocking style: [`plain`] functions as handlers, a request's body as `Read`, and a response's as `Write`.
//!
//! ```
//! use axum::{Router, body::Body, extract::Path, routing::post};
//! use hueless::compat::axum::{BodyReader, plain, write_body};
//! use std::io::{BufRead, Write};
//!
//! fn grep(Path(word): Path<String>, text: BodyReader) -> Body {
//!     write_body(move |out| {
//!         for line in text.lines() {
//!             let line = line?;
//!             if line.contains(&word) {
//!                 writeln!(out, "{line}")?;
//!             }
//!         }
//!         Ok(())
//!     })
//! }
//!
//! let app: Router = Router::new().route("/grep/{word}", post(plain(grep)));
//! ```

mod plain;
mod reader;
mod writer;

pub use plain::{Plain, plain};
pub use reader::BodyReader;
pub use writer::{BodyWriter, write_body};
