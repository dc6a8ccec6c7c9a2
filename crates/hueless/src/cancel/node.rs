//! The cancel tree. A node is cancelled once, and passes that on to all its members.

use std::mem::ManuallyDrop;
use std::num::NonZeroU32;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Weak};
use std::task::Waker;

use slab::Slab;

use super::{Aftermath, Cause, Reason};
use crate::sys::sync::atomic::AtomicU8;
use crate::sys::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sys::{Lock, ReleaseSpare};
use crate::task::{self, TaskRef};

/// In place of a deadline, in the clock's nanoseconds: there is none.
pub(crate) const NO_DEADLINE: u64 = u64::MAX;
/// There is one, but its time is not fixed.
pub(crate) const SOME_DEADLINE: u64 = NO_DEADLINE - 1;

/// A cancelled node has no members, and takes no more.
pub(crate) struct Node {
    reason: AtomicU8,
    /// The earliest that will cancel it.
    deadline: AtomicU64,
    locked: Lock<Locked>,
    parent: Option<Link>,
    other_parents: Box<[Link]>,
}

#[derive(Default)]
struct Locked {
    members: Slab<Member>,
    cause: Option<Cause>,
    /// A timer that lasts as long as the node could still be cancelled by it.
    alarm: Option<Box<dyn Send>>,
    aftermath: Option<Box<Aftermath>>,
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
        Self::under(parent.as_slice())
    }

    /// A node that is cancelled with the first of `parents` to be.
    pub(crate) fn under(parents: &[&Arc<Self>]) -> Arc<Self> {
        let node = Arc::new_cyclic(|this| {
            // A link to a node that is cancelled only remembers it.
            let remembering = |parent: &Arc<Self>| Link {
                node: ManuallyDrop::new(Some(parent.clone())),
                place: NonZeroU32::MIN,
            };
            let link = |parent: &&Arc<Self>| {
                parent.admit(Member::Node(this.clone())).unwrap_or_else(|_| remembering(parent))
            };
            let mut links = parents.iter().map(link);
            let (parent, other_parents) = (links.next(), links.collect());
            let deadline = parents.iter().map(|parent| parent.deadline()).fold(NO_DEADLINE, u64::min).into();
            Self { reason: AtomicU8::new(0), deadline, locked: Lock::default(), parent, other_parents }
        });
        // A cancel during construction could not reach the node, so ask afterwards. The lock orders
        // this read with that cancel.
        if let Some(cause) = parents.iter().find_map(|parent| parent.cause()) {
            node.cancel_with(&cause);
        }
        node
    }

    #[inline]
    pub(crate) fn reason(&self) -> Option<Reason> {
        Reason::from_code(self.reason.load(Acquire))
    }

    #[inline]
    pub(crate) fn deadline(&self) -> u64 {
        self.deadline.load(Relaxed)
    }

    #[inline]
    pub(crate) fn is_timed(&self) -> bool {
        self.deadline() != NO_DEADLINE
    }

    /// Tells the subtree of a deadline. A thread that already waits there does not learn of it.
    pub(crate) fn note_deadline(&self, deadline: u64) {
        let mut descendants = Vec::new();
        self.time_members(deadline, &mut descendants);
        while let Some(node) = descendants.pop() {
            node.time_members(deadline, &mut descendants);
        }
    }

    fn time_members(&self, deadline: u64, descendants: &mut Vec<Arc<Self>>) {
        if self.deadline.fetch_min(deadline, Relaxed) <= deadline {
            return;
        }
        for (_, member) in &self.locked.lock().members {
            match member {
                // The deadline is over one of its waits, and not over the whole task.
                Member::Waker(waker) => {
                    task::target(waker).inspect(|(task, _)| _ = task.note_deadline(SOME_DEADLINE));
                }
                Member::Node(node) => descendants.extend(node.upgrade()),
                Member::Task(task) => descendants.extend(task.note_deadline(deadline).cloned()),
            }
        }
    }

    /// A hash of its address, which is all that a task's header has room for. Never zero.
    #[inline]
    pub(crate) fn mark(&self) -> u32 {
        (((std::ptr::from_ref(self).addr() as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as u32).max(1)
    }

    pub(crate) fn cause(&self) -> Option<Cause> {
        self.locked.lock().cause.clone()
    }

    /// The first of the nodes that it was made under.
    pub(crate) fn parent(&self) -> Option<&Arc<Self>> {
        self.parent.as_ref()?.node.as_ref()
    }

    /// Only for a node that is cancelled.
    pub(crate) fn with_aftermath<R>(&self, lend: impl FnOnce(&mut Aftermath) -> R) -> R {
        lend(self.locked.lock().aftermath.get_or_insert_default())
    }

    /// Adds a member for as long as the link lives, unless the node is already cancelled.
    pub(crate) fn admit(self: &Arc<Self>, member: Member) -> Result<Link, Reason> {
        let mut locked = self.locked.lock();
        match locked.cause.as_ref().map(Cause::reason) {
            None => Ok(Link {
                place: NonZeroU32::MIN.saturating_add(locked.members.insert(member) as u32),
                node: ManuallyDrop::new(Some(self.clone())),
            }),
            Some(reason) => {
                drop(locked);
                Err(reason)
            }
        }
    }

    /// Makes `task` a member, or cancels it now.
    pub(crate) fn adopt(self: &Arc<Self>, task: &TaskRef) -> Option<Link> {
        let link = self.admit(Member::Task(task.clone())).ok().inspect(|_| task.note_family(self));
        if self.is_timed() {
            task.note_deadline(self.deadline()).inspect(|node| node.note_deadline(self.deadline()));
        }
        if let Some(cause) = link.is_none().then(|| self.cause()).flatten() {
            task.expect_cancel(&cause);
            task.cancel(cause.reason());
        }
        link
    }

    /// Makes `node` a member, or cancels it now.
    pub(crate) fn adopt_node(self: &Arc<Self>, node: &Arc<Self>) -> Option<Link> {
        let link = self.admit(Member::Node(Arc::downgrade(node))).ok();
        if self.is_timed() {
            node.note_deadline(self.deadline());
        }
        if let Some(cause) = link.is_none().then(|| self.cause()).flatten() {
            node.cancel_with(&cause);
        }
        link
    }

    /// Keeps `alarm`, in place of any other, until the node is cancelled or dropped.
    pub(crate) fn keep_alarm(&self, alarm: Box<dyn Send>) {
        let mut locked = self.locked.lock();
        let _dropped_unlocked =
            if locked.cause.is_none() { locked.alarm.replace(alarm) } else { Some(alarm) };
        drop(locked);
    }

    pub(crate) fn cancel(&self, reason: Reason) {
        self.cancel_with(&Cause::bare(reason));
    }

    /// Cancels the subtree. It loops and does not recurse, since a tree may be deeper than a stack.
    pub(crate) fn cancel_with(&self, cause: &Cause) {
        let mut descendants = Vec::new();
        self.cancel_members(cause, &mut descendants);
        while let Some(node) = descendants.pop() {
            node.cancel_members(cause, &mut descendants);
        }
    }

    fn cancel_members(&self, cause: &Cause, descendants: &mut Vec<Arc<Self>>) {
        let mut locked = self.locked.lock();
        if locked.cause.is_some() {
            return;
        }
        self.reason.store(cause.reason() as u8, Release);
        let before =
            std::mem::replace(&mut *locked, Locked { cause: Some(cause.clone()), ..Locked::default() });
        drop(locked);
        for (_, member) in before.members {
            match member {
                Member::Waker(waker) => task::wake(waker),
                Member::Node(node) => descendants.extend(node.upgrade()),
                Member::Task(task) => {
                    task.expect_cancel(cause);
                    descendants.extend(task.cancel_alone(cause.reason(), false).cloned());
                }
            }
        }
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        // Frees the ancestors without recursing.
        let (mut next, mut others) = (self.parent.take(), std::mem::take(&mut self.other_parents).into_vec());
        while let Some(mut link) = next.take().or_else(|| others.pop()) {
            if let Some(mut parent) = link.leave().and_then(Arc::into_inner) {
                next = parent.parent.take();
                others.extend(std::mem::take(&mut parent.other_parents));
            }
        }
    }
}

/// A membership, which ends when this is dropped.
pub(crate) struct Link {
    /// `None` once it has ended.
    /// Only `leave` drops it, so that dropping an operation that never needed one is a single test.
    node: ManuallyDrop<Option<Arc<Node>>>,
    /// One more than its key among the members, so that an `Option<Link>` is no larger.
    place: NonZeroU32,
}

impl Default for Link {
    #[inline]
    fn default() -> Self {
        Self { node: ManuallyDrop::new(None), place: NonZeroU32::MIN }
    }
}

impl Link {
    fn key(&self) -> usize {
        self.place.get() as usize - 1
    }

    pub(crate) fn is_to(&self, node: &Arc<Node>) -> bool {
        self.node.as_ref().is_some_and(|own| Arc::ptr_eq(own, node))
    }

    /// Whether `node` would wake `waker` through this link.
    pub(crate) fn wakes(&self, node: &Arc<Node>, waker: &Waker) -> bool {
        let is_it = |member: &Member| matches!(member, Member::Waker(own) if own.will_wake(waker));
        self.is_to(node) && node.locked.lock().members.get(self.key()).is_some_and(is_it)
    }

    fn leave(&mut self) -> Option<Arc<Node>> {
        let node = self.node.take()?;
        // A cancel has taken every member, so the tasks that it wakes can skip the lock.
        if node.reason().is_none() {
            let mut locked = node.locked.lock();
            let member = locked.members.try_remove(self.key());
            locked.members.release_spare();
            drop(locked);
            drop(member);
        }
        Some(node)
    }
}

impl Drop for Link {
    #[inline(always)]
    fn drop(&mut self) {
        #[inline(never)]
        fn end(link: &mut Link) {
            link.leave();
        }
        if self.node.is_some() {
            end(self);
        }
    }
}
