//! The typed Hailwire client.
