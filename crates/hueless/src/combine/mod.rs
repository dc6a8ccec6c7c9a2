//! Running several futures at once, and a map with a concurrency limit.
//!
//! | Function | Ends with | In JavaScript |
//! |---|---|---|
//! | [`all`] | Every value, or the first error | `Promise.all` |
//! | [`all_settled`] | Every output | `Promise.allSettled` |
//! | [`race`] | The first output | `Promise.race` |
//! | [`first_ok`] | The first value, or every error | `Promise.any` |
//!
//! Each takes a tuple of two to eight futures, or anything that iterates over futures. They run inside the
//! caller's task, so they may borrow and need not be `Send`. Those that are unfinished when the outcome
//! is known are cancelled by being dropped; dropping a task's handle does not stop that task.
//!
//! A `.wait()` inside one of the futures holds up the others. Give such code a task of its own, with
//! [`scope`](crate::scope()) or [`map`](map()).
//!
//! ```
//! use hueless::{Cancelled, combine, prelude::*};
//!
//! let user = async { Ok::<_, Cancelled>("Ada") };
//! let orders = async { Ok(3) };
//! assert_eq!(combine::all((user, orders)).wait()?, ("Ada", 3));
//!
//! let squares = combine::map(1..=4, 2, |n| n * n)?;
//! assert_eq!(squares, [1, 4, 9, 16]);
//! # Ok::<(), Cancelled>(())
//! ```

// These are not built on `futures-concurrency` (7.7). Its collections visit every future at each wake-up,
// which is quadratic: joining 100,000 that wake one at a time takes 19 s there, and 16 ms here. Its tuple
// joins never drop the remaining futures once one's destructor panics, and its tuple `race_ok` needs
// `E: Debug`. Its tuple `race` would do, but does not fit the `Running` type that all four share.
mod collection;
mod join;
mod limited;
mod map;
mod set;
mod tuple;

pub use join::{All, AllSettled, FirstOk, Futures, Race, all, all_settled, first_ok, race};
pub use map::{Map, Stopped, TryMap, map, map_async, try_map, try_map_async};
