//! A memory limit that several threads may draw on.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::Control;
use crate::{Error, ErrorKind};

pub(crate) struct Allowance {
    limit: usize,
    used: AtomicUsize,
    /// The engine that stops at the limit.
    owner: Arc<Control>,
}

impl Allowance {
    pub(super) fn new(limit: usize, owner: &Arc<Control>) -> Arc<Self> {
        Arc::new(Self { limit, used: AtomicUsize::new(0), owner: owner.clone() })
    }
}

/// A part of an allowance, which goes back when this is dropped. With no allowance, any size is granted.
pub(crate) struct Lease {
    allowance: Option<Arc<Allowance>>,
    bytes: usize,
}

impl Lease {
    pub(super) fn empty(allowance: Option<Arc<Allowance>>) -> Self {
        Self { allowance, bytes: 0 }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    /// If there is no room, this stops the allowance's owner and returns false.
    pub(crate) fn resize(&mut self, bytes: usize) -> bool {
        if let Some(Allowance { limit, used, owner }) = self.allowance.as_deref() {
            let changed = |used: usize| (used - self.bytes).checked_add(bytes).filter(|sum| sum <= limit);
            if used.fetch_update(Relaxed, Relaxed, changed).is_err() {
                let message = format!("the script needs more than its memory limit of {limit} bytes");
                owner.stop(Error::new(ErrorKind::MemoryLimit, message));
                return false;
            }
        }
        self.bytes = bytes;
        true
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.resize(0);
    }
}
