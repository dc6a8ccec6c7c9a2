//! Fibers on glibc's malloc, in the wrapper.

use hueless::alloc::PerWorker;

#[global_allocator]
static ALLOCATOR: PerWorker<std::alloc::System> = PerWorker::new(std::alloc::System);

fn main() {
    yardstick::fiber_memory::used_sleepers();
}
