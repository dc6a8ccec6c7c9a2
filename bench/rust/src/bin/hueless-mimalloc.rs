//! Fibers on mimalloc, in the wrapper.

use hueless::alloc::PerWorker;

#[global_allocator]
static ALLOCATOR: PerWorker<mimalloc::MiMalloc> = PerWorker::new(mimalloc::MiMalloc);

fn main() {
    yardstick::fiber_memory::used_sleepers();
}
