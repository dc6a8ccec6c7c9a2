//! Reads and writes as futures of their own.

use std::io::{self, IoSlice};

use crate::park::Op;

pub(crate) trait Reads: Send {
    fn read(&mut self, op: &mut Op, buf: &mut [u8]) -> impl Future<Output = io::Result<usize>> + Send;
}

pub(crate) trait Writes: Send {
    fn write(&mut self, op: &mut Op, bufs: &[IoSlice<'_>]) -> impl Future<Output = io::Result<usize>> + Send;
}

/// What `as_async` returns: a stream's or a file's operations, as futures that need no trait.
///
/// Unlike those of the `futures-io` traits they read the cancel scope and keep to the stream's
/// timeouts, and any number of them may wait on one stream. Those that take several steps record their
/// progress with the caller, so that they can be cancelled or dropped and then carried on.
///
/// ```
/// use hueless::{net::{TcpListener, TcpStream}, prelude::*, time::timeout};
/// use std::time::Duration;
///
/// async fn read_frame(stream: &TcpStream) -> std::io::Result<[u8; 4]> {
///     let (mut frame, mut filled) = ([0; 4], 0);
///     loop {
///         let read = stream.as_async().read_exact(&mut frame, &mut filled);
///         match timeout(Duration::from_secs(1), read).await {
///             Ok(result) => return result.map(|()| frame),
///             Err(_) => println!("{filled} bytes so far"),
///         }
///     }
/// }
///
/// let listener = TcpListener::bind("127.0.0.1:0").wait()?;
/// let client = TcpStream::connect(listener.local_addr()?).wait()?;
/// client.as_async().write_all(b"ping", &mut 0).wait()?;
/// assert_eq!(&read_frame(&listener.accept().wait()?.0).wait()?, b"ping");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use = "a view does nothing by itself"]
pub struct AsyncView<S>(pub(crate) S);

#[expect(private_bounds, reason = "the bound is sealed")]
impl<S: Reads> AsyncView<S> {
    /// Reads some bytes, and returns how many. Zero means the end, or an empty `buf`.
    #[track_caller]
    pub fn read(mut self, buf: &mut [u8]) -> impl Future<Output = io::Result<usize>> + Send {
        let mut op = Op::new();
        async move { if buf.is_empty() { Ok(0) } else { self.0.read(&mut op, buf).await } }
    }

    /// Fills `buf[*filled..]`, and adds to `filled` as it goes. An early end is `UnexpectedEof`.
    #[track_caller]
    pub fn read_exact(
        mut self,
        buf: &mut [u8],
        filled: &mut usize,
    ) -> impl Future<Output = io::Result<()>> + Send {
        let mut op = Op::new();
        async move {
            while *filled < buf.len() {
                match self.0.read(&mut op, &mut buf[*filled..]).await? {
                    0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                    count => *filled += count,
                }
            }
            Ok(())
        }
    }

    /// Appends to `buf` until the end, and returns how much. Whatever stops it, `buf` has all it read.
    #[track_caller]
    pub fn read_to_end(self, buf: &mut Vec<u8>) -> impl Future<Output = io::Result<usize>> + Send {
        self.read_to_end_as(Op::new(), buf)
    }

    pub(crate) async fn read_to_end_as(mut self, mut op: Op, buf: &mut Vec<u8>) -> io::Result<usize> {
        /// Reads start small, and double while they come back full.
        const CHUNKS: (usize, usize) = (4 << 10, 1 << 20);
        let (start, mut chunk) = (buf.len(), vec![0; CHUNKS.0]);
        loop {
            let count = self.0.read(&mut op, &mut chunk).await?;
            if count == 0 {
                return Ok(buf.len() - start);
            }
            buf.extend_from_slice(&chunk[..count]);
            if count == chunk.len() {
                chunk.resize(CHUNKS.1.min(count * 2), 0);
            }
        }
    }
}

#[expect(private_bounds, reason = "the bound is sealed")]
impl<S: Writes> AsyncView<S> {
    /// Writes some bytes, and returns how many.
    #[track_caller]
    pub fn write(mut self, buf: &[u8]) -> impl Future<Output = io::Result<usize>> + Send {
        let mut op = Op::new();
        async move { self.0.write(&mut op, &[IoSlice::new(buf)]).await }
    }

    /// Writes some bytes from several buffers, in order, and returns how many.
    #[track_caller]
    pub fn write_vectored(mut self, bufs: &[IoSlice<'_>]) -> impl Future<Output = io::Result<usize>> + Send {
        let mut op = Op::new();
        async move { self.0.write(&mut op, bufs).await }
    }

    /// Writes `buf[*written..]`, and adds to `written` as it goes. Pass `&mut 0` if you will not resume.
    #[track_caller]
    pub fn write_all(
        mut self,
        buf: &[u8],
        written: &mut usize,
    ) -> impl Future<Output = io::Result<()>> + Send {
        let mut op = Op::new();
        async move {
            while *written < buf.len() {
                match self.0.write(&mut op, &[IoSlice::new(&buf[*written..])]).await? {
                    0 => return Err(io::ErrorKind::WriteZero.into()),
                    count => *written += count,
                }
            }
            Ok(())
        }
    }
}
