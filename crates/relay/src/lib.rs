//! Hailwire's rules and the HTTP API over them.
