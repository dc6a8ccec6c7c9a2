//! A peer's plain tasks, for the workloads in which hueless has a scope that can be cancelled.

// Not every peer has every workload.
#![allow(dead_code)]

use crate::rt;
use std::collections::VecDeque;

pub struct Group<T>(VecDeque<rt::Task<T>>);

impl<T: Send + 'static> Group<T> {
    pub fn new() -> Self {
        Self(VecDeque::new())
    }

    pub fn spawn(&mut self, future: impl Future<Output = T> + Send + 'static) {
        self.0.push_back(rt::spawn(future));
    }

    pub async fn next(&mut self) -> Option<T> {
        let output = rt::join_by_ref(self.0.front_mut()?).await;
        self.0.pop_front();
        Some(output)
    }

    pub fn cancel(&mut self) {
        self.0.drain(..).for_each(rt::abort);
    }
}

impl Group<()> {
    /// Starts a task that nobody will join.
    pub fn detach(&mut self, future: impl Future<Output = ()> + Send + 'static) {
        rt::detach(rt::spawn(future));
    }
}
