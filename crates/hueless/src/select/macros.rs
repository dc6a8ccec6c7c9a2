//! `select!` and `select_wait!`.

/// Waits in async code for the first of several operations, and runs that arm.
/// [`select_wait!`](crate::select_wait!) is the same for all other code.
///
/// ```text
/// select! {
///     biased;                                   // optional
///     pattern = future => body,
///     pattern = future, if guard => body,
///     default => body,                          // optional, and last; or `else => body`
/// }
/// ```
///
/// ```
/// use hueless::{cancel, channel, prelude::*, select, time};
/// use std::time::Duration;
///
/// let (requests, inbox) = channel::bounded::<u32>(1);
/// let (outbox, replies) = channel::bounded::<String>(0);
/// hueless::spawn(async move {
///     let mut reply = None;
///     loop {
///         select! {
///             request = inbox.recv(), if reply.is_none() => reply = Some(request?.to_string()),
///             sent = outbox.send_from(&mut reply), if reply.is_some() => sent?,
///             _ = time::sleep(Duration::from_secs(60)) => break,
///             _ = cancel::cancelled() => break,
///         }
///     }
///     std::io::Result::Ok(())
/// });
/// requests.send(7).wait().unwrap();
/// assert_eq!(replies.recv().wait().unwrap(), "7");
/// ```
///
/// - Each guard is evaluated in turn, and then its future, but only if the guard is true.
/// - Of the arms that are ready, each is as likely to be chosen. With `biased;` the first is.
/// - With `default` it does not wait: that arm is chosen if no other is ready.
/// - The futures are dropped before the body runs. The body is ordinary code of the enclosing function,
///   in which `break`, `continue`, `return` and `?` work.
/// - An output that does not match its pattern is dropped, and the select goes on without that arm. `else` is
///   chosen once no arm is left.
///
/// # Arms that wait
///
/// A `.wait()` inside an arm holds up the others. So a sleep or a tick among the arms reaches it as a cancel, as
/// [`timeout`](crate::time::timeout) does. If one of the arm's own operations fails for that, the arm has lost, and its
/// output is dropped. A failure inside `blocking` or a scope's child stays in the output. A future that only borrows, such as
/// `&mut future` or `stream.next()`, is left alone, since its work outlives the select.
///
/// # Exactly one arm
///
/// Of the channel sends and receives written as arms, only the chosen one has any effect. Any other future
/// is polled and, if it loses, dropped. This crate's timers, locks and other receives have then done
/// nothing, but an `async` block keeps whatever effects it has had so far. To go on with such a future
/// later, pin it outside and select on `&mut` it.
///
/// An unchosen send leaves its value with the sender. So an arm may use
/// [`send`](crate::channel::Sender::send) only for a `Copy` value, and
/// [`send_from`](crate::channel::Sender::send_from) for any:
///
/// ```compile_fail,E0277
/// # async fn offer(sender: hueless::channel::Sender<String>, letter: String) {
/// hueless::select! {
///     _ = sender.send(letter) => {}
///     default => {}
/// }
/// # }
/// ```
///
/// # Cancellation
///
/// A cancel of the current scope chooses the arm for [`cancel::cancelled`](crate::cancel::cancelled), or
/// failing that one for a token. Otherwise a channel arm gets it as an error, and with none of those the
/// other futures do as they would alone. A select that was waiting first takes a send or receive that
/// has become ready.
///
/// # Panics
/// If no arm is enabled, and there is no `default` or `else`.
#[macro_export]
macro_rules! select {
    ($($input:tt)*) => { $crate::__select!(start await $($input)*) };
}

/// [`select!`] for code that is not async: it waits as [`.wait()`](crate::Wait::wait) does.
///
/// ```
/// use hueless::{channel, select_wait, time};
/// use std::time::Duration;
///
/// let (_sender, receiver) = channel::bounded::<u32>(1);
/// let received = select_wait! {
///     number = receiver.recv() => number.ok(),
///     _ = time::sleep(Duration::from_millis(1)) => None,
/// };
/// assert_eq!(received, None);
/// ```
#[macro_export]
macro_rules! select_wait {
    ($($input:tt)*) => { $crate::__select!(start wait $($input)*) };
}

