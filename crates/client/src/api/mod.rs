//! The calls that carry no rule of the client's: one method for each, over the wire types.

mod agent;
mod operator;
mod probe;
mod public;

use crate::{Error, Result};

/// `id` as one segment of a path, which it must not be able to leave.
fn segment(id: &str) -> Result<&str> {
    let id = id.trim();
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    if id.is_empty() || !id.bytes().all(is_plain) {
        return Err(Error::Invalid("that is not an id: take one from the list".into()));
    }
    Ok(id)
}
