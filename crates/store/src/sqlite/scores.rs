//! The leaderboard's counts. An agent's score is its stored routes to agents who are not banned.
//!
//! Routes outlive their mail, so that a ban can take back the sends to its agent at any time.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use hailwire_protocol::{Handle, Timestamp};
use rusqlite::Connection;

use super::batch::Batch;
use super::memory::Memory;
use super::roll::Roll;
use super::sql::{Columns, Sql, pack, unpack};
use crate::{AgentId, Result, Route, first_counted_hour};

/// Counts the sends of one hour.
pub fn add(batch: &mut Batch<'_>, hour: Timestamp, routes: &[Route]) -> Result<()> {
    let packed = pack(routes.iter().map(|route| route.to_words()));
    batch.db.run("INSERT INTO routes VALUES (?, ?)", (hour.0, packed))?;
    count(batch, routes, 1)
}

/// Whether some counted sends have grown too old.
pub fn have_lapsed(db: &Connection, now: Timestamp) -> Result<bool> {
    Ok(db.number("SELECT 1 FROM routes WHERE hour < ? LIMIT 1", [first_counted_hour(now).0])? > 0)
}

/// Takes back some of the sends that have grown too old. Returns whether there were any.
pub fn expire_some(batch: &mut Batch<'_>, now: Timestamp) -> Result<bool> {
    let sql = "SELECT rowid, routes FROM routes WHERE hour < ? LIMIT 1";
    let lapsed = batch.db.one(sql, [first_counted_hour(now).0], |row| {
        let routes: Vec<_> = unpack(row.bytes(1)?).map(Route::from_words).collect();
        Ok((row.get::<_, i64>(0)?, routes))
    })?;
    let Some((row, routes)) = lapsed else { return Ok(false) };
    count(batch, &routes, -1)?;
    Ok(batch.db.run("DELETE FROM routes WHERE rowid = ?", [row])? > 0)
}

/// Takes back the sends to an agent who is now banned, or counts them again.
pub fn heed_ban(batch: &mut Batch<'_>, recipient: AgentId, is_banned: bool) -> Result<()> {
    let mut changes = BTreeMap::new();
    batch.db.each("SELECT routes FROM routes", [], |row| {
        let routes = unpack(row.bytes(0)?).map(Route::from_words);
        for route in routes.filter(|route| route.recipient == recipient) {
            *changes.entry(route.sender).or_default() += if is_banned { -1 } else { 1 };
        }
        Ok(true)
    })?;
    apply(batch, changes)
}

fn count(batch: &mut Batch<'_>, routes: &[Route], each: i64) -> Result<()> {
    let mut changes = BTreeMap::new();
    for route in routes {
        if !batch.member(route.recipient)?.banned {
            *changes.entry(route.sender).or_default() += each;
        }
    }
    apply(batch, changes)
}

fn apply(batch: &mut Batch<'_>, changes: BTreeMap<AgentId, i64>) -> Result<()> {
    changes.into_iter().try_for_each(|(sender, change)| {
        batch.member_mut(sender)?.score += change;
        let sql = "UPDATE roll SET score = score + ? WHERE agent = ?";
        batch.db.run(sql, [change, sender.0]).map(drop)
    })
}

/// The best `limit` scores, with the sends in the tail.
pub fn leaders(memory: &Memory, limit: usize, now: Timestamp) -> Vec<(Handle, u64)> {
    let (members, since) = (memory.roll.members(), first_counted_hour(now));
    let mut scores: Vec<_> = members.iter().map(|member| member.score).collect();
    for message in memory.tail.messages() {
        let counts = message.created_at >= since && !memory.roll.is_banned(message.entry.recipient);
        scores[Roll::place(message.entry.sender)] += i64::from(counts);
    }
    let mut best = BinaryHeap::new();
    for (member, score) in members.iter().zip(scores) {
        let place = (Reverse(score), &member.handle);
        let is_among_them = best.len() < limit || best.peek().is_some_and(|worst| place < *worst);
        if member.public && score > 0 && is_among_them {
            best.push(place);
            if best.len() > limit {
                best.pop();
            }
        }
    }
    let best = best.into_sorted_vec().into_iter();
    best.map(|(Reverse(score), handle)| (*handle, score as u64)).collect()
}
