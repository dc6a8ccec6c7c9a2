//! `hueless dump`, `trace` and `top`, against runtimes in this process.

mod dump;
mod fixtures;
mod terminal;
mod top;
mod trace;
