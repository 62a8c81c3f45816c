//! One request for a page: where it is served, who asks, and the client that acts for them.

use std::sync::Arc;

use axum::Router;
use axum::extract::{FromRequestParts, Request};
use axum::http::header::ACCEPT;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use hailwire_client::Client;
use hailwire_protocol::wire::Access;
use hailwire_protocol::{RelayUrl, Secret, Visitor};
use tower::ServiceExt;

use super::console::{self, PassKey};
use super::local::Owner;
use super::{Frame, Problem, signed_in_token};

/// Where the pages are served.
pub(super) enum Site {
    /// On the relay, for anyone.
    Relay { api: Router, pass_key: PassKey },
    /// On loopback, for the one agent whose keys are on this computer.
    Local(Owner),
}

pub(super) struct Visit {
    pub site: Arc<Site>,
    pub visitor: Visitor,
    pub headers: HeaderMap,
}

impl FromRequestParts<Arc<Site>> for Visit {
    type Rejection = (StatusCode, &'static str);

    async fn from_request_parts(
        parts: &mut Parts,
        site: &Arc<Site>,
    ) -> Result<Self, Self::Rejection> {
        let unwired =
            (StatusCode::INTERNAL_SERVER_ERROR, "the pages need a `Visitor` on each request");
        let visitor = parts.extensions.get::<Visitor>().ok_or(unwired)?.clone();
        Ok(Self { site: site.clone(), visitor, headers: parts.headers.clone() })
    }
}

impl Visit {
    pub fn url(&self) -> &RelayUrl {
        &self.visitor.base_url
    }

    pub fn is_local(&self) -> bool {
        matches!(*self.site, Site::Local(_))
    }

    pub fn is_browser(&self) -> bool {
        self.headers
            .get(ACCEPT)
            .and_then(|kinds| kinds.to_str().ok())
            .is_some_and(|kinds| kinds.contains("text/html"))
    }

    pub fn frame(&self, section: &'static str, title: impl Into<String>) -> Frame {
        Frame { section, local: self.is_local(), ..Frame::new(&self.visitor, title) }
    }

    pub fn redirect(&self, path: &str) -> Response {
        Redirect::to(&format!("{}{path}", self.url().path())).into_response()
    }

    /// A client for the visitor, with `token` as its only credentials.
    pub fn client(&self, token: Option<Secret>) -> Result<Client, Problem> {
        let Site::Relay { api, .. } = &*self.site else { return Err(Problem::no_such_page()) };
        let client = Client::in_process(api.clone(), self.visitor.clone());
        Ok(match token {
            Some(token) => client.with_token(token),
            None => client,
        })
    }

    /// A client for the agent that is signed in.
    pub fn agent(&self) -> Result<Client, Problem> {
        let token = signed_in_token(&self.headers, &self.visitor).ok_or_else(Problem::sign_in)?;
        match &*self.site {
            Site::Relay { .. } => self.client(Some(token)),
            Site::Local(owner) => owner.client(&token).ok_or_else(Problem::sign_in),
        }
    }

    pub async fn is_open(&self) -> Result<bool, Problem> {
        Ok(self.client(None)?.about().await?.access == Access::Open)
    }

    /// A client for the public view. It has credentials only if the relay asks for them, so that
    /// a lapsed sign-in hides nothing that a stranger could see.
    pub fn onlooker(&self, open: bool) -> Result<Client, Problem> {
        if open { self.client(None) } else { console::operator(self).or_else(|_| self.agent()) }
    }

    pub async fn pass_to_api(&self, mut request: Request) -> Response {
        // The API's router would add its path parameters to those that this one matched.
        request.extensions_mut().clear();
        request.extensions_mut().insert(self.visitor.clone());
        match &*self.site {
            Site::Relay { api, .. } => api.clone().oneshot(request).await.into_response(),
            Site::Local(_) => Problem::no_such_page().into_response(),
        }
    }
}
