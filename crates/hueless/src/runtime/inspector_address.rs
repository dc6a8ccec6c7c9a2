//! The inspector's setting.
#![cfg(feature = "inspect")]

use std::ffi::OsStr;

use super::start::Diagnostics;
use super::{Builder, Handle};

impl Builder {
    /// Serves dumps, metrics and traces at `address`, for the `hueless` command and other tools
    /// (`HUELESS_INSPECT`). The default is off.
    ///
    /// | Address | Meaning |
    /// |---|---|
    /// | `/run/app.sock`, `./app-{pid}.sock` | A Unix socket that only its owner can open |
    /// | `6060`, `localhost:6060`, `[::1]:6060` | HTTP on loopback, which every user of the machine can reach |
    /// | `localhost:0` | The same on a free port: see [`Handle::inspector_address`] |
    /// | `off` | No inspector, whatever the variable says |
    ///
    /// [`build`](Self::build) fails if it cannot listen there. With an address from the variable, which
    /// other runtimes and child processes see too, it says so on standard error and goes on without.
    ///
    /// ```
    /// let runtime = hueless::Runtime::builder().inspect("localhost:0").build()?;
    /// println!("try `hueless top {}`", runtime.inspector_address().unwrap());
    /// # Ok::<(), hueless::BuildError>(())
    /// ```
    pub fn inspect(mut self, address: impl AsRef<OsStr>) -> Self {
        self.settings.inspector = Some(address.as_ref().to_string_lossy().into_owned());
        self
    }
}

impl Handle {
    /// Where this runtime's [inspector](Builder::inspect) listens, if it has one: an absolute path, or an
    /// address such as `127.0.0.1:6060`.
    pub fn inspector_address(&self) -> Option<String> {
        Diagnostics::of(&self.scheduler).inspector.address()
    }
}
