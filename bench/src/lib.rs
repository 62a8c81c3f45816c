//! Load programs for Hailwire and its peers.
