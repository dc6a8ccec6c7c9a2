//! Has the examples in the manual compiled. The tests are in `tests/`.

#[cfg(doctest)]
#[doc = include_str!("../../../docs/ecosystem.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/event-loop.md")]
struct EventLoopPage;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/diagnostics.md")]
struct DiagnosticsPage;
