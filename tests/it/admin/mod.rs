//! `hailwire admin`, run as the operator runs it.

mod moderation;
