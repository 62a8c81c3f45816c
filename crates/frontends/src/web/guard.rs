//! Keeps other sites from acting through a signed-in browser.

use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

/// Middleware that refuses a form which the browser says was posted from elsewhere.
///
/// Browsers that do not say send `Origin`, which the front door has checked.
pub async fn same_origin(request: Request, next: Next) -> Response {
    let site = request.headers().get("sec-fetch-site");
    if request.method().is_safe() || site.is_none_or(|site| site == "same-origin" || site == "none")
    {
        return next.run(request).await;
    }
    let why = "This form was sent from another site, so nothing was done. Open the page here and try again.";
    (StatusCode::FORBIDDEN, why).into_response()
}
