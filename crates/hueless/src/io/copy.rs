//! Copies one socket to another, as a proxy does.

use std::io;

use super::Stream;
use super::splice::Pipe;
use crate::park::Op;
use crate::report::WaitKind;

/// A read that fills this is taken for the start of bulk data.
const BUFFER: usize = 16 << 10;

/// A stream socket of ours.
pub(crate) trait Socket: Sync {
    fn stream(&self) -> &Stream;
}

/// Copies from one `TcpStream` or `UnixStream` to another until the first ends, and gives the number of bytes.
///
/// On Linux, bulk data from a TCP socket stays in the kernel, which makes it faster than [`std::io::copy`]. The cancel
/// scope and the sockets' timeouts apply. After an error or a drop, some bytes may have been read and not written.
///
/// ```
/// use hueless::{combine, io, net::TcpStream};
///
/// async fn proxy(client: &TcpStream, server: &TcpStream) -> std::io::Result<()> {
///     let forward = async |from: &TcpStream, to: &TcpStream| {
///         io::copy(from, to).await?;
///         to.shutdown(std::net::Shutdown::Write)
///     };
///     combine::all([forward(client, server), forward(server, client)]).await.map(drop)
/// }
/// ```
#[expect(private_bounds, reason = "the bound is sealed")]
#[track_caller]
pub fn copy(from: &impl Socket, to: &impl Socket) -> impl Future<Output = io::Result<u64>> + Send {
    copy_streams(Op::new(), from.stream(), to.stream())
}

async fn copy_streams(mut op: Op, from: &Stream, to: &Stream) -> io::Result<u64> {
    let (mut buffer, mut pipe, mut total) = (vec![0; BUFFER], None::<Pipe>, 0);
    loop {
        let read = from.operate(&mut op, WaitKind::Read, |end| {
            match pipe.as_ref().and_then(|pipe| pipe.fill(from).transpose()) {
                Some(spliced) => Ok(((spliced?, true), false)),
                None => end.read(&mut buffer).map(|(count, is_drained)| ((count, false), is_drained)),
            }
        });
        let (count, is_in_pipe) = read.await?;
        if count == 0 {
            return Ok(total);
        }
        let mut written = 0;
        while written < count {
            let write =
                to.operate(&mut op, WaitKind::Write, |end| match pipe.as_ref().filter(|_| is_in_pipe) {
                    Some(pipe) => Ok((pipe.drain(to, count - written)?, false)),
                    None => end.write(&buffer[written..count]),
                });
            written += match write.await? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                more => more,
            };
        }
        total += count as u64;
        if count == BUFFER && pipe.is_none() {
            pipe = Pipe::between(from, to);
        }
    }
}
