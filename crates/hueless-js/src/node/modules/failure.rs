//! The system's errors, with the names and words that Node has for them.

use std::io;
use std::net::SocketAddr;

use rquickjs::{Ctx, IntoJs, Object, Result, Value};

macro_rules! errors {
    ($($name:ident $description:literal,)+) => { &[$((libc::$name, stringify!($name), $description)),+] };
}

const ERRORS: &[(i32, &str, &str)] = errors![
    E2BIG "argument list too long",
    EACCES "permission denied",
    EADDRINUSE "address already in use",
    EADDRNOTAVAIL "address not available",
    EAFNOSUPPORT "address family not supported",
    EAGAIN "resource temporarily unavailable",
    EBADF "bad file descriptor",
    EBUSY "resource busy or locked",
    ECONNABORTED "software caused connection abort",
    ECONNREFUSED "connection refused",
    ECONNRESET "connection reset by peer",
    EDQUOT "disk quota exceeded",
    EEXIST "file already exists",
    EFBIG "file too large",
    EHOSTUNREACH "host is unreachable",
    EINVAL "invalid argument",
    EIO "i/o error",
    EISDIR "illegal operation on a directory",
    ELOOP "too many symbolic links encountered",
    EMFILE "too many open files",
    ENAMETOOLONG "name too long",
    ENETDOWN "network is down",
    ENETUNREACH "network is unreachable",
    ENFILE "file table overflow",
    ENOBUFS "no buffer space available",
    ENODEV "no such device",
    ENOENT "no such file or directory",
    ENOEXEC "exec format error",
    ENOMEM "not enough memory",
    ENOSPC "no space left on device",
    ENOTCONN "socket is not connected",
    ENOTDIR "not a directory",
    ENXIO "no such device or address",
    EPERM "operation not permitted",
    EPIPE "broken pipe",
    EROFS "read-only file system",
    ETIMEDOUT "connection timed out",
    ETXTBSY "text file is busy",
];

/// The facts from which JavaScript makes an error.
pub(crate) struct Failure {
    code: &'static str,
    description: String,
    /// The call that failed and its error number, negative as in Node.
    system: Option<(&'static str, i32)>,
    address: Option<SocketAddr>,
}

impl Failure {
    pub(super) fn new(code: &'static str, description: impl Into<String>) -> Self {
        Self { code, description: description.into(), system: None, address: None }
    }

    /// For `map_err`.
    pub(crate) fn of(call: &'static str) -> impl Fn(io::Error) -> Self {
        move |error| {
            const UNKNOWN: i32 = 4094;
            let number = error.raw_os_error().unwrap_or(UNKNOWN);
            let failure = match ERRORS.iter().find(|known| known.0 == number) {
                Some(&(_, code, description)) => Self::new(code, description),
                None => Self::new("UNKNOWN", error.to_string()),
            };
            Self { system: Some((call, -number)), ..failure }
        }
    }

    pub(super) fn unknown_host() -> Self {
        Self { system: Some(("getaddrinfo", -3008)), ..Self::new("ENOTFOUND", "unknown node or service") }
    }

    pub(super) fn at(self, address: SocketAddr) -> Self {
        Self { address: Some(address), ..self }
    }
}

impl<'js> IntoJs<'js> for Failure {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        let facts = Object::new_proto(ctx.clone(), None)?;
        facts.set("code", self.code)?;
        facts.set("description", self.description)?;
        if let Some((call, number)) = self.system {
            facts.set("syscall", call)?;
            facts.set("errno", number)?;
        }
        if let Some(address) = self.address {
            facts.set("address", address.ip().to_string())?;
            facts.set("port", address.port())?;
        }
        Ok(facts.into_value())
    }
}
