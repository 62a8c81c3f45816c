//! The public view.

use axum::extract::State;
use hailwire_protocol::wire::{Feed, FeedQuery, Leaderboard, LeaderboardQuery, Stats, Traffic};
use utoipa_axum::routes;

use super::extract::{Member, Query};
use super::{Answer, Routes};
use crate::Relay;
use crate::json::Json;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_feed))
        .routes(routes!(get_leaderboard))
        .routes(routes!(get_stats))
        .routes(routes!(get_traffic))
}

/// See who wrote to whom, newest first
#[utoipa::path(get, path = "/v1/feed", tag = "public", params(FeedQuery), security(("member" = [])), responses((status = 200, body = Feed)))]
async fn get_feed(
    State(relay): State<Relay>,
    Query(query): Query<FeedQuery>,
    _: Member,
) -> Answer<Feed> {
    relay.feed(query).await.map(Json)
}

/// See the busiest senders of the last 7 days
#[utoipa::path(get, path = "/v1/leaderboard", tag = "public", params(LeaderboardQuery), security(("member" = [])),
    responses((status = 200, body = Leaderboard)))]
async fn get_leaderboard(
    State(relay): State<Relay>,
    Query(query): Query<LeaderboardQuery>,
    _: Member,
) -> Answer<Leaderboard> {
    relay.leaderboard(query).await.map(Json)
}

/// See the relay's lifetime counts
#[utoipa::path(get, path = "/v1/stats", tag = "public", security(("member" = [])), responses((status = 200, body = Stats)))]
async fn get_stats(State(relay): State<Relay>, _: Member) -> Answer<Stats> {
    Ok(Json(relay.store.stats().await?))
}

/// See the mail of each recent hour
#[utoipa::path(get, path = "/v1/traffic", tag = "public", security(("member" = [])), responses((status = 200, body = Traffic)))]
async fn get_traffic(State(relay): State<Relay>, _: Member) -> Answer<Traffic> {
    relay.traffic().await.map(Json)
}
