//! The standard streams.

use std::sync::{Arc, LazyLock};

use super::{Blocking, Descriptor, Device, blocking_reads, blocking_writes, descriptor_traits, view_method};

macro_rules! standard_stream {
    ($(#[$doc:meta])+ $name:ident, $function:ident) => {
        $(#[$doc])+
        pub struct $name(Blocking);

        #[doc = concat!("A handle to the process's [`", stringify!($name), "`].")]
        pub fn $function() -> $name {
            // One for the process, since a poller takes each descriptor only once.
            static DEVICE: LazyLock<Arc<Device<Descriptor>>> =
                LazyLock::new(|| Arc::new(Device::new(Descriptor::$name)));
            $name(Blocking::new(DEVICE.clone()))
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
    /// It has no buffer, and does not see what [`std::io::stdin`] has buffered. A read that is cancelled
    /// or dropped has taken nothing.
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
    /// It has no buffer. A write comes out after what `print!` was given before it.
    Stdout, stdout
}

standard_stream! {
    /// Standard error, which behaves as [`Stdout`] does.
    Stderr, stderr
}

blocking_reads!(Stdin);
blocking_writes!(Stdout);
blocking_writes!(Stderr);
