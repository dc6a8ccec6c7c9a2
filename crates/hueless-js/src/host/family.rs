//! What an engine shares with its workers.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

use rquickjs::{Ctx, Result};

use super::allowance::Allowance;
use super::{Control, Host, Lease, Limits, Settings};

/// Far more than there are cores. It ends a worker that starts itself by mistake.
const MOST_WORKERS: usize = 1000;
/// What a worker's thread and loop count for against the memory limit, besides its heap.
const WORKER_OVERHEAD: usize = 256 << 10;

/// An engine that the program or the embedder started, and all the workers under it.
pub(crate) struct Family {
    pub(super) memory: Option<Arc<Allowance>>,
    /// The bytes of files and sockets that wait outside the heaps.
    pub(crate) bytes_in_transit: Arc<AtomicUsize>,
    workers: AtomicUsize,
    last_thread_id: AtomicU32,
}

impl Family {
    pub(super) fn new(limits: &Limits, root: &Arc<Control>) -> Arc<Self> {
        Arc::new(Self {
            memory: limits.memory.map(|limit| Allowance::new(limit, root)),
            bytes_in_transit: Arc::default(),
            workers: AtomicUsize::new(0),
            last_thread_id: AtomicU32::new(0),
        })
    }
}

/// A worker's tie to the engine that started it. It counts as a worker until this is dropped.
pub(crate) struct Parent {
    pub(crate) thread_id: u32,
    /// The worker's own, within the family's.
    pub(super) heap_limit: Option<usize>,
    pub(super) control: Arc<Control>,
    pub(super) family: Arc<Family>,
    _overhead: Lease,
}

impl Drop for Parent {
    fn drop(&mut self) {
        self.family.workers.fetch_sub(1, Relaxed);
    }
}

impl Host {
    /// This engine's grants, limits and output, for a worker.
    pub(crate) fn settings_for_worker(&self, ctx: &Ctx<'_>, heap_limit: Option<usize>) -> Result<Settings> {
        let _overhead = self.lease(WORKER_OVERHEAD).ok_or_else(|| super::stopped(ctx))?;
        let (control, family) = (self.control.clone(), self.family.clone());
        let others = family.workers.fetch_add(1, Relaxed);
        let thread_id = family.last_thread_id.fetch_add(1, Relaxed).wrapping_add(1);
        let parent = Parent { thread_id, heap_limit, control, family, _overhead };
        if others >= MOST_WORKERS {
            let message = format!("No more than {MOST_WORKERS} workers may run at once");
            return Err(super::throw(ctx, "ERR_WORKER_INIT_FAILED", &message));
        }
        let Settings { is_program, grants, limits, output, .. } = &self.settings;
        Ok(Settings {
            is_program: *is_program,
            grants: grants.clone(),
            limits: *limits,
            output: output.clone(),
            parent: Some(parent),
            ..Settings::default()
        })
    }
}
