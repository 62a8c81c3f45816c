//! `hailwire setup`, and the hooks that it installs.

mod files;
#[cfg(unix)]
mod hooks;
