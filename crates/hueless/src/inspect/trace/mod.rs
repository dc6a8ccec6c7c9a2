//! What the flight recorder has kept.
