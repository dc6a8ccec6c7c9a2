//! The cancel tree under every interleaving.

use std::sync::Arc;
use std::task::{Wake, Waker};

use loom::sync::atomic::AtomicUsize;
use loom::sync::atomic::Ordering::Relaxed;
use loom::thread;

use super::{Cause, Member, Node, Reason};

#[derive(Default)]
struct Wakes(AtomicUsize);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, Relaxed);
    }
}

fn cancel_aside(node: &Arc<Node>, cause: Cause) -> thread::JoinHandle<()> {
    let node = node.clone();
    thread::spawn(move || node.cancel_with(&cause))
}

fn text(node: &Node) -> String {
    node.cause().expect("it is cancelled").to_string()
}

#[test]
fn a_waiter_is_refused_or_woken_once() {
    loom::model(|| {
        let root = Node::new(None);
        let (child, wakes) = (Node::new(Some(&root)), Arc::new(Wakes::default()));
        let canceller = cancel_aside(&root, Cause::bare(Reason::Requested));
        let link = child.admit(Member::Waker(Waker::from(wakes.clone())));
        canceller.join().unwrap();
        assert_eq!(wakes.0.load(Relaxed), usize::from(link.is_ok()));
    });
}

#[test]
fn a_waiter_that_leaves_during_a_cancel_is_released() {
    loom::model(|| {
        let (node, wakes) = (Node::new(None), Arc::new(Wakes::default()));
        let link = node.admit(Member::Waker(Waker::from(wakes.clone())));
        let canceller = cancel_aside(&node, Cause::bare(Reason::Requested));
        drop(link);
        canceller.join().unwrap();
        assert_eq!(Arc::strong_count(&wakes), 1);
    });
}

#[test]
fn nodes_added_during_a_cancel_get_its_cause() {
    loom::model(|| {
        let (root, adopted) = (Node::new(None), Node::new(None));
        let canceller = cancel_aside(&root, Cause::requested("stop".into()));
        let child = Node::new(Some(&root));
        let _link = child.adopt_node(&adopted);
        canceller.join().unwrap();
        assert_eq!([text(&child), text(&adopted)], ["cancelled: stop"; 2]);
    });
}

#[test]
fn a_subtree_agrees_on_which_of_two_cancels_was_first() {
    loom::model(|| {
        let (left, right) = (Node::new(None), Node::new(None));
        let linked = Node::under(&[&left, &right]);
        let leaf = Node::new(Some(&linked));
        let canceller = cancel_aside(&left, Cause::requested("left".into()));
        right.cancel(Reason::Deadline);
        canceller.join().unwrap();
        assert_eq!(text(&leaf), text(&linked));
        assert_eq!(leaf.reason(), linked.cause().map(|cause| cause.reason()));
    });
}

#[test]
fn a_cancel_passes_through_a_node_that_only_its_child_holds() {
    loom::model(|| {
        let root = Node::new(None);
        let middle = Node::new(Some(&root));
        let leaf = Node::new(Some(&middle));
        let canceller = cancel_aside(&root, Cause::bare(Reason::Requested));
        drop(middle);
        canceller.join().unwrap();
        assert_eq!(leaf.reason(), Some(Reason::Requested));
    });
}

#[test]
fn whoever_sees_a_cancel_sees_what_was_written_before_it() {
    loom::model(|| {
        let (node, written) = (Node::new(None), Arc::new(AtomicUsize::new(0)));
        let watcher = thread::spawn({
            let (node, written) = (node.clone(), written.clone());
            move || assert!(node.reason().is_none() || written.load(Relaxed) == 1)
        });
        written.store(1, Relaxed);
        node.cancel(Reason::Requested);
        watcher.join().unwrap();
    });
}
