//! The pages that people see: a relay's own, and the inbox that `hailwire web` serves on loopback.
//!
//! Pages know only what the client tells them, with the visitor's own credentials, so they cannot
//! show more than the API would. They store nothing: a sign-in is a token in a cookie.

mod assets;
mod console;
mod cookies;
mod docs;
mod fields;
mod frame;
mod guard;
mod inbox;
mod local;
mod problem;
mod public;
mod settings;
mod show;
mod sign_in;
mod visit;

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::response::{IntoResponse, Response};
pub(crate) use cookies::signed_in_token;
pub(crate) use frame::{Frame, allow_form_target, render};
pub(crate) use guard::same_origin;
pub use local::LocalInbox;
use problem::Problem;
pub(crate) use sign_in::sign_in_first;
pub use sign_in::sign_in_link;
use visit::{Site, Visit};

type Routes = Router<Arc<Site>>;

/// A relay's pages. Any other path goes to `api`. `secret` seals the operator's cookie.
pub fn router(api: Router, secret: [u8; 32]) -> Router {
    let pages =
        public::routes().merge(docs::routes()).merge(console::routes()).merge(sign_in::routes());
    serve(Site::Relay { api, pass_key: console::PassKey(secret) }, pages.fallback(elsewhere))
}

/// Adds the inbox to `pages`, and all that any page needs around it.
fn serve(site: Site, pages: Routes) -> Router {
    let site = Arc::new(site);
    pages
        .merge(inbox::routes())
        .merge(settings::routes())
        .merge(assets::routes())
        .route_layer(from_fn(same_origin))
        .layer(from_fn_with_state(site.clone(), problem::explain))
        .with_state(site)
}

/// A path that is no page may be the API's. If not, a browser gets a page that says so.
async fn elsewhere(visit: Visit, request: Request) -> Response {
    let answer = visit.pass_to_api(request).await;
    if answer.status() == StatusCode::NOT_FOUND && visit.is_browser() {
        return Problem::no_such_page().into_response();
    }
    answer
}
