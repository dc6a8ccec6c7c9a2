//! The traits and methods that many public types have in common.
//!
//! Each type here is a tuple struct whose first field is, or points to, its device.

/// `Read`, `AsyncRead` and the view's reads, for a [`Stream`](super::Stream) and a reference to it.
macro_rules! stream_reads {
    ($name:ident) => {
        $crate::io::stream_reads!(@traits $name);
        $crate::io::stream_reads!(@traits &$name);

        impl $crate::io::Reads for &$name {
            #[inline]
            fn read(
                &mut self,
                op: &mut $crate::park::Op,
                buf: &mut [u8],
            ) -> impl Future<Output = std::io::Result<usize>> + Send {
                self.0.operate(op, $crate::report::WaitKind::Read, |end| end.read(buf))
            }
        }
    };
    (@traits $type:ty) => {
        impl std::io::Read for $type {
            #[inline]
            #[track_caller]
            fn read(&mut self, buf: &mut [u8]) -> std::io::Result<usize> {
                if buf.is_empty() {
                    return Ok(0);
                }
                let (op, kind) = ($crate::park::Op::new(), $crate::report::WaitKind::Read);
                $crate::Wait::wait(self.0.operate(op, kind, |end| end.read(buf)))
            }

            // Written out so that a report names the user's line, and not one of std's.
            #[track_caller]
            fn read_exact(&mut self, buf: &mut [u8]) -> std::io::Result<()> {
                $crate::Wait::wait(self.as_async().read_exact(buf, &mut 0))
            }

            #[track_caller]
            fn read_vectored(&mut self, bufs: &mut [std::io::IoSliceMut<'_>]) -> std::io::Result<usize> {
                let (op, kind) = ($crate::park::Op::new(), $crate::report::WaitKind::Read);
                $crate::Wait::wait(self.0.operate(op, kind, |end| end.read_vectored(bufs)))
            }
        }

        #[cfg(feature = "tokio")]
        $crate::io::tokio::reads!($type);

        impl futures_io::AsyncRead for $type {
            #[inline]
            fn poll_read(
                self: std::pin::Pin<&mut Self>,
                cx: &mut std::task::Context<'_>,
                buf: &mut [u8],
            ) -> std::task::Poll<std::io::Result<usize>> {
                if buf.is_empty() {
                    return std::task::Poll::Ready(Ok(0));
                }
                self.0.poll(cx, $crate::report::WaitKind::Read, |end| end.read(buf))
            }

            fn poll_read_vectored(
                self: std::pin::Pin<&mut Self>,
                cx: &mut std::task::Context<'_>,
                bufs: &mut [std::io::IoSliceMut<'_>],
            ) -> std::task::Poll<std::io::Result<usize>> {
                self.0.poll(cx, $crate::report::WaitKind::Read, |end| end.read_vectored(bufs))
            }
        }
    };
}

/// `Write`, `AsyncWrite` and the view's writes, for a [`Stream`](super::Stream) and a reference to it.
macro_rules! stream_writes {
    ($name:ident) => {
        $crate::io::stream_writes!(@traits $name);
        $crate::io::stream_writes!(@traits &$name);

        impl $crate::io::Writes for &$name {
            #[inline]
            fn write(
                &mut self,
                op: &mut $crate::park::Op,
                bufs: &[std::io::IoSlice<'_>],
            ) -> impl Future<Output = std::io::Result<usize>> + Send {
                self.0.operate(op, $crate::report::WaitKind::Write, |end| end.write_vectored(bufs))
            }
        }
    };
    (@traits $type:ty) => {
        impl std::io::Write for $type {
            #[inline]
            #[track_caller]
            fn write(&mut self, buf: &[u8]) -> std::io::Result<usize> {
                let (op, kind) = ($crate::park::Op::new(), $crate::report::WaitKind::Write);
                $crate::Wait::wait(self.0.operate(op, kind, |end| end.write(buf)))
            }

            // Written out so that a report names the user's line, and not one of std's.
            #[track_caller]
            fn write_all(&mut self, buf: &[u8]) -> std::io::Result<()> {
                $crate::Wait::wait(self.as_async().write_all(buf, &mut 0))
            }

            #[track_caller]
            fn write_vectored(&mut self, bufs: &[std::io::IoSlice<'_>]) -> std::io::Result<usize> {
                let (op, kind) = ($crate::park::Op::new(), $crate::report::WaitKind::Write);
                $crate::Wait::wait(self.0.operate(op, kind, |end| end.write_vectored(bufs)))
            }

            fn flush(&mut self) -> std::io::Result<()> {
                Ok(())
            }
        }

        #[cfg(feature = "tokio")]
        $crate::io::tokio::writes!($type);

        impl futures_io::AsyncWrite for $type {
            #[inline]
            fn poll_write(
                self: std::pin::Pin<&mut Self>,
                cx: &mut std::task::Context<'_>,
                buf: &[u8],
            ) -> std::task::Poll<std::io::Result<usize>> {
                self.0.poll(cx, $crate::report::WaitKind::Write, |end| end.write(buf))
            }

            #[inline]
            fn poll_write_vectored(
                self: std::pin::Pin<&mut Self>,
                cx: &mut std::task::Context<'_>,
                bufs: &[std::io::IoSlice<'_>],
            ) -> std::task::Poll<std::io::Result<usize>> {
                self.0.poll(cx, $crate::report::WaitKind::Write, |end| end.write_vectored(bufs))
            }

            fn poll_flush(
                self: std::pin::Pin<&mut Self>,
                _: &mut std::task::Context<'_>,
            ) -> std::task::Poll<std::io::Result<()>> {
                std::task::Poll::Ready(Ok(()))
            }

            fn poll_close(
                self: std::pin::Pin<&mut Self>,
                _: &mut std::task::Context<'_>,
            ) -> std::task::Poll<std::io::Result<()>> {
                std::task::Poll::Ready(self.0.get_ref().close_write())
            }
        }
    };
}

/// `AsFd`, `AsRawFd` and `Debug`.
macro_rules! descriptor_traits {
    ($name:ident) => {
        impl std::os::fd::AsFd for $name {
            fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
                self.0.lend_fd()
            }
        }

        impl std::os::fd::AsRawFd for $name {
            fn as_raw_fd(&self) -> std::os::fd::RawFd {
                std::os::fd::AsRawFd::as_raw_fd(&std::os::fd::AsFd::as_fd(self))
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let fd = std::os::fd::AsFd::as_fd(self.0.get_ref());
                f.debug_struct(stringify!($name)).field("fd", &std::os::fd::AsRawFd::as_raw_fd(&fd)).finish()
            }
        }
    };
}

/// The setter and getter of each timeout named.
macro_rules! timeout_methods {
    ($($direction:ident),+) => { $($crate::io::timeout_methods!(@$direction);)+ };
    (@Read) => { $crate::io::timeout_methods!(@both Read, "read", set_read_timeout, read_timeout); };
    (@Write) => { $crate::io::timeout_methods!(@both Write, "write", set_write_timeout, write_timeout); };
    (@both $direction:ident, $word:literal, $set:ident, $get:ident) => {
        #[doc = concat!("Limits how long each ", $word, " waits. It then fails with `WouldBlock`, as std's does.")]
        ///
        /// Zero is an error. The `futures-io` traits ignore the limit.
        pub fn $set(&self, timeout: Option<std::time::Duration>) -> std::io::Result<()> {
            self.0.set_timeout($crate::driver::Direction::$direction, timeout)
        }

        #[doc = concat!("How long each ", $word, " may wait.")]
        pub fn $get(&self) -> std::io::Result<Option<std::time::Duration>> {
            Ok(self.0.timeout($crate::driver::Direction::$direction))
        }
    };
}

/// `as_async`, through a shared reference or an exclusive one.
macro_rules! view_method {
    (mut) => {
        /// Its operations as futures that can be cancelled, whichever traits are in scope.
        pub fn as_async(&mut self) -> $crate::io::AsyncView<&mut Self> {
            $crate::io::AsyncView(self)
        }
    };
    () => {
        /// Its operations as futures that can be cancelled, whichever traits are in scope.
        pub fn as_async(&self) -> $crate::io::AsyncView<&Self> {
            $crate::io::AsyncView(self)
        }
    };
}

/// `Read`, `AsyncRead` and the view's reads, for a [`Blocking`](super::Blocking) descriptor.
macro_rules! blocking_reads {
    ($name:ident) => {
        impl $crate::io::Reads for &mut $name {
            async fn read(&mut self, op: &mut $crate::park::Op, buf: &mut [u8]) -> std::io::Result<usize> {
                self.0.transfer(op, $crate::io::Request::Read(&mut [std::io::IoSliceMut::new(buf)])).await
            }
        }

        impl std::io::Read for $name {
            #[track_caller]
            fn read(&mut self, buf: &mut [u8]) -> std::io::Result<usize> {
                self.read_vectored(&mut [std::io::IoSliceMut::new(buf)])
            }

            #[track_caller]
            fn read_vectored(&mut self, bufs: &mut [std::io::IoSliceMut<'_>]) -> std::io::Result<usize> {
                $crate::Wait::wait(
                    self.0.transfer(&mut $crate::park::Op::new(), $crate::io::Request::Read(bufs)),
                )
            }

            // Written out so that a report names the user's line, and not one of std's.
            #[track_caller]
            fn read_exact(&mut self, buf: &mut [u8]) -> std::io::Result<()> {
                $crate::Wait::wait(self.as_async().read_exact(buf, &mut 0))
            }

            #[track_caller]
            fn read_to_end(&mut self, buf: &mut Vec<u8>) -> std::io::Result<usize> {
                $crate::Wait::wait(self.as_async().read_to_end(buf))
            }
        }

        #[cfg(feature = "tokio")]
        $crate::io::tokio::reads!($name);

        impl futures_io::AsyncRead for $name {
            fn poll_read(
                self: std::pin::Pin<&mut Self>,
                cx: &mut std::task::Context<'_>,
                buf: &mut [u8],
            ) -> std::task::Poll<std::io::Result<usize>> {
                self.poll_read_vectored(cx, &mut [std::io::IoSliceMut::new(buf)])
            }

            fn poll_read_vectored(
                mut self: std::pin::Pin<&mut Self>,
                cx: &mut std::task::Context<'_>,
                bufs: &mut [std::io::IoSliceMut<'_>],
            ) -> std::task::Poll<std::io::Result<usize>> {
                self.0.poll(cx, $crate::io::Request::Read(bufs))
            }
        }
    };
}

/// `Write`, `AsyncWrite` and the view's writes, for a [`Blocking`](super::Blocking) descriptor.
macro_rules! blocking_writes {
    ($name:ident) => {
        impl $crate::io::Writes for &mut $name {
            fn write(
                &mut self,
                op: &mut $crate::park::Op,
                bufs: &[std::io::IoSlice<'_>],
            ) -> impl Future<Output = std::io::Result<usize>> + Send {
                self.0.transfer(op, $crate::io::Request::Write(bufs))
            }
        }

        impl std::io::Write for $name {
            #[track_caller]
            fn write(&mut self, buf: &[u8]) -> std::io::Result<usize> {
                $crate::Wait::wait(self.as_async().write(buf))
            }

            // Written out so that a report names the user's line, and not one of std's.
            #[track_caller]
            fn write_all(&mut self, buf: &[u8]) -> std::io::Result<()> {
                $crate::Wait::wait(self.as_async().write_all(buf, &mut 0))
            }

            #[track_caller]
            fn write_vectored(&mut self, bufs: &[std::io::IoSlice<'_>]) -> std::io::Result<usize> {
                $crate::Wait::wait(self.as_async().write_vectored(bufs))
            }

            fn flush(&mut self) -> std::io::Result<()> {
                Ok(())
            }
        }

        #[cfg(feature = "tokio")]
        $crate::io::tokio::writes!($name);

        impl futures_io::AsyncWrite for $name {
            fn poll_write(
                self: std::pin::Pin<&mut Self>,
                cx: &mut std::task::Context<'_>,
                buf: &[u8],
            ) -> std::task::Poll<std::io::Result<usize>> {
                self.poll_write_vectored(cx, &[std::io::IoSlice::new(buf)])
            }

            fn poll_write_vectored(
                mut self: std::pin::Pin<&mut Self>,
                cx: &mut std::task::Context<'_>,
                bufs: &[std::io::IoSlice<'_>],
            ) -> std::task::Poll<std::io::Result<usize>> {
                self.0.poll(cx, $crate::io::Request::Write(bufs))
            }

            fn poll_flush(
                self: std::pin::Pin<&mut Self>,
                _: &mut std::task::Context<'_>,
            ) -> std::task::Poll<std::io::Result<()>> {
                std::task::Poll::Ready(Ok(()))
            }

            fn poll_close(
                self: std::pin::Pin<&mut Self>,
                cx: &mut std::task::Context<'_>,
            ) -> std::task::Poll<std::io::Result<()>> {
                self.poll_flush(cx)
            }
        }
    };
}

/// Methods that pass straight to the std socket inside, or after `either:` to whichever a backend holds.
macro_rules! forward_methods {
    (either: $($(#[$doc:meta])+ fn $name:ident($($argument:ident: $type:ty),*) -> $output:ty;)*) => {$(
        $(#[$doc])+
        pub fn $name(&self, $($argument: $type),*) -> std::io::Result<$output> {
            $crate::io::either!(self.0.get_ref(), socket => socket.$name($($argument),*))
        }
    )*};
    ($($(#[$doc:meta])+ fn $name:ident($($argument:ident: $type:ty),*) -> $output:ty;)*) => {$(
        $(#[$doc])+
        pub fn $name(&self, $($argument: $type),*) -> std::io::Result<$output> {
            self.0.get_ref().$name($($argument),*)
        }
    )*};
}

pub(crate) use {
    blocking_reads, blocking_writes, descriptor_traits, forward_methods, stream_reads, stream_writes,
    timeout_methods, view_method,
};
