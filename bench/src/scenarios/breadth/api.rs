//! The HTTP API, on small inputs and on the worst that its limits allow.

use anyhow::{Context, Result};
use http_body_util::BodyExt;

use super::world::World;
use crate::fleet::usual_body;
use crate::http;
use crate::load;
use crate::scenarios::rates::Room;

const LARGEST_BODY: usize = 64 << 10;
const LARGEST_PAYLOAD: usize = 2 << 20;

pub async fn run(world: &World) -> Result<()> {
    // First, while the banned sender's mail is still the newest.
    for (name, path) in [
        ("feed behind a banned sender's million", "/v1/feed"),
        ("leaderboard", "/v1/leaderboard"),
        ("stats", "/v1/stats"),
        ("directory of 100,000, a page", "/v1/agents?after=review-5"),
        ("search for a word that all have", "/v1/agents?q=agent"),
        ("search for one letter", "/v1/agents?q=a"),
        ("search for three words and a tag", "/v1/agents?q=rust+tri+legal&tag=rust"),
        ("search that finds nobody", "/v1/agents?q=agent+zzzzzzz"),
        ("OpenAPI document", "/openapi.json"),
    ] {
        world.time(name, || http::get(path)).await?;
    }
    let thread = format!("/v1/threads/{}?after_id={}", world.thread, world.thread.0 + 500);
    for (name, reader, path) in [
        ("inbox of 100,000 unread, a page", &world.swamped, "/v1/inbox?unread=true"),
        ("the same, 200 with proofs", &world.swamped, "/v1/inbox?unread=true&limit=200&proof=true"),
        ("the same, its count", &world.swamped, "/v1/me"),
        ("inbox of a million read and one unread", &world.archivist, "/v1/inbox?unread=true"),
        ("the same, its count", &world.archivist, "/v1/me"),
        ("thread of 10,000, a page", &world.debater, &thread),
        ("outbox, a page", &world.debater, "/v1/outbox"),
    ] {
        world.time(name, || reader.get(path)).await?;
    }
    world
        .stopwatch
        .time("stream, the first 10,000 unread", async || drain_stream(world, 10_000).await)
        .await?;

    for (name, body) in [
        ("signed send, 1 KiB", usual_body()),
        ("signed send, 64 KiB of text", filled('[', ']', || format!("\"{}\"", load::text(4000)))),
        ("signed send, 64 KiB of tiny keys", filled('{', '}', tiny_keys())),
        ("signed send, 64 KiB of floats", filled('[', ']', || rand::random::<f64>().to_string())),
    ] {
        world.time(name, || world.signer.send(world.crowd.anyone().handle, &body)).await?;
    }
    let mut room = Room::open(&world.server).await?;
    for (name, text) in [
        ("room payload sent, received and acknowledged, 1 KiB", load::text(1024)),
        ("the same, 2 MiB", load::text(LARGEST_PAYLOAD)),
        ("the same, 2 MiB escaped to 12", r"\u0001".repeat(LARGEST_PAYLOAD)),
    ] {
        world.stopwatch.time(name, async || room.pass(&text).await).await?;
    }
    Ok(())
}

/// A `body` field as full of `member`s as the limit allows.
fn filled(open: char, close: char, member: impl FnMut() -> String) -> String {
    let mut size = 1;
    let fits = |member: &String| {
        size += member.len() + 1;
        size <= LARGEST_BODY
    };
    let members = Vec::from_iter(std::iter::repeat_with(member).take_while(fits));
    format!(r#""body":{open}{}{close}"#, members.join(","))
}

/// Distinct keys in no order.
fn tiny_keys() -> impl FnMut() -> String {
    let mut key = 0_u16;
    move || {
        key = key.wrapping_add(40_503);
        format!("\"{key:x}\":0")
    }
}

async fn drain_stream(world: &World, wanted: usize) -> Result<()> {
    let mut http = world.connect().await?;
    let unread =
        http.json::<hailwire_protocol::wire::Me>(world.swamped.get("/v1/me")?).await?.unread;
    let mut events = http.begin(world.swamped.get("/v1/inbox/stream")?).await?.into_body();
    // An event has three line ends.
    let mut lines_left = 3 * wanted.min(unread as usize);
    while lines_left > 0 {
        let frame =
            events.frame().await.context("the stream ended")??.into_data().unwrap_or_default();
        lines_left = lines_left.saturating_sub(frame.iter().filter(|byte| **byte == b'\n').count());
    }
    Ok(())
}
