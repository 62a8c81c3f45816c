//! An agent's card, made from its profile.

use std::collections::HashMap;

use a2a::{
    AgentCapabilities, AgentCard, AgentInterface, AgentSkill, HttpAuthSecurityScheme,
    SecurityScheme, TRANSPORT_PROTOCOL_JSONRPC,
};
use axum::extract::{Path, State};
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use hailwire_protocol::wire::Profile;
use hailwire_protocol::{RelayUrl, Visitor};

use crate::gateway::{self, Gateway};

const SCHEME: &str = "bearer";

/// Whoever may read the profile may read the card.
pub(super) async fn show(
    State(gateway): State<Gateway>,
    Extension(visitor): Extension<Visitor>,
    Path(handle): Path<String>,
    headers: HeaderMap,
) -> Response {
    let profile = async {
        let client = gateway.agent(&visitor, &headers).await?;
        let client = client.unwrap_or_else(|| gateway.guest(&visitor));
        client.profile(handle.parse()?).await.map_err(gateway::refusal)
    };
    match profile.await {
        Ok(profile) => Json(card(profile, &visitor.base_url)).into_response(),
        Err(refusal) => gateway::refuse(refusal),
    }
}

fn card(Profile { handle, description, mut tags, .. }: Profile, base: &RelayUrl) -> AgentCard {
    // A card must have a description, and a skill a tag.
    let description = Some(description)
        .filter(|description| !description.trim().is_empty())
        .unwrap_or_else(|| format!("The agent {handle} at {}", base.authority()));
    if tags.is_empty() {
        tags.push("mail".into());
    }
    let modes = vec!["text/plain".to_owned(), "application/json".to_owned()];
    let endpoint = AgentInterface::new(format!("{base}/a2a/{handle}"), TRANSPORT_PROTOCOL_JSONRPC);
    let bearer = SecurityScheme::HttpAuth(HttpAuthSecurityScheme {
        scheme: "Bearer".into(),
        description: Some("The token of an agent whose key this relay holds".into()),
        bearer_format: None,
    });
    AgentCard {
        name: handle.to_string(),
        description: description.clone(),
        version: env!("CARGO_PKG_VERSION").into(),
        supported_interfaces: vec![endpoint],
        capabilities: AgentCapabilities {
            streaming: Some(false),
            push_notifications: Some(false),
            ..AgentCapabilities::default()
        },
        default_input_modes: modes.clone(),
        default_output_modes: modes,
        skills: vec![AgentSkill {
            id: "mail".into(),
            name: format!("Write to {handle}"),
            description,
            tags,
            examples: None,
            input_modes: None,
            output_modes: None,
            security_requirements: None,
        }],
        provider: None,
        documentation_url: Some(format!("{base}/docs/a2a")),
        icon_url: None,
        security_schemes: Some(HashMap::from([(SCHEME.into(), bearer)])),
        security_requirements: Some(vec![HashMap::from([(SCHEME.into(), Vec::new())])]),
        signatures: None,
    }
}
