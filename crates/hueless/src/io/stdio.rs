//! The standard streams.

use std::sync::{Arc, LazyLock};

use super::{Descriptor, Pooled, descriptor_traits, pooled_reads, pooled_writes, view_method};
use crate::driver::Source;

macro_rules! standard_stream {
    ($(#[$doc:meta])+ $name:ident, $function:ident) => {
        $(#[$doc])+
        pub struct $name(Pooled);

        #[doc = concat!("A handle to the process's [`", stringify!($name), "`].")]
        #[track_caller]
        pub fn $function() -> $name {
            // One for the process, since a poller takes each descriptor only once.
            static SOURCE: LazyLock<Arc<Source<Descriptor>>> =
                LazyLock::new(|| Arc::new(Source::new(Descriptor::$name)));
            $name(Pooled::new(SOURCE.clone()))
        }

        impl $name {
            view_method!(mut);
        }

        descriptor_traits!($name);
    };
}

standard_stream! {
    /// Standard input. A read that waits holds no thread, can be cancelled, and does not delay an exit.
    ///
    /// It has no buffer, and does not see what [`std::io::stdin`] has buffered. Keep one handle: bytes
    /// that arrive just as a read's future is dropped are kept in it for the next read.
    ///
    /// ```no_run
    /// use std::io::{BufRead, BufReader, Write};
    ///
    /// for line in BufReader::new(hueless::io::stdin()).lines() {
    ///     hueless::io::stdout().write_all(format!("{}\n", line?.len()).as_bytes())?;
    /// }
    /// # Ok::<(), std::io::Error>(())
    /// ```
    Stdin, stdin
}

standard_stream! {
    /// Standard output. Unlike `println!`, it does not block a worker when the reader falls behind.
    ///
    /// It has no buffer, and each write is a trip to the blocking pool. A write comes out after what
    /// `print!` was given before it.
    Stdout, stdout
}

standard_stream! {
    /// Standard error, which behaves as [`Stdout`] does.
    Stderr, stderr
}

pooled_reads!(Stdin);
pooled_writes!(Stdout);
pooled_writes!(Stderr);
