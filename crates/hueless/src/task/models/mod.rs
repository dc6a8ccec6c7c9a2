//! Models of a task's life.

mod cell;
mod fiber;
mod state;
