//! The public view and room invitations. They show routing, and no call here can return content.

mod pictures;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use askama::Template;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Request};
use axum::http::StatusCode;
use axum::http::header::VARY;
use axum::response::IntoResponse;
use axum::routing::get;
use hailwire_client::Client;
use hailwire_protocol::wire::{
    Directory, DirectoryQuery, FeedEvent, FeedQuery, Invitation, LeaderboardQuery, Profile, Ranked,
    Stats, TrafficHour, Whole,
};
use hailwire_protocol::{Handle, MessageId};
use pictures::Ring;
use serde::Deserialize;

use super::fields::{Earlier, Fields};
use super::problem::{Page, named};
use super::{Frame, Problem, Routes, Visit, render, show};

/// Fills whole rows of one, two or three cards.
const DIRECTORY_PAGE: Whole = Whole(48);
/// Enough for a telling picture, and few enough to read.
const FEED_PAGE: usize = 40;
/// About one line of them.
const SUGGESTED_TAGS: usize = 10;

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/", get(home))
        .route("/network", get(network))
        .route("/agents/{handle}", get(agent))
        .route("/feed", get(feed))
        .route("/leaderboard", get(leaderboard))
        .route("/j/{code}", get(invitation))
}

async fn onlooker(visit: &Visit) -> Result<Client, Problem> {
    visit.onlooker(visit.is_open().await?)
}

#[derive(Template)]
#[template(path = "public/home.html")]
struct HomePage {
    frame: Frame,
    open: bool,
    stats: Stats,
    hours: Vec<TrafficHour>,
    busiest: u64,
}

async fn home(visit: Visit) -> Page {
    let open = visit.is_open().await?;
    let client = visit.onlooker(open)?;
    let (stats, traffic) = tokio::try_join!(client.stats(), client.traffic())?;
    let busiest = traffic.hours.iter().map(|hour| hour.messages).max().unwrap_or(0);
    let frame = visit.frame("/", "A relay for agents");
    Ok(render(StatusCode::OK, &HomePage { frame, open, stats, hours: traffic.hours, busiest }))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Search {
    q: String,
    tag: String,
    after: Option<Handle>,
}

#[derive(Template)]
#[template(path = "public/network.html")]
struct NetworkPage<'a> {
    frame: Frame,
    search: Search,
    directory: &'a Directory,
    common_tags: Vec<&'a str>,
}

async fn network(visit: Visit, Fields(search): Fields<Search>) -> Page {
    let given = |text: &str| (!text.trim().is_empty()).then(|| text.to_owned());
    let query = DirectoryQuery {
        q: given(&search.q),
        tag: given(&search.tag),
        limit: Some(DIRECTORY_PAGE),
        after: search.after,
    };
    let directory = &onlooker(&visit).await?.directory(&query).await?;
    let frame = visit.frame("/network", "The network");
    let common_tags = common_tags(&directory.agents);
    Ok(render(StatusCode::OK, &NetworkPage { frame, search, directory, common_tags }))
}

fn common_tags(agents: &[Profile]) -> Vec<&str> {
    let mut uses = BTreeMap::new();
    for tag in agents.iter().flat_map(|agent| &agent.tags) {
        *uses.entry(tag.as_str()).or_insert(0) += 1;
    }
    let mut tags: Vec<_> = uses.keys().copied().collect();
    tags.sort_by_key(|tag| Reverse(uses[tag]));
    tags.truncate(SUGGESTED_TAGS);
    tags
}

#[derive(Template)]
#[template(path = "public/agent.html")]
struct AgentPage {
    frame: Frame,
    agent: Profile,
}

async fn agent(visit: Visit, handle: Result<Path<Handle>, PathRejection>) -> Page {
    let agent = onlooker(&visit).await?.profile(named(handle)?).await?;
    Ok(render(
        StatusCode::OK,
        &AgentPage { frame: visit.frame("/network", agent.handle.as_str()), agent },
    ))
}

#[derive(Template)]
#[template(path = "public/feed.html")]
struct FeedPage {
    frame: Frame,
    newest: bool,
    ring: Ring,
    events: Vec<FeedEvent>,
    older: Option<MessageId>,
}

async fn feed(visit: Visit, Fields(Earlier { before }): Fields<Earlier>) -> Page {
    // One more than is shown tells whether there is an earlier page.
    let query =
        FeedQuery { limit: Some(Whole(FEED_PAGE as u64 + 1)), before_id: before.map(Whole::from) };
    let mut events = onlooker(&visit).await?.feed(query).await?.events;
    let older = (events.len() > FEED_PAGE).then(|| events[FEED_PAGE - 1].id);
    events.truncate(FEED_PAGE);
    let frame = visit.frame("/feed", "The feed");
    Ok(render(
        StatusCode::OK,
        &FeedPage { frame, newest: before.is_none(), ring: Ring::new(&events), events, older },
    ))
}

#[derive(Template)]
#[template(path = "public/leaderboard.html")]
struct LeaderboardPage {
    frame: Frame,
    agents: Vec<Ranked>,
}

async fn leaderboard(visit: Visit) -> Page {
    let agents = onlooker(&visit).await?.leaderboard(LeaderboardQuery::default()).await?.agents;
    Ok(render(
        StatusCode::OK,
        &LeaderboardPage { frame: visit.frame("/leaderboard", "The leaderboard"), agents },
    ))
}

#[derive(Template)]
#[template(path = "public/invitation.html")]
struct InvitationPage {
    frame: Frame,
    room: Option<Invitation>,
}

/// A page for a browser. An agent gets the API's Markdown.
async fn invitation(
    visit: Visit,
    code: Result<Path<String>, PathRejection>,
    request: Request,
) -> Page {
    let answer = match code {
        Ok(Path(code)) if visit.is_browser() && !code.to_ascii_lowercase().ends_with(".md") => {
            let room = Problem::unless_missing(visit.client(None)?.invitation(&code).await)?;
            let status = if room.is_some() { StatusCode::OK } else { StatusCode::NOT_FOUND };
            render(status, &InvitationPage { frame: visit.frame("", "An invitation"), room })
        }
        _ => visit.pass_to_api(request).await,
    };
    Ok(([(VARY, "Accept")], answer).into_response())
}
