//! The public cancel API. It is re-exported from [`crate::cancel`], which has only the tree.

mod listen;
mod source;
mod token;
mod within;

pub use listen::{Cancellable, WaitForCancel, cancellable, cancelled, cause, check, deadline};
pub use source::Source;
pub use token::{Registration, Token, WaitForToken};
pub use within::{
    Scoped, shield, shield_async, with_deadline, with_deadline_async, with_timeout, with_timeout_async,
    with_token, with_token_async,
};
