//! One thread that runs callbacks and tasks to completion, in phases.
