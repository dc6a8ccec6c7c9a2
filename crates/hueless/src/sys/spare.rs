//! Gives back the memory that a burst has left in a collection.

use std::collections::VecDeque;

use slab::Slab;

/// A collection keeps room for this many entries, so that ordinary use never allocates again.
const KEPT: usize = 1024;
/// A larger one shrinks once all but one in this many are gone.
const SPARSE: usize = 8;

pub(crate) trait ReleaseSpare {
    /// Call it after a removal. Its cost is constant on average.
    fn release_spare(&mut self);
}

#[inline]
pub(crate) fn is_sparse(len: usize, capacity: usize) -> bool {
    capacity > KEPT && len <= capacity / SPARSE
}

impl<T> ReleaseSpare for Vec<T> {
    #[inline]
    fn release_spare(&mut self) {
        if is_sparse(self.len(), self.capacity()) {
            self.shrink_to(2 * self.len());
        }
    }
}

impl<T> ReleaseSpare for VecDeque<T> {
    #[inline]
    fn release_spare(&mut self) {
        if is_sparse(self.len(), self.capacity()) {
            self.shrink_to(2 * self.len());
        }
    }
}

/// Keys stay as they are, so the room below the highest one in use stays too.
impl<T> ReleaseSpare for Slab<T> {
    #[inline]
    fn release_spare(&mut self) {
        #[cold]
        fn shrink<T>(slab: &mut Slab<T>) {
            /// Shrinking walks all the keys. With more entries than this, it is tried only when their number has halved.
            const FEW: usize = 16;
            if slab.len() < FEW || slab.len().is_power_of_two() {
                slab.shrink_to_fit();
            }
        }
        if is_sparse(self.len(), self.capacity()) {
            shrink(self);
        }
    }
}
