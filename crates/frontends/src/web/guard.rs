//! Keeps other sites from acting through a signed-in browser.

use axum::extract::Request;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use hailwire_protocol::ErrorCode;

use super::Problem;

/// Middleware that refuses a form which the browser says was posted from elsewhere.
///
/// Browsers that do not say send `Origin`, which the front door has checked.
pub async fn same_origin(request: Request, next: Next) -> Response {
    let site = request.headers().get("sec-fetch-site");
    if request.method().is_safe() || site.is_none_or(|site| site == "same-origin" || site == "none")
    {
        return next.run(request).await;
    }
    Problem(
        ErrorCode::Forbidden.because("this form was sent from another site, so nothing was done"),
    )
    .into_response()
}
