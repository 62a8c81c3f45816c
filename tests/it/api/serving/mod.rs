//! Running a relay: how it starts, whom it lets in, what it limits, and what survives its death.

mod access;
mod durability;
mod front_door;
mod limits;
mod secrets;
mod starting;
