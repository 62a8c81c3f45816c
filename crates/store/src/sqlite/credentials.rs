//! Tokens, invites, and the memory of signed writes.

use async_trait::async_trait;
use hailwire_protocol::{Handle, Sha256, Timestamp};
use rusqlite::Connection;

use super::SqliteStore;
use super::sql::{Columns, Sql};
use crate::{AgentId, Change, Credentials, Invite, Result, SignedRequest, Token, to_json};

#[async_trait]
impl Credentials for SqliteStore {
    async fn add_token(
        &self,
        agent: AgentId,
        token: Token,
        most: usize,
        now: Timestamp,
    ) -> Result<bool> {
        self.write(move |batch| {
            let sql = "SELECT count(*) FROM tokens WHERE agent = ? AND +expires_at > ?";
            let has_room = (batch.db.number(sql, [agent.0, now.0])? as usize) < most;
            if has_room {
                insert_token(batch.db, agent, &token)?;
            }
            Ok(has_room)
        })
        .await
    }

    async fn token(&self, hash: Sha256, now: Timestamp) -> Result<Option<(Handle, Token)>> {
        let sql = "SELECT handle, token FROM tokens JOIN roll USING (agent)
                   WHERE hash = ? AND expires_at > ?";
        self.read(move |db, _| {
            db.one(sql, (hash.0, now.0), |row| Ok((row.handle(0)?, row.json(1)?)))
        })
        .await
    }

    async fn tokens(&self, agent: AgentId, now: Timestamp) -> Result<Vec<Token>> {
        let sql = "SELECT token FROM tokens WHERE agent = ? AND +expires_at > ?
                   ORDER BY created_at, rowid";
        self.read(move |db, _| db.all(sql, [agent.0, now.0], |row| row.json(0))).await
    }

    async fn remove_token(&self, agent: AgentId, id: &str) -> Result<bool> {
        let id = id.to_owned();
        self.write(move |batch| {
            let sql = "DELETE FROM tokens WHERE agent = ? AND id = ?";
            let was_there = batch.db.run(sql, (agent.0, &id))? > 0;
            batch.staged.changes.extend(was_there.then_some(Change::Agent(agent)));
            Ok(was_there)
        })
        .await
    }

    async fn add_invite(&self, invite: Invite) -> Result<()> {
        self.write(move |batch| save_invite(batch.db, &invite)).await
    }

    async fn invite(&self, hash: Sha256, now: Timestamp) -> Result<Option<Invite>> {
        self.read(move |db, _| live_invite(db, hash, now)).await
    }

    async fn invites(&self, now: Timestamp) -> Result<Vec<Invite>> {
        let sql = "SELECT invite FROM invites WHERE expires_at > ? ORDER BY expires_at, id";
        self.read(move |db, _| db.all(sql, [now.0], |row| row.json(0))).await
    }

    async fn remove_invite(&self, id: &str) -> Result<bool> {
        let id = id.to_owned();
        self.write(move |batch| Ok(batch.db.run("DELETE FROM invites WHERE id = ?", [&id])? > 0))
            .await
    }

    async fn claim_request(&self, request: SignedRequest, until: Timestamp) -> Result<bool> {
        let sql = "INSERT OR IGNORE INTO signed_requests VALUES (?, ?, ?)";
        let params = (request.created.0, request.hash.0, until.0);
        self.write(move |batch| Ok(batch.db.run(sql, params)? > 0)).await
    }
}

pub fn insert_token(db: &Connection, agent: AgentId, token: &Token) -> Result<()> {
    let info = &token.info;
    let expires_at = info.expires_at.map_or(i64::MAX, |time| time.0);
    let params = (token.hash.0, agent.0, &info.id, info.created_at.0, expires_at, to_json(token));
    db.run("INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?)", params).map(drop)
}

pub fn live_invite(db: &Connection, hash: Sha256, now: Timestamp) -> Result<Option<Invite>> {
    let sql = "SELECT invite FROM invites WHERE hash = ? AND expires_at > ?";
    db.one(sql, (hash.0, now.0), |row| row.json(0))
}

/// Takes one use of a live invite.
pub fn use_invite(db: &Connection, hash: Sha256, now: Timestamp) -> Result<()> {
    live_invite(db, hash, now)?.map_or(Ok(()), |mut invite| {
        invite.info.uses = invite.info.uses.saturating_sub(1);
        save_invite(db, &invite)
    })
}

fn save_invite(db: &Connection, invite: &Invite) -> Result<()> {
    let Invite { hash, info } = invite;
    if info.uses == 0 {
        return db.run("DELETE FROM invites WHERE hash = ?", [hash.0]).map(drop);
    }
    let params = (hash.0, &info.id, info.expires_at.0, to_json(invite));
    db.run("REPLACE INTO invites VALUES (?, ?, ?, ?)", params).map(drop)
}
