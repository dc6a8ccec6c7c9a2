//! Models of the queues, and of how workers sleep, wake and lose their seats.

mod crew;
mod queues;
