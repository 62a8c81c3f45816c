//! Finding mail. Indexes kept in the commit would cost ten times the append, so they trail.
//!
//! Mail up to the watermark is indexed on disk: its lists in `runs`, its send keys in `keys`. Mail
//! past it is the `tail`, indexed in memory. A `pass` writes the tail's indexes in short sorted
//! slices and then moves the watermark. Until then, readers ignore what it has written.

pub mod keys;
mod lists;
mod pass;
pub mod runs;
mod tail;
mod walk;

pub use lists::{Entry, List, Span};
pub use pass::Pace;
pub use tail::{Recent, Tail};
pub use walk::{View, Walk};
