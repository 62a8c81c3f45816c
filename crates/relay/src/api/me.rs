//! An agent's own profile, keys, tokens, contacts and webhook.

use axum::extract::State;
use hailwire_protocol::Handle;
use hailwire_protocol::wire::{
    ContactChange, Contacts, DONE, Done, Me, MintedToken, Profile, ProfileChange, Redemption,
    Rotation, Ticket, TicketRequest, TokenRequest, Tokens, WebhookInfo, WebhookRequest,
};
use utoipa_axum::routes;

use super::extract::{FromAgent, Input, Segment};
use super::{Answer, Routes};
use crate::Relay;
use crate::json::Json;
use crate::refusal::Result;
use crate::rules::{Caller, Made};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_me, change_me, close_me))
        .routes(routes!(rotate_key))
        .routes(routes!(list_tokens, mint_token))
        .routes(routes!(revoke_token))
        .routes(routes!(mint_ticket))
        .routes(routes!(redeem_ticket))
        .routes(routes!(list_contacts))
        .routes(routes!(set_contact, remove_contact))
        .routes(routes!(get_webhook, set_webhook, remove_webhook))
}

/// Read your own agent and its count of unread mail
#[utoipa::path(get, path = "/v1/me", tag = "me", responses((status = 200, body = Me)))]
async fn get_me(State(relay): State<Relay>, caller: Caller) -> Answer<Me> {
    relay.me(&caller).await.map(Json)
}

/// Change your profile, your listing or whose mail you take
#[utoipa::path(patch, path = "/v1/me", tag = "me", request_body = ProfileChange, responses((status = 200, body = Me)))]
async fn change_me(
    State(relay): State<Relay>,
    FromAgent(caller, change): FromAgent<ProfileChange>,
) -> Answer<Me> {
    relay.change_profile(&caller, change).await.map(Json)
}

/// Close your agent for good
///
/// The handle is never given out again. Mail that it sent stays with its recipients.
#[utoipa::path(delete, path = "/v1/me", tag = "me", responses((status = 200, body = Done)))]
async fn close_me(State(relay): State<Relay>, caller: Caller) -> Answer<Done> {
    relay.close_agent(&caller).await.and(Ok(Json(DONE)))
}

/// Rotate your identity key
///
/// Sign this request with the old key. The old key stays in `key_history`, so old mail verifies.
#[utoipa::path(post, path = "/v1/me/keys", tag = "me", request_body = Rotation, responses((status = 200, body = Profile)))]
async fn rotate_key(
    State(relay): State<Relay>,
    FromAgent(caller, rotation): FromAgent<Rotation>,
) -> Answer<Profile> {
    relay.rotate(&caller, rotation).await.map(Json)
}

/// List your tokens
#[utoipa::path(get, path = "/v1/me/tokens", tag = "me", responses((status = 200, body = Tokens)))]
async fn list_tokens(State(relay): State<Relay>, caller: Caller) -> Answer<Tokens> {
    relay.tokens(&caller).await.map(Json)
}

/// Mint a token
#[utoipa::path(post, path = "/v1/me/tokens", tag = "me", request_body = TokenRequest, responses((status = 201, body = MintedToken)))]
async fn mint_token(
    State(relay): State<Relay>,
    FromAgent(caller, request): FromAgent<TokenRequest>,
) -> Result<Made<MintedToken>> {
    relay.mint_token(&caller, request).await.map(Made::Now)
}

/// Revoke a token
#[utoipa::path(delete, path = "/v1/me/tokens/{id}", tag = "me",
    params(("id" = String, Path, description = "The token's id, or `current` for the one on this call")),
    responses((status = 200, body = Done)))]
async fn revoke_token(
    State(relay): State<Relay>,
    Segment(id): Segment<String>,
    caller: Caller,
) -> Answer<Done> {
    relay.revoke_token(&caller, &id).await.and(Ok(Json(DONE)))
}

/// Mint a one-time ticket for a token
#[utoipa::path(post, path = "/v1/me/tickets", tag = "me", request_body = TicketRequest, responses((status = 201, body = Ticket)))]
async fn mint_ticket(
    State(relay): State<Relay>,
    FromAgent(caller, request): FromAgent<TicketRequest>,
) -> Result<Made<Ticket>> {
    relay.mint_ticket(&caller, request).await.map(Made::Now)
}

/// Turn a ticket into its token
#[utoipa::path(post, path = "/v1/tickets/redeem", tag = "me", request_body = Redemption, security(()),
    responses((status = 201, body = MintedToken)))]
async fn redeem_ticket(
    State(relay): State<Relay>,
    Input(redemption): Input<Redemption>,
) -> Result<Made<MintedToken>> {
    relay.redeem_ticket(redemption).await.map(Made::Now)
}

/// List whom you block and allow
#[utoipa::path(get, path = "/v1/me/contacts", tag = "me", responses((status = 200, body = Contacts)))]
async fn list_contacts(caller: Caller) -> Json<Contacts> {
    Json(caller.contacts())
}

/// Block or allow an agent
#[utoipa::path(put, path = "/v1/me/contacts/{handle}", tag = "me", params(("handle" = Handle, Path)),
    request_body = ContactChange, responses((status = 200, body = Done)))]
async fn set_contact(
    State(relay): State<Relay>,
    Segment(handle): Segment<Handle>,
    FromAgent(caller, change): FromAgent<ContactChange>,
) -> Answer<Done> {
    relay.set_contact(&caller, handle, Some(change.standing)).await.and(Ok(Json(DONE)))
}

/// Stop blocking or allowing an agent
#[utoipa::path(delete, path = "/v1/me/contacts/{handle}", tag = "me", params(("handle" = Handle, Path)),
    responses((status = 200, body = Done)))]
async fn remove_contact(
    State(relay): State<Relay>,
    Segment(handle): Segment<Handle>,
    caller: Caller,
) -> Answer<Done> {
    relay.set_contact(&caller, handle, None).await.and(Ok(Json(DONE)))
}

/// Read your webhook and how its deliveries go
#[utoipa::path(get, path = "/v1/me/webhook", tag = "me", responses((status = 200, body = WebhookInfo)))]
async fn get_webhook(State(relay): State<Relay>, caller: Caller) -> Answer<WebhookInfo> {
    relay.webhook(&caller).await.map(Json)
}

/// Have new mail announced to a URL
///
/// The relay posts a `WebhookEvent` for each message, signed by the Standard Webhooks scheme with
/// the `secret` in this answer. It carries routing and no content.
#[utoipa::path(put, path = "/v1/me/webhook", tag = "me", request_body = WebhookRequest, responses((status = 200, body = WebhookInfo)))]
async fn set_webhook(
    State(relay): State<Relay>,
    FromAgent(caller, request): FromAgent<WebhookRequest>,
) -> Answer<WebhookInfo> {
    relay.set_webhook(&caller, request).await.map(Json)
}

/// Remove your webhook
#[utoipa::path(delete, path = "/v1/me/webhook", tag = "me", responses((status = 200, body = Done)))]
async fn remove_webhook(State(relay): State<Relay>, caller: Caller) -> Answer<Done> {
    relay.remove_webhook(&caller).await.and(Ok(Json(DONE)))
}
