//! What the flight recorder saw.

pub(super) mod gather;
mod json;
mod origins;
mod replay;
mod timeline;

use std::fmt;

use timeline::Timeline;

/// Which thread ran each piece of each task and who made it ready, with the steals and handoffs.
///
/// ```
/// let runtime = hueless::Runtime::builder().record(1 << 20).build()?;
/// runtime.block_on(runtime.spawn(hueless::yield_now()))?;
///
/// let mut file = Vec::new();
/// runtime.trace().expect("it is recording").write_json(&mut file)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Trace(pub(crate) Timeline);

impl fmt::Debug for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Trace").field("pieces", &self.0.pieces.len()).finish_non_exhaustive()
    }
}
