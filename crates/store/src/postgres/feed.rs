//! The feed, which has an index of only the mail between public agents.
//!
//! When an agent enters or leaves the public view, sweeps refile its mail slice by slice. Until
//! they are done the index is only a guide: each event is checked, and the mail of an agent that
//! has returned is read from its own folders.

use hailwire_protocol::wire::FeedEvent;
use hailwire_protocol::{MessageId, Timestamp};
use tokio_postgres::Row;

use super::rows::Columns;
use super::session::Session;
use super::statement::{Statement, bigint, sql};
use crate::{AgentId, Result};

/// Messages refiled in one transaction, which acknowledgements of them have to wait for.
const SLICE: usize = 1000;

/// The first test is cheap, and spares the others for a flood whose sender has just been banned.
const BOTH_PUBLIC: &str = "sender NOT IN (SELECT id FROM agents WHERE banned)
    AND (SELECT public FROM agents WHERE id = sender)
    AND (SELECT public FROM agents WHERE id = recipient)";

pub(super) fn select(before: Option<i64>, limit: usize, now: Timestamp) -> Statement<'static> {
    let newest = |condition: &str| {
        format!(
            "(SELECT id, sender, recipient, created_at FROM messages
            WHERE {condition} AND id < $1 AND expires_at + 0 > $3 AND {BOTH_PUBLIC}
            ORDER BY id DESC LIMIT $2)"
        )
    };
    sql(format!(
        "SELECT id, created_at, (SELECT handle FROM agents WHERE id = sender) AS sender,
            (SELECT handle FROM agents WHERE id = recipient) AS recipient
        FROM (
            {} UNION
            SELECT own.* FROM refilings, LATERAL ({} UNION ALL {} UNION ALL {}) AS own
            WHERE (SELECT public FROM agents WHERE id = agent)
            ORDER BY id DESC LIMIT $2
        ) AS page ORDER BY id DESC",
        newest("on_feed"),
        newest("sender = agent"),
        newest("recipient = agent AND acked_at IS NULL"),
        newest("recipient = agent AND acked_at IS NOT NULL"),
    ))
    .bind(before.unwrap_or(i64::MAX))
    .bind(bigint(limit))
    .bind(now.0)
}

pub(super) fn read_event(row: &Row) -> Result<FeedEvent> {
    Ok(FeedEvent {
        id: MessageId(row.get("id")),
        from_handle: row.handle("sender")?,
        to_handle: row.handle("recipient")?,
        created_at: row.time("created_at"),
    })
}

pub(super) fn begin_refiling(agent: AgentId) -> Statement<'static> {
    sql("INSERT INTO refilings VALUES ($1, $2) ON CONFLICT (agent) DO UPDATE SET below = $2")
        .bind(agent.0)
        .bind(i64::MAX)
}

/// Refiles one slice, the newest mail first. Returns whether there was any to do.
pub(super) async fn refile(session: &mut Session<'_>) -> Result<bool> {
    let next = sql("SELECT agent, below FROM refilings ORDER BY below DESC LIMIT 1 FOR UPDATE");
    let [next] = session.run([next]).await?;
    let Some(next) = next.first() else { return Ok(false) };
    let (agent, below): (i64, i64) = (next.get("agent"), next.get("below"));
    let slice = sql("
        (SELECT id FROM messages WHERE sender = $1 AND id < $2 ORDER BY id DESC LIMIT $3) UNION
        (SELECT id FROM messages WHERE recipient = $1 AND acked_at IS NULL AND id < $2
            ORDER BY id DESC LIMIT $3) UNION
        (SELECT id FROM messages WHERE recipient = $1 AND acked_at IS NOT NULL AND id < $2
            ORDER BY id DESC LIMIT $3)
        ORDER BY id DESC LIMIT $3");
    let [slice] = session.run([slice.bind(agent).bind(below).bind(bigint(SLICE))]).await?;
    let ids: Vec<i64> = slice.iter().map(|row| row.get("id")).collect();
    let progress = match ids.get(SLICE - 1) {
        Some(&last) => {
            sql("UPDATE refilings SET below = $2 WHERE agent = $1").bind(agent).bind(last)
        }
        None => sql("DELETE FROM refilings WHERE agent = $1").bind(agent),
    };
    let update = sql(format!(
        "UPDATE messages SET on_feed = NOT on_feed WHERE id = ANY (ARRAY(
            SELECT id FROM messages WHERE id = ANY ($1) AND on_feed <> ({BOTH_PUBLIC})
            ORDER BY id FOR UPDATE
        ))"
    ));
    session.run([update.bind_each(ids), progress]).await?;
    Ok(true)
}
