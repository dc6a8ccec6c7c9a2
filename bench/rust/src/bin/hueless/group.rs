//! A task group under the names that the shared async workloads use.

use hueless::TaskGroup;

pub struct Group<T>(TaskGroup<T>);

impl<T: Send + 'static> Group<T> {
    pub fn new() -> Self {
        Self(TaskGroup::new())
    }

    #[track_caller]
    pub fn spawn(&mut self, future: impl Future<Output = T> + Send + 'static) {
        self.0.spawn(future);
    }

    pub async fn next(&mut self) -> Option<T> {
        self.0.join_next().await.map(Result::unwrap)
    }

    pub fn cancel(&mut self) {
        self.0.cancel();
    }
}

impl Group<()> {
    /// Starts a task that nobody will wait for, and clears away those that have ended.
    #[track_caller]
    pub fn detach(&mut self, future: impl Future<Output = ()> + Send + 'static) {
        while self.0.try_join_next().is_some() {}
        self.0.spawn(future);
    }
}
