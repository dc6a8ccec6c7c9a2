//! `hueless run`, as a user runs it.
#![cfg(feature = "js")]

mod examples;
mod exits;
mod generator;
mod like_node;
mod loading;
mod order;
mod project;
mod scripts;
mod typescript;
