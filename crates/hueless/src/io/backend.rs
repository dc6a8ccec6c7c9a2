//! A socket that is either the system's or the simulated network's. Both wait in the same [`Device`].

use std::io;
use std::ops::Deref;
use std::os::fd::{AsFd, BorrowedFd};

use super::Device;
use super::simulated::Handle;

pub(crate) enum Backend<T, S> {
    System(T),
    Simulated(S),
}

/// Evaluates one expression for whichever socket a [`Backend`] holds.
macro_rules! either {
    ($backend:expr, $socket:ident => $call:expr) => {
        match $backend {
            $crate::io::Backend::System($socket) => $call,
            $crate::io::Backend::Simulated($socket) => $call,
        }
    };
}

pub(crate) use either;

impl<T, S> Backend<T, S> {
    pub(crate) fn into_system(self) -> io::Result<T> {
        let message = "a socket of the simulated network cannot become one of std's";
        match self {
            Self::System(socket) => Ok(socket),
            Self::Simulated(_) => Err(io::Error::new(io::ErrorKind::Unsupported, message)),
        }
    }
}

impl<T: AsFd, S: Deref<Target = Handle>> AsFd for Backend<T, S> {
    #[inline]
    fn as_fd(&self) -> BorrowedFd<'_> {
        either!(self, socket => socket.as_fd())
    }
}

impl<T: AsFd, S: Deref<Target = Handle> + Clone> Device<Backend<T, S>> {
    pub(crate) fn simulated(socket: S) -> Self {
        Self::new(Backend::Simulated(socket)).watched()
    }

    /// A device for the same socket, with the same timeouts.
    pub(crate) fn try_clone_with(&self, duplicate: impl FnOnce(&T) -> io::Result<T>) -> io::Result<Self> {
        let backend = match self.get_ref() {
            Backend::System(socket) => Backend::System(duplicate(socket)?),
            Backend::Simulated(socket) => Backend::Simulated(socket.clone()),
        };
        Ok(self.sibling(backend).watched())
    }

    fn watched(self) -> Self {
        if let Backend::Simulated(socket) = self.get_ref() {
            socket.watch(self.source.notifier());
        }
        self
    }
}
