//! What streams have in common.

mod device;
mod job;
mod macros;
mod stream;
mod view;

pub(crate) use device::Device;
pub(crate) use job::{Begun, offload};
pub(crate) use macros::{descriptor_traits, stream_reads, stream_writes, timeout_methods, view_method};
pub(crate) use stream::{Medium, Stream};
pub use view::AsyncView;
pub(crate) use view::{Reads, Writes};
