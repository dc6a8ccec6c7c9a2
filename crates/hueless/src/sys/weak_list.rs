//! A list of shared values that does not keep them alive.

use std::sync::{Arc, Weak};

use super::sync::unpoisoned;
use super::unhooked::Mutex;

pub(crate) struct WeakList<T: ?Sized>(Mutex<Vec<Weak<T>>>);

impl<T: ?Sized> WeakList<T> {
    pub(crate) const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    pub(crate) fn push(&self, value: Weak<T>) {
        let mut list = unpoisoned(self.0.lock());
        if list.len() == list.capacity() {
            list.retain(|value| value.strong_count() > 0);
            // Room for as many again, so that the sweeps take constant time for each push.
            let kept = list.len();
            list.shrink_to(2 * kept);
            list.reserve(kept);
        }
        list.push(value);
    }

    pub(crate) fn alive(&self) -> Vec<Arc<T>> {
        unpoisoned(self.0.lock()).iter().filter_map(Weak::upgrade).collect()
    }
}

impl<T: ?Sized> Default for WeakList<T> {
    fn default() -> Self {
        Self::new()
    }
}
