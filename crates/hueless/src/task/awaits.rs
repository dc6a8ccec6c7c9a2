//! The traced futures that one task is in, as a tree.

use std::borrow::Cow;

use slab::Slab;

use crate::report::Site;

#[derive(Default)]
pub(crate) struct Awaits {
    entries: Slab<Entry>,
    /// The entry whose future is being polled.
    pub(crate) polling: Option<usize>,
    added: u64,
}

struct Entry {
    name: Cow<'static, str>,
    site: Site,
    parent: Option<usize>,
    order: u64,
}

impl Awaits {
    /// Adds an entry under the one that is being polled.
    pub(crate) fn add(&mut self, name: Cow<'static, str>, site: Site) -> usize {
        self.added += 1;
        self.entries.insert(Entry { name, site, parent: self.polling, order: self.added })
    }

    pub(crate) fn remove(&mut self, key: usize) {
        self.entries.remove(key);
    }

    /// Each entry with its depth, before those under it.
    pub(crate) fn outline(&self) -> Vec<(u32, Cow<'static, str>, Site)> {
        // A future can outlive the one that first polled it, whose key may then be a later entry's.
        let parent_of = |entry: &Entry| {
            entry.parent.filter(|&key| self.entries.get(key).is_some_and(|parent| parent.order < entry.order))
        };
        let mut by_parent: Vec<_> =
            self.entries.iter().map(|(key, entry)| (parent_of(entry), entry.order, key)).collect();
        by_parent.sort_unstable();
        let children = |parent: Option<usize>| {
            let (start, end) = (
                by_parent.partition_point(|&(of, ..)| of < parent),
                by_parent.partition_point(|&(of, ..)| of <= parent),
            );
            by_parent[start..end].iter().rev().map(|&(.., key)| key)
        };
        let mut pending: Vec<(u32, usize)> = children(None).map(|key| (0, key)).collect();
        let mut outline = Vec::with_capacity(self.entries.len());
        while let Some((depth, key)) = pending.pop() {
            outline.push((depth, self.entries[key].name.clone(), self.entries[key].site));
            pending.extend(children(Some(key)).map(|child| (depth + 1, child)));
        }
        outline
    }
}
