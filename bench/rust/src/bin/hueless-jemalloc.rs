//! Fibers on jemalloc, in the wrapper.

use hueless::alloc::PerWorker;

#[global_allocator]
static ALLOCATOR: PerWorker<tikv_jemallocator::Jemalloc> = PerWorker::new(tikv_jemallocator::Jemalloc);

fn main() {
    yardstick::fiber_memory::used_sleepers();
}
