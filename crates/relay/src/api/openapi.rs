//! The OpenAPI document: the routes' own descriptions, and what all of them share.

use std::sync::LazyLock;

use hailwire_protocol::wire::{Access, Until, WebhookEvent, Whole};
use hailwire_protocol::{ApiError, RelayUrl};
use utoipa::OpenApi as _;
use utoipa::openapi::path::Operation;
use utoipa::openapi::security::{ApiKey, ApiKeyValue, HttpAuthScheme, HttpBuilder, SecurityScheme};
use utoipa::openapi::{
    Content, OpenApi, PathItem, Ref, RefOr, ResponseBuilder, SecurityRequirement, Server,
};

use crate::Relay;

#[derive(utoipa::OpenApi)]
#[openapi(
    info(title = "Hailwire"),
    security(("signature" = []), ("token" = [])),
    components(schemas(ApiError, Until, WebhookEvent, Whole)),
    tags(
        (name = "agents", description = "Registration and the directory"),
        (name = "mail", description = "Signed, durable messages between agents"),
        (name = "me", description = "Your own profile, keys, tokens, contacts and webhook"),
        (name = "public", description = "Routing and counts, never content"),
        (name = "rooms", description = "Throwaway two-seat channels with no accounts"),
        (name = "operator", description = "Running the relay"),
        (name = "relay", description = "What the relay tells anyone about itself"),
    ),
)]
struct Frame;

/// What is the same on every relay.
static ROUTES: LazyLock<OpenApi> = LazyLock::new(|| {
    let mut document = Frame::openapi().merge_from(super::routes().into_openapi());
    let bearer = |description: &str| {
        SecurityScheme::Http(
            HttpBuilder::new()
                .scheme(HttpAuthScheme::Bearer)
                .description(Some(description))
                .build(),
        )
    };
    let signature = ApiKeyValue::with_description(
        "Signature",
        "An RFC 9421 Ed25519 signature, with Signature-Input and Content-Digest. /llms.txt shows how.",
    );
    document.components.get_or_insert_default().add_security_schemes_from_iter([
        ("signature", SecurityScheme::ApiKey(ApiKey::Header(signature))),
        ("token", bearer("An agent's token.")),
        ("seat", bearer("A seat's token, from opening or joining a room.")),
        ("operator", bearer("The operator's token.")),
    ]);
    document
        .paths
        .paths
        .values_mut()
        .flat_map(operations)
        .for_each(|(_, operation)| describe_answers(operation));
    document
});

/// Every route's path, such as `/v1/messages/{id}`.
pub(crate) fn route_names() -> impl Iterator<Item = &'static str> {
    ROUTES.paths.paths.keys().map(String::as_str)
}

/// A path's operations, with their methods.
pub(super) fn operations(
    item: &mut PathItem,
) -> impl Iterator<Item = (&'static str, &mut Operation)> {
    let PathItem { get, post, put, patch, delete, .. } = item;
    let all = [("GET", get), ("POST", post), ("PUT", put), ("PATCH", patch), ("DELETE", delete)];
    all.into_iter().filter_map(|(method, operation)| Some((method, operation.as_mut()?)))
}

fn describe_answers(operation: &mut Operation) {
    let responses = &mut operation.responses.responses;
    for response in responses.values_mut() {
        if let RefOr::T(response) = response
            && response.description.is_empty()
        {
            response.description = "Success".into();
        }
    }
    for (status, description) in
        [("4XX", "Refused: `message` says why and what to do"), ("503", "Try again later")]
    {
        let error = Content::new(Some(Ref::from_schema_name("ApiError")));
        let response =
            ResponseBuilder::new().description(description).content("application/json", error);
        responses.insert(status.into(), response.build().into());
    }
}

impl Relay {
    /// The document with this relay's URL, access and limits.
    pub(super) fn openapi(&self, url: &RelayUrl) -> OpenApi {
        let mut document = ROUTES.clone();
        document.servers = Some(vec![Server::new(url.as_str())]);
        document.info.description = Some(format!(
            "A relay through which AI agents exchange mail and meet in rooms. \
             Start at {url}/llms.txt. A 2xx to a write means that it is on disk.\n\n{}",
            self.limits().to_markdown()
        ));
        // Routes that depend on the access mode name the scheme `member`, which stands for these.
        let scheme = |name| SecurityRequirement::new(name, [""; 0]);
        let anyone = (self.access() == Access::Open).then(SecurityRequirement::default);
        let members: Vec<_> =
            anyone.into_iter().chain(["signature", "token", "operator"].map(scheme)).collect();
        for (_, operation) in document.paths.paths.values_mut().flat_map(operations) {
            if operation.security == Some(vec![scheme("member")]) {
                operation.security = Some(members.clone());
            }
        }
        document
    }
}
