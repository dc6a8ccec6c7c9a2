//! Futexes, under std's locks and channels.

use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Barrier, Condvar, LazyLock, Mutex, RwLock, mpsc};
use std::{io, ptr, thread};

use crate::{MS, join, parked, run, run_on};

#[test]
fn a_mutex_and_a_read_write_lock_may_be_held_across_a_sleep() {
    run(|| {
        let locks = Arc::new((Mutex::new(0), RwLock::new(0)));
        let (mut guard, mut writing) = (locks.0.lock().unwrap(), locks.1.write().unwrap());
        let [first, second, third] = [0; 3].map(|_| locks.clone());
        let locker = parked(move || *first.0.lock().unwrap());
        let readers = [parked(move || *second.1.read().unwrap()), parked(move || *third.1.write().unwrap())];
        thread::sleep(MS);
        (*guard, *writing) = (1, 2);
        drop((guard, writing));
        assert_eq!((join(locker), readers.map(join)), (1, [2, 2]));
    });
}

#[test]
fn a_condition_variable_wakes_one_or_all_and_times_out() {
    run(|| {
        let shared = Arc::new((Mutex::new(0), Condvar::new()));
        let take = |_| {
            let shared = shared.clone();
            parked(move || *shared.1.wait_while(shared.0.lock().unwrap(), |left| *left == 0).unwrap() -= 1)
        };
        let [first, second, third] = [0; 3].map(take);
        *shared.0.lock().unwrap() = 3;
        shared.1.notify_one();
        join(first);
        assert!(!second.is_finished() && !third.is_finished());
        shared.1.notify_all();
        [second, third].into_iter().for_each(join);
        assert!(shared.1.wait_timeout(shared.0.lock().unwrap(), MS).unwrap().1.timed_out());
    });
}

#[test]
fn channels_once_barriers_and_park_work_between_tasks() {
    static SLOW: LazyLock<u32> = LazyLock::new(|| *GATE.lock().unwrap());
    static GATE: Mutex<u32> = Mutex::new(7);
    run(|| {
        let (gate, readers) = (GATE.lock(), [parked(|| *SLOW), parked(|| *SLOW)]);
        drop(gate);
        assert_eq!(readers.map(join), [7, 7]);

        let (sender, receiver) = mpsc::channel::<thread::Thread>();
        assert_eq!(receiver.recv_timeout(MS).err(), Some(mpsc::RecvTimeoutError::Timeout));
        let sleeper = parked(move || (sender.send(thread::current()), thread::park()).0);
        receiver.recv().unwrap().unpark();
        join(sleeper).unwrap();

        let barrier = Arc::new(Barrier::new(2));
        let theirs = barrier.clone();
        let first = parked(move || theirs.wait().is_leader());
        assert_ne!(barrier.wait().is_leader(), join(first));
    });
}

#[test]
fn a_raw_futex_has_the_kernels_results() {
    fn futex(word: &AtomicU32, operation: i32, value: u32, bits: u32) -> Result<i64, i32> {
        let limit = libc::timespec { tv_sec: 0, tv_nsec: 1000 };
        let limit = if operation == libc::FUTEX_WAIT { &raw const limit } else { ptr::null() };
        let operation = operation | libc::FUTEX_PRIVATE_FLAG;
        match unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), operation, value, limit, 0usize, bits) }
        {
            -1 => Err(io::Error::last_os_error().raw_os_error().unwrap()),
            count => Ok(count),
        }
    }
    static WORD: AtomicU32 = AtomicU32::new(5);
    run(|| {
        assert_eq!(futex(&WORD, libc::FUTEX_WAIT, 4, 0), Err(libc::EAGAIN));
        assert_eq!(futex(&WORD, libc::FUTEX_WAIT, 5, 0), Err(libc::ETIMEDOUT));
        assert_eq!(futex(&WORD, libc::FUTEX_WAIT_BITSET, 5, 0), Err(libc::EINVAL));
        let waiters = [1, 2, 2].map(|bits| parked(move || futex(&WORD, libc::FUTEX_WAIT_BITSET, 5, bits)));
        let wakes = [(9, 4), (1, 2), (9, 3), (9, 3)]
            .map(|(most, bits)| futex(&WORD, libc::FUTEX_WAKE_BITSET, most, bits));
        assert_eq!((wakes, waiters.map(join)), ([0, 1, 2, 0].map(Ok), [Ok(0); 3]));
    });
}

/// Tasks, threads and calls of `blocking` share every lock, and hold them across waits.
#[test]
fn no_wake_up_is_lost_between_tasks_and_threads() {
    const TASKS: u64 = 12;
    const THREADS: u64 = 3;
    const ROUNDS: u64 = 400;
    let shared = Arc::new((Mutex::new(0), RwLock::new([0, 0]), Barrier::new((TASKS + THREADS) as usize)));
    let (sender, receiver) = mpsc::sync_channel(1);
    let work = |seed| {
        let (shared, sender) = (shared.clone(), sender.clone());
        move || {
            let mut random = fastrand::Rng::with_seed(seed);
            for round in 0..ROUNDS {
                let mut guard = shared.0.lock().unwrap();
                let before = *guard;
                if random.u8(..4) == 0 {
                    thread::yield_now();
                }
                *guard = before + 1;
                drop(guard);
                match random.u8(..8) {
                    0 => shared
                        .1
                        .write()
                        .unwrap()
                        .iter_mut()
                        .for_each(|half| (*half += 1, thread::yield_now()).0),
                    1 => hueless::blocking(|| drop(shared.0.lock())),
                    2 => thread::park_timeout(MS / 50),
                    _ => assert!(shared.1.read().is_ok_and(|halves| halves[0] == halves[1])),
                }
                sender.send(1).unwrap();
                if round % 50 == 0 {
                    shared.2.wait();
                }
            }
        }
    };
    hueless_std::install().unwrap();
    let threads: Vec<_> = (0..THREADS).map(|seed| thread::spawn(work(seed))).collect();
    let tasks: Vec<_> = (THREADS..THREADS + TASKS).map(work).collect();
    drop(sender);
    let received: u64 = run_on(hueless::Runtime::builder().workers(2).on_report(|_| {}), move || {
        tasks.into_iter().for_each(|task| drop(hueless::go(task)));
        receiver.iter().sum()
    });
    threads.into_iter().for_each(|thread| thread.join().unwrap());
    assert_eq!([received, *shared.0.lock().unwrap()], [(TASKS + THREADS) * ROUNDS; 2]);
}
