//! Other people's crates, unchanged, on hueless. All traffic stays on the loopback interface.

#[path = "../../../hueless/tests/support/mod.rs"]
mod support;

mod spans;
mod tokio_bridge;
