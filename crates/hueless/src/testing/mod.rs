//! Tests that take no real time, fail when they are stuck, and can be replayed.
//!
//! `#[hueless::test]` runs a function, sync or async, on the real scheduler with a clock that jumps when
//! all tasks wait. A seed decides the order of the tasks. The test fails with a dump on a deadlock, on a
//! task that outlives it, and on a panic that nobody joined. [`Test`] is the same as a function, and has
//! the settings. With [`simulate_network`](Test::simulate_network), sockets follow the clock and the seed too.
//!
//! ```
//! use hueless::{channel, prelude::*, testing, time};
//! use std::time::Duration;
//!
//! testing::Test::new().seeds(20).check(|| {
//!     let (start, (sender, receiver)) = (time::now(), channel::bounded(1));
//!     hueless::spawn(async move {
//!         time::sleep(Duration::from_secs(3600)).await.unwrap();
//!         sender.send("late").await.unwrap();
//!     });
//!     testing::idle().wait();
//!     assert!(receiver.is_empty());
//!     assert_eq!(receiver.recv().wait(), Ok("late"));
//!     assert_eq!(time::now() - start, Duration::from_secs(3600));
//! })?;
//! # Ok::<(), testing::Failure>(())
//! ```

mod background;
mod environment;
mod failure;
mod host;
mod inside;
mod network;
mod simulation;
mod task_tree;
mod test;
mod trial;

pub use failure::{Failure, FailureKind};
pub use host::Host;
pub use inside::{Idle, RealTime, background, idle, real_time, seed};
pub use network::{Network, network};
pub use test::Test;