/// Reads one arm at each step. Hygiene makes each step's `arm` and `output` distinct variables.
#[doc(hidden)]
#[macro_export]
macro_rules! __select {
    (start $colour:tt biased; $($input:tt)*) => { $crate::__select!(read ($colour true) [] $($input)*) };
    (start $colour:tt $($input:tt)*) => { $crate::__select!(read ($colour false) [] $($input)*) };

    (read $how:tt []) => { ::core::compile_error!("a select needs at least one arm") };
    (read $how:tt $arms:tt) => { $crate::__select!(emit $how $arms (false false) ::core::unreachable!()) };
    (read $how:tt $arms:tt default => $body:expr $(,)?) => { $crate::__select!(emit $how $arms (true false) $body) };
    (read $how:tt $arms:tt else => $body:expr $(,)?) => { $crate::__select!(emit $how $arms (false true) $body) };
    (read $how:tt $arms:tt else => $($rest:tt)*) => {
        ::core::compile_error!("`else` must be the last arm of a select, which then has no `default`")
    };
    (read $how:tt $arms:tt default => $($rest:tt)*) => {
        ::core::compile_error!("`default` must be the last arm of a select")
    };
    (read $how:tt [$($arms:tt)*] $pattern:pat = $future:expr $(, if $guard:expr)? => $body:block, $($rest:tt)*) => {
        $crate::__select!(read $how [$($arms)* (arm output $pattern, $future, [$($guard)?], $body)] $($rest)*)
    };
    (read $how:tt [$($arms:tt)*] $pattern:pat = $future:expr $(, if $guard:expr)? => $body:block $($rest:tt)*) => {
        $crate::__select!(read $how [$($arms)* (arm output $pattern, $future, [$($guard)?], $body)] $($rest)*)
    };
    (read $how:tt [$($arms:tt)*] $pattern:pat = $future:expr $(, if $guard:expr)? => $body:expr $(, $($rest:tt)*)?) => {
        $crate::__select!(read $how [$($arms)* (arm output $pattern, $future, [$($guard)?], $body)] $($($rest)*)?)
    };

    (
        emit ($colour:tt $biased:tt)
        [$(($arm:ident $output:ident $pattern:pat, $future:expr, [$($guard:expr)?], $body:expr))*]
        ($has_default:tt $has_else:tt) $default:expr
    ) => {{
        $(let mut $output = ::core::option::Option::None;)*
        {
            #[allow(unused_imports)]
            use $crate::__select_support::{MarkNothing as _, PickAny as _};
            let mut selection = $crate::__select_support::Selection::new($biased, $has_default);
            $(
                let $arm = $crate::__select!(
                    guarded [$($guard)?] $crate::__select_support::Pick($future).arm().mark_if_borrowed()
                );
                let $arm = $crate::__select_support::Case::new($arm, |output| {
                    $output = $crate::__select!(if_matches $pattern, output);
                    $output.is_some()
                });
                selection.note_deadline(&$arm);
                let mut $arm = ::core::pin::pin!($arm);
            )*
            let chosen = ::core::future::poll_fn(|cx| {
                let arms: &mut [::core::pin::Pin<&mut dyn $crate::__select_support::Arm<Output = bool>>] =
                    &mut [$($arm.as_mut()),*];
                selection.poll_for_match(cx, arms, $has_else)
            });
            $crate::__select!(finish $colour chosen);
        }
        $(if let ::core::option::Option::Some(output) = $output {
            #[allow(irrefutable_let_patterns, unused_parens)]
            let ($pattern) = output else { ::core::unreachable!() };
            $body
        } else)* {
            $default
        }
    }};

    // A guard that fails moves nothing out of the value.
    (if_matches $pattern:pat, $value:ident) => {{
        #[allow(unused)]
        let (mut value, mut matches) = ($value, false);
        #[allow(unused, clippy::all, clippy::pedantic)]
        match value {
            $pattern if { matches = true; false } => ::core::unreachable!(),
            value => matches.then_some(value),
        }
    }};

    (guarded [] $arm:expr) => { ::core::option::Option::Some($arm) };
    (guarded [$guard:expr] $arm:expr) => {
        if $guard { ::core::option::Option::Some($arm) } else { ::core::option::Option::None }
    };

    (finish await $future:ident) => { $future.await };
    (finish wait $future:ident) => { $crate::Wait::wait($future) };
}
