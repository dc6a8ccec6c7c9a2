//! Patterns that may not match, and `else`.

use std::future::ready;

use hueless::{cancel, channel, prelude::*, select, select_wait};

use crate::support::run;

#[test]
fn a_loop_takes_from_channels_until_all_are_closed() {
    for capacity in [0, 4] {
        run(2, move || {
            let [first, second] = [100, 10].map(|count| {
                let (sender, receiver) = channel::bounded(capacity);
                hueless::go(move || {
                    (0..count).for_each(|_| select_wait! { sent = sender.send(1) => sent.unwrap() })
                });
                receiver
            });
            let total = hueless::spawn(async move {
                let mut total = 0;
                loop {
                    select! {
                        Ok(number) = first.recv() => total += number,
                        Ok(mut number) = second.recv() => {
                            number *= 1000;
                            total += number;
                        }
                        else => break total,
                    }
                }
            });
            assert_eq!(total.wait().unwrap(), 10_100);
        });
    }
}

#[test]
fn a_value_that_matches_is_moved_and_one_that_does_not_leaves_the_default() {
    let text = select_wait! {
        biased;
        Some((ref short, _)) = ready(None::<(String, u8)>) => short.clone(),
        Some(text) = ready(Some(String::from("moved"))) => text,
    };
    assert_eq!(text, "moved");
    assert_eq!(select_wait! { 1 | 2 = ready(3) => "arm", default => "default" }, "default");
    assert_eq!(select_wait! { () = ready(()), if false => "arm", else => "else" }, "else");
}

#[test]
fn a_cancel_that_matches_no_pattern_reaches_else() {
    run(1, || {
        let (_sender, receiver) = channel::bounded::<u8>(1);
        let choose = || select_wait! { Ok(_) = receiver.recv() => "one", Ok(_) = receiver.recv() => "two", else => "else" };
        assert_eq!(cancel::with_timeout(crate::support::MS, choose), "else");
    });
}

#[test]
#[should_panic = "add `else => ..`"]
fn with_no_arm_left_and_no_else_it_says_what_to_write() {
    select_wait! { Some(()) = ready(None) => {} }
}
