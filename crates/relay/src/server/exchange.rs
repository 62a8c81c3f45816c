//! One request and its answer: through the door, to a router, and into the metrics and the log.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::extract::{MatchedPath, Request};
use axum::http::header::CONNECTION;
use axum::http::{HeaderName, HeaderValue, Method};
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use futures_util::future::{Either, ready};
use hailwire_protocol::ErrorCode;
use hyper::body::Incoming;
use tower::ServiceExt;

use super::link::Link;
use super::request_body::{self, Reception};
use super::response_body;
use crate::Relay;
use crate::refusal::Refusal;

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
/// Stands for every path that no route takes. Paths hold codes and links, and are never recorded.
const NO_ROUTE: &str = "unmatched";

/// Where requests go.
pub(super) struct Routers {
    api: Router,
    pages: Router,
    /// Names the API's routes. A layer could, but would cost every send several allocations.
    api_routes: matchit::Router<&'static str>,
}

impl Routers {
    pub(super) fn new(relay: &Relay, pages: Router) -> Self {
        let mut api_routes = matchit::Router::new();
        for route in crate::api::route_names() {
            api_routes.insert(route, route).expect("axum takes the same routes");
        }
        Self { api: relay.api(), pages: pages.layer(from_fn(name_route)), api_routes }
    }

    /// Not an `async fn`, whose future would keep space for the request while a call is parked.
    pub(super) fn answer<'a>(
        &self,
        link: &'a Arc<Link>,
        request: Request<Incoming>,
    ) -> impl Future<Output = Response> + use<'a> {
        link.begin_request();
        let (mut head, body) = request.into_parts();
        let (began, method) = (Instant::now(), method_name(&head.method));
        let route = self.api_routes.at(head.uri.path()).map_or(NO_ROUTE, |found| *found.value);
        let body = request_body::watch(link, &head, body);
        let handled = match link.relay.open_door(&head, link.peer) {
            Ok(visitor) => {
                head.extensions.insert(visitor);
                let router = if super::is_api(&head) { &self.api } else { &self.pages };
                Either::Left(router.clone().oneshot(Request::from_parts(head, body)))
            }
            Err(refusal) => Either::Right(ready(Ok(refusal.into_response()))),
        };
        AssertUnwindSafe(handled).catch_unwind().map(move |outcome| {
            let mut response = outcome.map_or_else(|_| panicked(), IntoResponse::into_response);
            let page = response.extensions_mut().remove::<MatchedPath>();
            let route = page.as_ref().map_or(route, MatchedPath::as_str);
            let (mut response, now) = (settle(link, response), Instant::now());
            let id = hex::encode(rand::random::<[u8; 8]>());
            link.relay.metrics.record(&id, method, route, response.status(), now - began);
            response.headers_mut().insert(REQUEST_ID, id.try_into().expect("it is ASCII"));
            response_body::watch(link, response, now)
        })
    }
}

/// Replaces an answer that found no space, or that was to a body which the server itself cut off.
fn settle(link: &Link, response: Response<Body>) -> Response {
    let reception = *link.reception.lock();
    let claim = response_body::claim(link, &response).unwrap_or(0);
    let mut response = match reception {
        Reception::TooLong => {
            let most = link.relay.largest_request();
            let message = format!("the request is over {most} bytes: send large content as a file");
            Refusal(ErrorCode::TooLarge.because(message)).into_response()
        }
        Reception::Whole | Reception::Unfinished if link.hold(claim) => response,
        _ => link.crowded().into_response(),
    };
    if reception != Reception::Whole {
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

fn panicked() -> Response {
    let message = "the relay failed on this request: give its operator the X-Request-Id header";
    Refusal::unavailable(message).into_response()
}

async fn name_route(request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().cloned();
    let mut response = next.run(request).await;
    if let Some(route) = route {
        response.extensions_mut().insert(route);
    }
    response
}

/// A caller can make up methods, and must not make up series of metrics with them.
fn method_name(method: &Method) -> &'static str {
    let known = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];
    known.into_iter().find(|name| *name == method.as_str()).unwrap_or("other")
}
