//! The inspector's setting.
