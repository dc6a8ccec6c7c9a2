use std::sync::Arc;

use hueless::prelude::*;
use hueless::sync::Mutex;
use hueless::{go, spawn, yield_now};

use crate::support::run;

#[test]
fn tasks_fibers_threads_and_other_executors_exclude_each_other() {
    const EACH: u32 = 2_000;
    async fn count(total: Arc<Mutex<u32>>) {
        for step in 0..EACH {
            let mut total = total.lock().await.unwrap();
            let before = *total;
            if step % 16 == 0 {
                yield_now().await;
            }
            *total = before + 1;
        }
    }
    run(2, || {
        let total = Arc::new(Mutex::new(0));
        let (mut tasks, mut threads) = (Vec::new(), Vec::new());
        for _ in 0..4 {
            let [a, b, c, d] = std::array::from_fn(|_| count(total.clone()));
            tasks.extend([spawn(a), go(|| b.wait())]);
            threads.push(std::thread::spawn(|| c.wait()));
            threads.push(std::thread::spawn(|| futures::executor::block_on(d)));
        }
        tasks.into_iter().for_each(|task| task.wait().unwrap());
        threads.into_iter().for_each(|thread| thread.join().unwrap());
        assert_eq!(*total.lock().wait().unwrap(), 16 * EACH);
    });
}
