//! The names of signals.

use std::fmt;

/// A kind of signal.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Signal(i32);

macro_rules! signals {
    ($($name:ident = $number:ident: $meaning:literal,)*) => {
        impl Signal {
            $(
                #[doc = concat!("`", stringify!($number), "`: ", $meaning, ".")]
                pub const $name: Self = Self(libc::$number);
            )*
        }

        impl fmt::Display for Signal {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match *self {
                    $(Self::$name => f.write_str(stringify!($number)),)*
                    Self(number) => write!(f, "signal {number}"),
                }
            }
        }
    };
}

signals! {
    ALARM = SIGALRM: "an alarm has gone off",
    CHILD = SIGCHLD: "a child process has ended or stopped",
    HANGUP = SIGHUP: "the terminal has gone, or a daemon is asked to reload",
    INTERRUPT = SIGINT: "Ctrl-C",
    PIPE = SIGPIPE: "a write to a pipe that has no reader",
    QUIT = SIGQUIT: "Ctrl-Backslash",
    TERMINATE = SIGTERM: "a request to stop",
    USER_1 = SIGUSR1: "whatever the program makes it mean",
    USER_2 = SIGUSR2: "whatever the program makes it mean",
    WINDOW_CHANGE = SIGWINCH: "the terminal has changed size",
}

impl Signal {
    /// The signal with this number.
    pub const fn from_raw(number: i32) -> Self {
        Self(number)
    }

    /// Its number.
    pub const fn as_raw(self) -> i32 {
        self.0
    }
}

impl fmt::Debug for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
