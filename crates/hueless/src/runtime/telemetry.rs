//! Reaching a runtime's metrics and its flight recorder.
