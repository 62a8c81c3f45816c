//! Turns a code into a token, and takes a token back.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::header::CACHE_CONTROL;
use axum::response::IntoResponse;
use axum::{Extension, Json};
use hailwire_protocol::wire::Redemption;
use hailwire_protocol::{ErrorCode, Secret, Visitor, parse};
use serde::Deserialize;
use serde_json::json;

use super::code::Terms;
use super::{Authority, Refusal, SCOPE, discovery};
use crate::gateway::refusal;

#[derive(Deserialize)]
struct Grant {
    grant_type: String,
}

#[derive(Deserialize)]
struct Exchange {
    code: String,
    client_id: String,
    code_verifier: String,
    redirect_uri: Option<String>,
    resource: Option<String>,
}

#[derive(Deserialize)]
struct Revocation {
    token: Secret,
}

/// The token endpoint. A token lasts until it is revoked, so there is nothing to refresh.
pub(super) async fn exchange(
    State(authority): State<Arc<Authority>>,
    Extension(visitor): Extension<Visitor>,
    form: Bytes,
) -> Result<impl IntoResponse, Refusal> {
    let form = String::from_utf8_lossy(&form);
    if parse::query::<Grant>(&form)?.grant_type != "authorization_code" {
        let why = "grant_type must be authorization_code";
        return Err(Refusal::new("unsupported_grant_type", why));
    }
    let Exchange { code, client_id, code_verifier, redirect_uri, resource } = parse::query(&form)?;
    discovery::check_resource(&visitor.base_url, resource.as_deref())?;
    let (ticket, terms) = Terms::claimed(&code, client_id, redirect_uri.as_deref(), &code_verifier)
        .ok_or_else(invalid_grant)?;
    let redemption = Redemption { ticket, binding: Some(terms.binding()) };
    let minted = match authority.gateway.guest(&visitor).redeem(&redemption).await {
        Ok(minted) => minted,
        Err(error) if error.is_transient() => return Err(refusal(error).into()),
        Err(_) => return Err(invalid_grant()),
    };
    let token = json!({"access_token": minted.token, "token_type": "Bearer", "scope": SCOPE});
    Ok(([(CACHE_CONTROL, "no-store")], Json(token)))
}

fn invalid_grant() -> Refusal {
    let why = "the code is unknown, expired or used, or was granted for another client_id, \
        redirect_uri or code_verifier";
    Refusal::new("invalid_grant", why)
}

/// RFC 7009, by which a token that is already void counts as revoked.
pub(super) async fn revoke(
    State(authority): State<Arc<Authority>>,
    Extension(visitor): Extension<Visitor>,
    form: Bytes,
) -> Result<(), Refusal> {
    let Revocation { token } = parse::query(&String::from_utf8_lossy(&form))?;
    match authority.gateway.guest(&visitor).with_token(token).revoke_token("current").await {
        Err(error) if !error.is(ErrorCode::Unauthorized) => Err(refusal(error).into()),
        _ => Ok(()),
    }
}
