//! Tests on a virtual clock and a seeded schedule.
