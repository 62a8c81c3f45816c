//! Tokens, invites, and the memory of signed writes.

use async_trait::async_trait;
use hailwire_protocol::{Handle, Sha256, Timestamp};
use tokio_postgres::Row;

use super::PostgresStore;
use super::locks::Lock;
use super::rows::{Columns, count, first};
use super::statement::{Statement, sql};
use crate::{AgentId, Change, Credentials, Invite, Result, SignedRequest, Token, to_json};

pub(super) fn insert_token(agent: AgentId, token: &Token) -> Statement<'_> {
    sql("INSERT INTO tokens (hash, agent, id, created_at, expires_at, token)
        VALUES ($1, $2, $3, $4, $5, $6)")
    .bind(&token.hash.0[..])
    .bind(agent.0)
    .bind(token.info.id.as_bytes())
    .bind(token.info.created_at.0)
    .bind(token.info.expires_at.map_or(i64::MAX, |time| time.0))
    .bind(to_json(token))
}

pub(super) fn insert_invite(invite: &Invite) -> Statement<'_> {
    sql("INSERT INTO invites VALUES ($1, $2, $3, $4, $5)")
        .bind(&invite.hash.0[..])
        .bind(invite.info.id.as_bytes())
        .bind(i64::from(invite.info.uses))
        .bind(invite.info.expires_at.0)
        .bind(to_json(invite))
}

/// Takes one use of an invite. It has a row if there was one to take.
pub(super) fn use_invite(hash: Option<Sha256>, now: Timestamp) -> Statement<'static> {
    sql("UPDATE invites SET uses = uses - 1
        WHERE hash = $1 AND uses > 0 AND expires_at + 0 > $2 RETURNING 1")
    .bind(hash.map(|hash| hash.0.to_vec()))
    .bind(now.0)
    .only_if(hash.is_some())
}

fn read_invite(row: &Row) -> Result<Invite> {
    let mut invite: Invite = row.json("invite")?;
    invite.info.uses = row.count("uses") as u32;
    Ok(invite)
}

/// The time comes first, so that new keys land side by side in an index.
fn request_key(request: SignedRequest) -> Vec<u8> {
    [&request.created.seconds().to_be_bytes()[..], &request.hash.0].concat()
}

/// It has a row if the request was new.
pub(super) fn insert_request(request: SignedRequest, until: Timestamp) -> Statement<'static> {
    sql("INSERT INTO signed_requests VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING 1")
        .bind(request_key(request))
        .bind(until.0)
}

#[async_trait]
impl Credentials for PostgresStore {
    async fn add_token(
        &self,
        agent: AgentId,
        token: Token,
        most: usize,
        now: Timestamp,
    ) -> Result<bool> {
        let live = sql("SELECT count(*) FROM tokens WHERE agent = $1 AND expires_at + 0 > $2");
        let mut session = self.database.session().await?;
        let [_, live] =
            session.begin([Lock::account(agent).take(), live.bind(agent.0).bind(now.0)]).await?;
        let fits = count(&live) < most as u64;
        session.commit(vec![insert_token(agent, &token).only_if(fits)], Vec::new()).await?;
        Ok(fits)
    }

    async fn token(&self, hash: Sha256, now: Timestamp) -> Result<Option<(Handle, Token)>> {
        let select = sql("
            SELECT token, (SELECT handle FROM agents WHERE agents.id = agent) FROM tokens
            WHERE hash = $1 AND expires_at + 0 > $2");
        let rows = self.database.read(select.bind(&hash.0[..]).bind(now.0)).await?;
        first(&rows, |row| Ok((row.handle("handle")?, row.json("token")?)))
    }

    async fn tokens(&self, agent: AgentId, now: Timestamp) -> Result<Vec<Token>> {
        let select = sql("
            SELECT token FROM tokens WHERE agent = $1 AND expires_at + 0 > $2
            ORDER BY created_at, serial");
        let rows = self.database.read(select.bind(agent.0).bind(now.0)).await?;
        rows.iter().map(|row| row.json("token")).collect()
    }

    async fn remove_token(&self, agent: AgentId, id: &str) -> Result<bool> {
        let delete = sql("DELETE FROM tokens WHERE agent = $1 AND id = $2 RETURNING 1");
        let mut session = self.database.session().await?;
        let [removed] = session.begin([delete.bind(agent.0).bind(id.as_bytes())]).await?;
        session.commit(Vec::new(), removed.iter().map(|_| Change::Agent(agent)).collect()).await?;
        Ok(!removed.is_empty())
    }

    async fn add_invite(&self, invite: Invite) -> Result<()> {
        self.database.write(insert_invite(&invite)).await.map(drop)
    }

    async fn invite(&self, hash: Sha256, now: Timestamp) -> Result<Option<Invite>> {
        let select = sql("
            SELECT invite, uses FROM invites WHERE hash = $1 AND uses > 0 AND expires_at + 0 > $2");
        first(&self.database.read(select.bind(&hash.0[..]).bind(now.0)).await?, read_invite)
    }

    async fn invites(&self, now: Timestamp) -> Result<Vec<Invite>> {
        let select = sql("
            SELECT invite, uses FROM invites WHERE uses > 0 AND expires_at > $1
            ORDER BY expires_at, id");
        self.database.read(select.bind(now.0)).await?.iter().map(read_invite).collect()
    }

    async fn remove_invite(&self, id: &str) -> Result<bool> {
        let delete = sql("DELETE FROM invites WHERE id = $1 AND uses > 0 RETURNING 1");
        Ok(!self.database.write(delete.bind(id.as_bytes())).await?.is_empty())
    }

    async fn claim_request(&self, request: SignedRequest, until: Timestamp) -> Result<bool> {
        Ok(!self.database.write(insert_request(request, until)).await?.is_empty())
    }
}
