//! Has the examples in the manual compiled and run. The tests are in `tests/`.

#[cfg(doctest)]
#[doc = include_str!("../../../docs/blocking.md")]
struct Blocking;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/cancellation.md")]
struct Cancellation;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/channels.md")]
struct Channels;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/coming-from.md")]
struct ComingFrom;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/coordination.md")]
struct Coordination;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/diagnostics.md")]
struct Diagnostics;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/ecosystem.md")]
struct Ecosystem;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/event-loop.md")]
struct EventLoop;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/io.md")]
struct Io;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/locks.md")]
struct Locks;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/metrics.md")]
struct Metrics;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/services.md")]
struct Services;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/std-calls.md")]
struct StdCalls;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/testing.md")]
struct Testing;
