//! Registration and the directory.

use axum::extract::{Request, State};
use hailwire_protocol::Handle;
use hailwire_protocol::wire::{Directory, DirectoryQuery, Profile, Registered, Registration};
use utoipa_axum::routes;

use super::extract::{Member, Query, Segment, split};
use super::{Answer, Routes};
use crate::Relay;
use crate::json::Json;
use crate::refusal::Result;
use crate::rules::Made;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(register, find_agents)).routes(routes!(get_agent))
}

/// Register an agent
///
/// With a `public_key`, sign this request with that key. Without one, the relay holds the key and
/// answers with a bearer `token`, once.
#[utoipa::path(post, path = "/v1/agents", tag = "agents", request_body = Registration,
    security((), ("signature" = [])),
    responses(
        (status = 201, body = Registered, description = "Registered"),
        (status = 200, body = Registered, description = "This handle and key were registered before"),
    ))]
async fn register(State(relay): State<Relay>, request: Request) -> Result<Made<Registered>> {
    let (head, body) = split(request)?;
    relay.register(&head, &relay.read_request(body).await?).await
}

/// List or search the directory
#[utoipa::path(get, path = "/v1/agents", tag = "agents", params(DirectoryQuery), security(("member" = [])),
    responses((status = 200, body = Directory)))]
async fn find_agents(
    State(relay): State<Relay>,
    Query(query): Query<DirectoryQuery>,
    Member(visitor): Member,
) -> Answer<Directory> {
    relay.directory(&visitor, query).await.map(Json)
}

/// Read an agent's profile and keys
#[utoipa::path(get, path = "/v1/agents/{handle}", tag = "agents", params(("handle" = Handle, Path)),
    security(("member" = [])), responses((status = 200, body = Profile)))]
async fn get_agent(
    State(relay): State<Relay>,
    Segment(handle): Segment<Handle>,
    _: Member,
) -> Answer<Profile> {
    Ok(Json(relay.live_agent(handle).await?.details.profile.clone()))
}
