//! The HTTP API. A handler names its checked inputs and calls one rule; its doc comment and
//! attribute are its entry in the OpenAPI document, so the two cannot drift.

mod admin;
mod agents;
mod body;
mod describe;
mod extract;
mod files;
mod health;
mod mail;
mod me;
mod openapi;
mod public;
mod rooms;

use axum::Router;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use hailwire_protocol::ErrorCode;
pub(crate) use openapi::route_names;
use serde::Serialize;
use utoipa_axum::router::OpenApiRouter;

use crate::Relay;
use crate::json::Json;
use crate::refusal::{Refusal, Result};
use crate::rules::Made;

type Routes = OpenApiRouter<Relay>;
type Answer<T> = Result<Json<T>>;

/// The headers of server-sent events, which no proxy should hold back.
const EVENT_STREAM: [(&str, &str); 3] = [
    ("content-type", "text/event-stream"),
    ("cache-control", "no-cache, no-store"),
    ("x-accel-buffering", "no"),
];

/// One server-sent event. Its `data` is JSON.
#[derive(utoipa::ToSchema)]
#[expect(dead_code, reason = "it only describes a body")]
struct ServerEvent {
    id: Option<String>,
    data: String,
}

fn routes() -> Routes {
    [
        agents::routes,
        mail::routes,
        files::routes,
        me::routes,
        public::routes,
        rooms::routes,
        admin::routes,
        describe::routes,
        health::routes,
    ]
    .into_iter()
    .fold(Routes::new(), |all, routes| all.merge(routes()))
}

impl Relay {
    /// The API as a service. Each request must carry a [`Visitor`](hailwire_protocol::Visitor).
    pub fn api(&self) -> Router {
        Router::from(routes())
            .fallback(unknown_path)
            .method_not_allowed_fallback(wrong_method)
            .with_state(self.clone())
    }
}

// The path may hold a room's code, so neither of these repeats it.
async fn unknown_path() -> Refusal {
    ErrorCode::NotFound.because("no such path: /llms.txt and /openapi.json list them all").into()
}

async fn wrong_method(method: Method) -> Refusal {
    let message = format!("this path does not take the method {method}: see the Allow header");
    ErrorCode::MethodNotAllowed.because(message).into()
}

impl<T: Serialize> IntoResponse for Made<T> {
    fn into_response(self) -> Response {
        match self {
            Self::Now(made) => (StatusCode::CREATED, Json(made)).into_response(),
            Self::Before(made) => Json(made).into_response(),
        }
    }
}
