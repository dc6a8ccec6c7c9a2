//! Which waits nothing can end, where any of several tasks could end one.
//!
//! A receive needs only one of its senders, so a cycle through it means nothing while another can run. This starts from
//! the tasks that can run, and frees all that those could wake. What is left is stuck.

use std::time::Duration;

/// Tasks, and sets of tasks, that wait for each other.
#[derive(Default)]
pub(super) struct Needs {
    nodes: Vec<Node>,
}

#[derive(Default)]
struct Node {
    /// Those that wait for this one.
    needed_by: Vec<usize>,
    /// How many of those that it waits for have yet to be freed, before it is.
    missing: usize,
    is_set: bool,
    is_free: bool,
}

impl Needs {
    /// The first nodes are tasks. A task is free once all that it needs are.
    pub(super) fn new(tasks: usize) -> Self {
        Self { nodes: std::iter::repeat_with(Node::default).take(tasks).collect() }
    }

    /// A set is free once any of its members is.
    pub(super) fn add_set(&mut self, is_free: bool) -> usize {
        self.nodes.push(Node { missing: usize::from(!is_free), is_set: true, ..Node::default() });
        self.nodes.len() - 1
    }

    /// Gives a task a need, or a set a member.
    pub(super) fn add(&mut self, from: usize, to: usize) {
        self.nodes[to].needed_by.push(from);
        let node = &mut self.nodes[from];
        node.missing += usize::from(!node.is_set);
    }

    /// Call it once all needs have been added.
    pub(super) fn solve(&mut self) {
        self.free((0..self.nodes.len()).filter(|&node| self.nodes[node].missing == 0).collect());
    }

    /// Frees these nodes, and all that they could wake.
    pub(super) fn free(&mut self, mut pending: Vec<usize>) {
        while let Some(node) = pending.pop() {
            self.nodes[node].is_free = true;
            for waiter in std::mem::take(&mut self.nodes[node].needed_by) {
                let missing = &mut self.nodes[waiter].missing;
                pending.extend((*missing == 1).then_some(waiter));
                *missing = missing.saturating_sub(1);
            }
        }
    }

    pub(super) fn is_stuck(&self, node: usize) -> bool {
        !self.nodes[node].is_free
    }

    /// For each stuck node, the least span among the stuck `sources` that it leads to, itself included.
    pub(super) fn least(&self, mut sources: Vec<(Duration, usize)>) -> Vec<Option<Duration>> {
        let mut least = vec![None; self.nodes.len()];
        sources.sort_unstable();
        for (span, source) in sources {
            let mut pending = vec![source];
            while let Some(node) = pending.pop() {
                if self.is_stuck(node) && least[node].is_none() {
                    least[node] = Some(span);
                    pending.extend(&self.nodes[node].needed_by);
                }
            }
        }
        least
    }
}

#[cfg(all(test, not(hueless_loom)))]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_freeing_one_node_at_a_time() {
        const TASKS: usize = 8;
        const NODES: usize = 12;
        let (mut random, mut stuck) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..500 {
            let mut needs = Needs::new(TASKS);
            let mut is_free = [false; NODES];
            for is_free in &mut is_free[TASKS..] {
                *is_free = random.u8(..6) == 0;
                needs.add_set(*is_free);
            }
            let edges: Vec<_> = (0..16).map(|_| (random.usize(..NODES), random.usize(..NODES))).collect();
            edges.iter().for_each(|&(from, to)| needs.add(from, to));
            needs.solve();
            for node in (0..NODES).cycle().take(NODES * NODES) {
                let mut needed = edges.iter().filter(|edge| edge.0 == node).map(|edge| is_free[edge.1]);
                is_free[node] |= if node < TASKS { needed.all(|free| free) } else { needed.any(|free| free) };
            }
            assert_eq!(std::array::from_fn(|node| !needs.is_stuck(node)), is_free, "{edges:?}");
            stuck += usize::from(is_free[..TASKS].contains(&false));
        }
        assert!((100..500).contains(&stuck), "{stuck}");
    }
}
