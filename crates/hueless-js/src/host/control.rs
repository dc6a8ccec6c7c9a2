//! What other threads know of an engine: whether it has stopped, and why.

use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};
use std::thread::{self, Thread};

use hueless::event_loop::RemoteHandle;

use crate::{Error, ErrorKind};

#[derive(Debug)]
pub(crate) struct Control {
    reason: OnceLock<Error>,
    remote: RemoteHandle,
    thread: Thread,
    /// For a worker, the engine that the program or the embedder started.
    root: Option<Arc<Control>>,
    workers: Mutex<Vec<Weak<Control>>>,
}

impl Control {
    /// For the engine of this thread. A worker stops when its `parent` does.
    pub(super) fn new(remote: RemoteHandle, parent: Option<&Arc<Self>>) -> Arc<Self> {
        let control = Arc::new(Self {
            reason: OnceLock::new(),
            remote,
            thread: thread::current(),
            root: parent.map(|parent| parent.root().clone()),
            workers: Mutex::default(),
        });
        if let Some(parent) = parent {
            let mut workers = parent.workers.lock().unwrap_or_else(PoisonError::into_inner);
            workers.retain(|worker| worker.strong_count() > 0);
            workers.push(Arc::downgrade(&control));
            drop(workers);
            if parent.reason().is_some() {
                control.stop(parent_has_ended());
            }
        }
        control
    }

    pub(crate) fn root(self: &Arc<Self>) -> &Arc<Self> {
        self.root.as_ref().unwrap_or(self)
    }

    /// Ends the engine and its workers, whether they compute, block or are idle. The first reason stands.
    pub(crate) fn stop(&self, reason: Error) {
        if self.reason.set(reason).is_err() {
            return;
        }
        self.thread.unpark();
        // Entering finds that it has stopped. If the loop has gone, there is nothing to wake.
        let _ = self.remote.post(|| {
            super::current().call(|_| Ok(()));
        });
        let workers = std::mem::take(&mut *self.workers.lock().unwrap_or_else(PoisonError::into_inner));
        workers.iter().filter_map(Weak::upgrade).for_each(|worker| worker.stop(parent_has_ended()));
    }

    pub(crate) fn reason(&self) -> Option<&Error> {
        self.reason.get()
    }
}

fn parent_has_ended() -> Error {
    Error::new(ErrorKind::Stopped, "the worker's parent has ended")
}
