//! Mail: writing, sealing and sending it; waiting for it, verifying and opening it.

mod body;
mod draft;
mod opening;
mod reading;
mod received;
mod repeats;
mod sending;
mod waiting;

pub use body::Body;
pub use draft::{Draft, NotSealed, Sealing, Sent};
pub use reading::{FULL_PAGE, Folder};
pub(crate) use received::Disclosure;
pub use received::{AUTO_REPLY_DEPTH, Mail, Page};
pub use waiting::{Unread, Watch};
