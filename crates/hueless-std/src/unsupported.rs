//! Systems and builds in which no call can be hooked.

use hueless::Cancelled;

pub(crate) fn install() -> Result<(), String> {
    Err("hueless-std needs Linux on x86-64 or aarch64, with a dynamically linked glibc".to_owned())
}

pub(crate) fn cancellable<T>(body: impl FnOnce() -> T) -> Result<T, Cancelled> {
    Ok(body())
}
