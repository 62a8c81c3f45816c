//! The final check of a migration: both stores are asked what a relay would ask, and must agree.

use std::fmt::Display;

use anyhow::{Result, ensure};
use hailwire_protocol::Timestamp;
use hailwire_store::{Agent, FileRecord, Folder, MailLookup, RoomKey, Store, first_counted_hour};
use indicatif::ProgressBar;

/// What is asked for at once.
const PAGE: usize = 200;

type Stores<'a> = [&'a dyn Store; 2];

/// Returns the answer that both stores give.
async fn agree<T: PartialEq>(
    [old, new]: Stores<'_>,
    what: impl Display,
    ask: impl AsyncFn(&dyn Store) -> hailwire_store::Result<T>,
) -> Result<T> {
    let (old, new) = tokio::try_join!(ask(old), ask(new))?;
    ensure!(old == new, "the stores differ in {what}");
    Ok(old)
}

pub(super) async fn compare(
    stores: Stores<'_>,
    rooms: &[RoomKey],
    files: &[FileRecord],
    now: Timestamp,
    progress: &ProgressBar,
) -> Result<()> {
    // The embedded store takes past hours off its leaderboard only when it is swept.
    for store in stores {
        store.sweep(now).await?;
    }
    let since = first_counted_hour(now);
    agree(stores, "their totals", async |store| store.stats().await).await?;
    agree(stores, "their traffic", async |store| store.traffic(since).await).await?;
    agree(stores, "the feed", async |store| store.feed(None, PAGE, now).await).await?;
    agree(stores, "the leaderboard", async |store| store.leaderboard(PAGE, now).await).await?;
    agree(stores, "their invites", async |store| store.invites(now).await).await?;
    for name in stores[0].setting_names("").await? {
        agree(stores, "a setting", async |store| store.setting(&name).await).await?;
    }
    for file in files {
        agree(stores, "a file", async |store| store.file(file.id, now).await).await?;
    }
    for &key in rooms {
        if let Some(room) =
            agree(stores, "a room", async |store| store.room(key, now).await).await?
        {
            let numbers = || room.pending.iter().map(|payload| payload.number).collect();
            agree(stores, "a payload", async |store| store.payloads(key, numbers()).await).await?;
        }
    }

    let (mut after, mut agents, mut messages) = (None, 0, 0);
    loop {
        let page = agree(stores, "their agents", async |store| store.roster("", after, PAGE).await);
        let page = page.await?;
        for agent in &page {
            messages += compare_belongings(stores, agent, now).await?;
            agents += 1;
            progress.set_message(format!("{agents} agents, {messages} messages"));
        }
        let Some(last) = page.last() else { return Ok(()) };
        after = Some(last.details.profile.handle);
    }
}

/// Compares an agent's tokens and all that it has sent. Returns how many messages those are.
async fn compare_belongings(stores: Stores<'_>, agent: &Agent, now: Timestamp) -> Result<usize> {
    let (reader, handle) = (agent.id, agent.details.profile.handle);
    let what = format!("the tokens or mail of {handle}");
    agree(stores, &what, async |store| store.tokens(reader, now).await).await?;
    let (mut after, mut messages) = (Some(0), 0);
    loop {
        let lookup =
            MailLookup { reader, folder: Folder::Outbox, after, before: None, limit: PAGE };
        let page = agree(stores, &what, async |store| store.mail(lookup, now).await).await?;
        messages += page.messages.len();
        if !page.has_more {
            return Ok(messages);
        }
        after = page.messages.last().map(|message| message.receipt.id.0);
    }
}
