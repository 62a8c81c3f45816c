//! The pages that people see.
#![allow(dead_code, reason = "the layout has no page yet")]

mod assets;
mod cookies;
mod frame;
mod guard;

use axum::Router;
use axum::response::Redirect;
pub use cookies::{bearer, signed_in_token};
pub use frame::{Frame, allow_form_target, render};
pub use guard::same_origin;
use hailwire_protocol::Visitor;

/// A relay's pages. Any other path goes to `api`. `secret` seals the operator's cookie.
pub fn router(api: Router, _secret: [u8; 32]) -> Router {
    assets::routes().fallback_service(api)
}

/// Sends the browser to sign in, and from there to `next`: a path and query under the relay's URL.
pub fn sign_in_first(visitor: &Visitor, next: &str) -> Redirect {
    let next: String = url::form_urlencoded::byte_serialize(next.as_bytes()).collect();
    Redirect::to(&format!("{}/inbox/sign-in?next={next}", visitor.base_url.path()))
}
