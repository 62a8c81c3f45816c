//! MCP over streamable HTTP. Each request stands alone, so any node can answer it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::body::Body;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Extension, Router};
use hailwire_client::Client;
use hailwire_protocol::{ErrorCode, Limits, Visitor};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use super::caller::{Caller, Place};
use super::server::{Callers, Server};
use crate::gateway::{self, Gateway};
use crate::oauth;

/// Has the room tools for anyone, and asks for a sign-in when a call needs one.
const OPEN_PATH: &str = "/mcp";
/// Asks for a sign-in at once, for hosts that sign in only when they are first refused.
const AGENT_PATH: &str = "/mcp/agent";
pub(crate) const PATHS: [&str; 2] = [OPEN_PATH, AGENT_PATH];

/// A byte of text takes up to six in JSON.
const ESCAPED_BYTES: usize = 6;

/// The MCP endpoint of a relay with these `limits`.
pub fn router(gateway: Gateway, limits: &Limits) -> Router {
    let [room_text, request] = [limits.room_text, limits.request]
        .map(|size| usize::try_from(size.bytes()).unwrap_or(usize::MAX));
    let largest = room_text.saturating_mul(ESCAPED_BYTES).saturating_add(request);
    PATHS.into_iter().fold(Router::new(), |routes, path| {
        let endpoint = Endpoint { gateway: gateway.clone(), path, largest };
        routes.route(path, post(|Extension(visitor), request| endpoint.answer(visitor, request)))
    })
}

#[derive(Clone)]
struct Endpoint {
    gateway: Gateway,
    path: &'static str,
    largest: usize,
}

impl Endpoint {
    async fn answer(self, visitor: Visitor, request: Request) -> Response {
        let challenge =
            |why, had_token| oauth::challenge(&visitor.base_url, self.path, why, had_token);
        let agent = match self.gateway.agent(&visitor, request.headers()).await {
            Ok(None) if self.path == AGENT_PATH => return challenge(gateway::no_token(), false),
            Ok(agent) => agent,
            Err(why) if why.error == ErrorCode::Unauthorized => return challenge(why, true),
            Err(why) => return gateway::refuse(why),
        };
        let (head, body) = request.into_parts();
        let request = match gateway::read_body(body, self.largest).await {
            Ok(body) => Request::from_parts(head, Body::from(body)),
            Err(why) => return gateway::refuse(why),
        };
        let visit = Visit {
            is_signed_in: agent.is_some(),
            client: agent.unwrap_or_else(|| self.gateway.guest(&visitor)),
            place: Place::Relay { stopping: self.gateway.stopping.clone() },
            wants_sign_in: Arc::default(),
        };
        let wants_sign_in = Arc::clone(&visit.wants_sign_in);
        // The relay's front door has checked `Host` and `Origin`, for all its names.
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_max_request_body_bytes(self.largest);
        let server = move || Ok(Server(visit.clone()));
        let sessions = Arc::new(NeverSessionManager::default());
        let response = StreamableHttpService::new(server, sessions, config).handle(request).await;
        // Hosts start OAuth on a 401 alone: a tool's error only goes to the model.
        if wants_sign_in.load(Ordering::Acquire) {
            return challenge(gateway::no_token(), false);
        }
        response.into_response()
    }
}

/// The sender of one request.
#[derive(Clone)]
struct Visit {
    client: Client,
    is_signed_in: bool,
    place: Place,
    wants_sign_in: Arc<AtomicBool>,
}

impl Callers for Visit {
    fn caller(&self) -> Caller {
        let (client, place) = (self.client.clone(), self.place.clone());
        if self.is_signed_in {
            Caller::agent(client, place)
        } else {
            Caller::stranger(client, place, gateway::no_token().into())
        }
    }

    fn lists_mail_tools(&self) -> bool {
        self.is_signed_in
    }

    fn ask_to_sign_in(&self) {
        self.wants_sign_in.store(true, Ordering::Release);
    }
}
