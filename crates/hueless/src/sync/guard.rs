//! What the guards of all the locks have in common.

/// Has each guard print as the value that it guards.
macro_rules! format_as_value {
    ($($guard:ty),*) => {$(
        impl<T: ?Sized + std::fmt::Debug> std::fmt::Debug for $guard {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                T::fmt(self, f)
            }
        }

        impl<T: ?Sized + std::fmt::Display> std::fmt::Display for $guard {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                T::fmt(self, f)
            }
        }
    )*};
}
pub(super) use format_as_value;
