//! The cancel tree. A node is cancelled once, and passes that on to all its members.

use std::sync::{Arc, Weak};
use std::task::{Wake, Waker};

use slab::Slab;

use super::Reason;
use crate::sys::Lock;
use crate::sys::sync::atomic::AtomicU8;
use crate::sys::sync::atomic::Ordering::{Acquire, Release};
use crate::task::{self, TaskRef};

/// A cancelled node has no members, and takes no more.
pub(crate) struct Node {
    reason: AtomicU8,
    members: Lock<Slab<Member>>,
    parent: Option<Link>,
}

pub(crate) enum Member {
    /// A pending operation.
    Waker(Waker),
    Node(Weak<Node>),
    Task(TaskRef),
}

impl Node {
    /// A node that starts out cancelled if `parent` is.
    pub(crate) fn new(parent: Option<&Arc<Self>>) -> Arc<Self> {
        let node = Arc::new_cyclic(|this| Self {
            reason: AtomicU8::new(0),
            members: Lock::default(),
            parent: parent.and_then(|parent| parent.admit(Member::Node(this.clone())).ok()),
        });
        // A cancel during construction could not reach the node, so ask afterwards. The lock orders
        // this read with that cancel.
        let inherited = parent.and_then(|parent| {
            let _members = parent.members.lock();
            parent.reason()
        });
        if let Some(reason) = inherited {
            node.cancel(reason);
        }
        node
    }

    #[inline]
    pub(crate) fn reason(&self) -> Option<Reason> {
        Reason::from_code(self.reason.load(Acquire))
    }

    /// Adds a member for as long as the link lives, unless the node is already cancelled.
    pub(crate) fn admit(self: &Arc<Self>, member: Member) -> Result<Link, Reason> {
        let mut members = self.members.lock();
        match self.reason() {
            None => Ok(Link { key: members.insert(member) as u32, node: Some(self.clone()) }),
            Some(reason) => {
                drop(members);
                Err(reason)
            }
        }
    }

    /// Makes `task` a member, or cancels it now.
    pub(crate) fn adopt(self: &Arc<Self>, task: &TaskRef) -> Option<Link> {
        self.admit(Member::Task(task.clone())).inspect_err(|&reason| task.cancel(reason)).ok()
    }

    /// Cancels the subtree. It loops and does not recurse, since a tree may be deeper than a stack.
    pub(crate) fn cancel(&self, reason: Reason) {
        let mut descendants = Vec::new();
        self.cancel_members(reason, &mut descendants);
        while let Some(node) = descendants.pop() {
            node.cancel_members(reason, &mut descendants);
        }
    }

    fn cancel_members(&self, reason: Reason, descendants: &mut Vec<Arc<Self>>) {
        let mut members = self.members.lock();
        if self.reason().is_some() {
            return;
        }
        self.reason.store(reason as u8, Release);
        let taken = std::mem::take(&mut *members);
        drop(members);
        for (_, member) in taken {
            match member {
                Member::Waker(waker) => task::wake(waker),
                Member::Node(node) => descendants.extend(node.upgrade()),
                Member::Task(task) => descendants.extend(task.cancel_alone(reason, false).cloned()),
            }
        }
    }
}

/// A node is its own deadline's waker.
impl Wake for Node {
    fn wake(self: Arc<Self>) {
        self.cancel(Reason::Deadline);
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        // Frees a chain of ancestors without recursing.
        let mut link = self.parent.take();
        while let Some(mut parent) = link.and_then(|mut link| link.leave()).and_then(Arc::into_inner) {
            link = parent.parent.take();
        }
    }
}

/// A membership, which ends when this is dropped.
#[derive(Default)]
pub(crate) struct Link {
    /// `None` once it has ended.
    node: Option<Arc<Node>>,
    key: u32,
}

impl Link {
    /// Whether `node` would wake `waker` through this link.
    pub(crate) fn wakes(&self, node: &Arc<Node>, waker: &Waker) -> bool {
        self.node.as_ref().is_some_and(|own| Arc::ptr_eq(own, node))
            && matches!(node.members.lock().get(self.key as usize), Some(Member::Waker(own)) if own.will_wake(waker))
    }

    fn leave(&mut self) -> Option<Arc<Node>> {
        let node = self.node.take()?;
        let member = node.members.lock().try_remove(self.key as usize);
        drop(member);
        Some(node)
    }
}

impl Drop for Link {
    #[inline]
    fn drop(&mut self) {
        if self.node.is_some() {
            self.leave();
        }
    }
}
