use std::error::Error;

use hueless::cancel::{self, Reason, Source};
use hueless::combine::{map, map_async, try_map, try_map_async};
use hueless::sync::Barrier;
use hueless::time::sleep;
use hueless::{prelude::*, yield_now};

use crate::support::FOR_EVER;
use crate::{Counter, everywhere, panic_of};

#[test]
fn a_map_runs_as_many_as_its_limit_takes_no_item_early_and_keeps_input_order() {
    everywhere(|| {
        for closures in [true, false] {
            let (ended, full) = (&Counter::default(), &Barrier::new(5));
            let items = (0..100).inspect(|&taken| assert!(taken < ended.get() + 5));
            let work = |n: usize| async move {
                full.arrive().await.unwrap();
                for _ in 0..n * 7 % 5 {
                    yield_now().await;
                }
                ended.add();
                n
            };
            let results =
                if closures { map(items, 5, |n| work(n).wait()) } else { map_async(items, 5, work).wait() };
            assert_eq!(results.unwrap(), (0..100).collect::<Vec<_>>());
        }
    });
}

#[test]
fn a_cancelled_map_of_an_endless_input_keeps_its_results_and_leaves_nothing_running() {
    everywhere(|| {
        for closures in [true, false] {
            let (source, stuck, ended) = (&Source::new(), &Counter::default(), &Counter::default());
            let work = |n: u32| async move {
                let _guard = ended.on_drop();
                if n >= 10 {
                    if stuck.add() == 3 {
                        source.cancel();
                    }
                    sleep(FOR_EVER).await.ok()?;
                }
                Some(n)
            };
            let run =
                || if closures { map(0.., 3, |n| work(n).wait()) } else { map_async(0.., 3, work).wait() };
            let stopped = cancel::with_token(&source.token(), run).unwrap_err();
            assert_eq!((stopped.cancelled().reason(), ended.get()), (Reason::Requested, 13));
            assert_eq!(stopped.into_results(), (0..10).map(Some).chain([None; 3]).collect::<Vec<_>>());
        }
    });
}

#[test]
fn the_first_error_of_a_try_map_ends_the_rest() {
    everywhere(|| {
        for closures in [true, false] {
            let (started, ended) = (&Counter::default(), &Counter::default());
            let work = |n: u32| async move {
                let _guard = (started.add(), ended.on_drop());
                if n == 3 {
                    return Err::<(), Box<dyn Error + Send + Sync>>("the fourth".into());
                }
                Ok(sleep(FOR_EVER).await?)
            };
            let result = if closures {
                try_map(0.., 4, |n| work(n).wait())
            } else {
                try_map_async(0.., 4, work).wait()
            };
            assert_eq!(result.unwrap_err().to_string(), "the fourth");
            assert_eq!((started.get(), ended.get()), (4, 4));
        }
        assert_eq!(try_map(1..4, 2, Ok::<_, hueless::Cancelled>), Ok(vec![1, 2, 3]));
    });
}

#[test]
fn a_panic_in_a_map_is_the_callers_and_a_limit_of_zero_is_refused() {
    everywhere(|| {
        assert_eq!(panic_of(|| map(0.., 4, |n: u64| assert!(n != 9, "the tenth"))), "the tenth");
        assert!(panic_of(|| map([1], 0, drop)).contains("limit of zero"));
    });
}
