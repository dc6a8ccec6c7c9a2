//! The two directions of a connection, owned apart.

use std::sync::Arc;

use crate::io::{Stream, descriptor_traits, stream_reads, stream_writes, timeout_methods, view_method};

/// The half of a TCP or Unix stream that reads.
pub struct OwnedReadHalf(Arc<Stream>);

/// The half of a TCP or Unix stream that writes. Dropping it closes that direction.
pub struct OwnedWriteHalf(Arc<Stream>);

pub(super) fn halves(stream: Stream) -> (OwnedReadHalf, OwnedWriteHalf) {
    let stream = Arc::new(stream);
    (OwnedReadHalf(stream.clone()), OwnedWriteHalf(stream))
}

impl OwnedReadHalf {
    view_method!();
    timeout_methods!(Read);
}

impl OwnedWriteHalf {
    view_method!();
    timeout_methods!(Write);
}

impl Drop for OwnedWriteHalf {
    fn drop(&mut self) {
        let _ = self.0.get_ref().close_write();
    }
}

stream_reads!(OwnedReadHalf);
stream_writes!(OwnedWriteHalf);
descriptor_traits!(OwnedReadHalf);
descriptor_traits!(OwnedWriteHalf);
