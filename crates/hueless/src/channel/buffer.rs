//! A channel's values, in blocks. It grows without copying many, and shrinks as it is drained.

use std::collections::VecDeque;

use crate::sys::ReleaseSpare;

/// The most that is kept when the channel is empty, and the most that is copied under its lock.
const BLOCK_BYTES: usize = 32 << 10;

pub(super) struct Buffer<T> {
    /// The oldest values. It is empty only if all is.
    first: VecDeque<T>,
    /// How many are in `rest`.
    in_rest: usize,
    /// No block is empty.
    rest: VecDeque<VecDeque<T>>,
}

impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Self { first: VecDeque::new(), in_rest: 0, rest: VecDeque::new() }
    }
}

impl<T> Buffer<T> {
    const BLOCK: usize = match BLOCK_BYTES.checked_div(size_of::<T>()) {
        Some(0) => 1,
        Some(count) => count,
        None => usize::MAX,
    };

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.first.len() + self.in_rest
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.first.is_empty()
    }

    #[inline(always)]
    pub(super) fn push_back(&mut self, value: T) {
        if self.in_rest == 0 && self.first.len() < Self::BLOCK {
            self.first.push_back(value);
        } else {
            self.push_to_rest(value);
        }
    }

    #[inline(never)]
    fn push_to_rest(&mut self, value: T) {
        if self.rest.back().is_none_or(|last| last.len() == Self::BLOCK) {
            self.rest.push_back(VecDeque::with_capacity(Self::BLOCK));
        }
        self.rest.back_mut().expect("there is a block").push_back(value);
        self.in_rest += 1;
    }

    pub(super) fn push_front(&mut self, value: T) {
        self.first.push_front(value);
    }

    #[inline(always)]
    pub(super) fn pop_front(&mut self) -> Option<T> {
        if self.in_rest != 0 && self.first.len() == 1 {
            return self.pop_last_of_block();
        }
        self.first.pop_front()
    }

    #[inline(never)]
    fn pop_last_of_block(&mut self) -> Option<T> {
        let next = self.rest.pop_front()?;
        self.rest.release_spare();
        self.in_rest -= next.len();
        std::mem::replace(&mut self.first, next).pop_front()
    }
}

#[cfg(all(test, not(hueless_loom)))]
mod tests {
    use super::*;

    #[test]
    fn it_acts_as_a_deque_across_blocks() {
        type Value = [u64; 1024];
        assert_eq!(Buffer::<Value>::BLOCK, 4);
        let (mut random, mut buffer, mut model) =
            (fastrand::Rng::with_seed(1), Buffer::default(), VecDeque::new());
        for number in 0..5000 {
            let (value, is_filling): (Value, _) = ([number; 1024], number / 50 % 2 == 0);
            match random.u8(..10) {
                0 => _ = (buffer.push_front(value), model.push_front(value)),
                roll if (roll > 1) == is_filling => _ = (buffer.push_back(value), model.push_back(value)),
                _ => assert_eq!(buffer.pop_front(), model.pop_front()),
            }
            assert_eq!((buffer.len(), buffer.is_empty()), (model.len(), model.is_empty()));
        }
    }
}
