//! Models of the queues, and of how workers sleep, wake and lose their permits.

mod queues;
mod set;
