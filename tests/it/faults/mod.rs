//! What an operator relies on: stopping, surviving, and being watched. The faults that need Linux
//! tools or much time are in `tests/python/ops`.

mod doctor;
mod master_key;
mod stopping;
mod watching;
