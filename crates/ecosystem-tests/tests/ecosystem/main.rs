//! Other people's crates, unchanged, on hueless. All traffic stays on the loopback interface.

#[path = "../../../hueless/tests/support/mod.rs"]
mod support;

mod http;
mod tls;

mod async_crates;
mod blocking_crates;
mod event_loop;
mod example;
mod fickle_clients;
mod grpc;
mod handlers;
mod listeners;
mod plain_handlers;
mod progress;
mod server_limits;
mod server_shutdown;
mod simulated_network;
mod spans;
mod spans_at_scale;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod thread_crates;
mod tokio_bridge;

#[global_allocator]
static ALLOCATOR: hueless::alloc::PerWorker<mimalloc::MiMalloc> =
    hueless::alloc::PerWorker::new(mimalloc::MiMalloc);
