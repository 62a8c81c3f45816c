//! The frame around every page, and the headers under which a page is sent.

use askama::Template;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, REFERRER_POLICY, WWW_AUTHENTICATE,
    X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{Html, IntoResponse, Response};
use hailwire_protocol::{RelayUrl, Visitor};

use super::assets;

/// `form-action` comes last so that [`allow_form_target`] can add to it.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; frame-ancestors 'none'; form-action 'self'";

/// What `layout.html` needs. A template that extends it has this as its field `frame`.
#[derive(Debug, Clone)]
pub struct Frame {
    pub(crate) title: String,
    /// Where these pages are served.
    pub(crate) url: RelayUrl,
    /// The path of the masthead's link that is marked as current.
    pub(crate) section: &'static str,
    /// Whether this is `hailwire web`, which has the inbox and nothing else.
    pub(crate) local: bool,
}

impl Frame {
    /// The frame of a relay's page.
    pub fn new(visitor: &Visitor, title: impl Into<String>) -> Self {
        Self { title: title.into(), url: visitor.base_url.clone(), section: "", local: false }
    }

    /// What every link to another page starts with. Usually empty.
    pub fn root(&self) -> &str {
        self.url.path()
    }

    pub(crate) fn is_under(&self, section: &str) -> bool {
        self.section == section
    }

    pub(crate) fn asset(&self, name: &str) -> String {
        format!("{}/assets/{name}?v={}", self.root(), *assets::VERSION)
    }
}

/// Sends `page` with the headers that keep it from being framed, cached or scripted by others.
pub fn render(status: StatusCode, page: &impl Template) -> Response {
    let html = match page.render() {
        Ok(html) => html,
        Err(error) => {
            tracing::error!(%error, "a page could not be rendered");
            return StatusCode::INTERNAL_SERVER_ERROR.into_response();
        }
    };
    let headers = [
        (CONTENT_SECURITY_POLICY, POLICY),
        (CACHE_CONTROL, "no-store"),
        // `no-referrer` would make our own forms send `Origin: null`.
        (REFERRER_POLICY, "same-origin"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    let challenge = (status == StatusCode::UNAUTHORIZED).then_some([(WWW_AUTHENTICATE, "Bearer")]);
    (status, headers, challenge, Html(html)).into_response()
}

/// Lets a rendered page's forms be redirected to `source`: an origin, or a scheme and its colon.
///
/// A source that could say anything more to the browser is left out.
pub fn allow_form_target(page: &mut Response, source: &str) {
    let is_plain =
        source.chars().all(|sign| sign.is_ascii_alphanumeric() || ":/.-+[]".contains(sign));
    if is_plain && let Ok(policy) = HeaderValue::try_from(format!("{POLICY} {source}")) {
        page.headers_mut().insert(CONTENT_SECURITY_POLICY, policy);
    }
}
