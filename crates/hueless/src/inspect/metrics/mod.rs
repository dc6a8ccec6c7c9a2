//! Counts and gauges of a runtime.
