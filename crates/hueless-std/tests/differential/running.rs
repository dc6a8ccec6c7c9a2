//! A call that is under way, on a thread or on a fiber.

use std::sync::Arc;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;
use std::{fs, thread};

use hueless::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Thread,
    Fiber,
}

pub enum Running<T> {
    Thread(thread::JoinHandle<T>, Arc<AtomicI32>),
    Fiber(hueless::JoinHandle<T>),
}

impl Mode {
    pub fn start<T: Send + 'static>(self, call: impl FnOnce() -> T + Send + 'static) -> Running<T> {
        if self == Self::Fiber {
            return Running::Fiber(hueless::go(call));
        }
        let id = Arc::<AtomicI32>::default();
        let told = id.clone();
        let handle = thread::spawn(move || {
            told.store(unsafe { libc::gettid() }, SeqCst);
            call()
        });
        Running::Thread(handle, id)
    }
}

impl<T> Running<T> {
    /// Waits until the call has ended or is blocked. A fiber's call that blocked its thread would hang here.
    pub fn is_blocked(&self) -> bool {
        match self {
            Self::Fiber(task) => {
                hueless::testing::idle().wait();
                !task.is_finished()
            }
            Self::Thread(thread, id) => loop {
                let is_asleep = is_asleep(id.load(SeqCst));
                if is_asleep || thread.is_finished() {
                    return !thread.is_finished();
                }
                thread::yield_now();
            },
        }
    }

    pub fn finish(self) -> T {
        match self {
            Self::Fiber(task) => task.wait().unwrap(),
            Self::Thread(thread, _) => thread.join().unwrap(),
        }
    }
}

/// A futex is only the allocator's lock.
fn is_asleep(thread: i32) -> bool {
    let read = |file| fs::read_to_string(format!("/proc/self/task/{thread}/{file}")).unwrap_or_default();
    let call = read("syscall").split(' ').next().and_then(|number| number.parse::<i64>().ok());
    call.is_some_and(|call| call >= 0 && call != libc::SYS_futex) && read("stat").contains(") S ")
}
