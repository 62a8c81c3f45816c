//! Agents, and what is derived from their records.

use async_trait::async_trait;
use hailwire_protocol::wire::Profile;
use hailwire_protocol::{Handle, Timestamp};
use tokio_postgres::Row;

use super::credentials::{insert_token, use_invite};
use super::locks::{Lock, take_all};
use super::rates::Windows;
use super::rows::{Columns, first};
use super::statement::{Statement, bigint, sql};
use super::totals::Totals;
use super::{PostgresStore, directory, leaderboard, refiling};
use crate::{
    Agent, AgentDetails, AgentId, Agents, Change, DirectoryLookup, NewAgent, Result, Revision,
    Saving, to_json,
};

pub(super) fn select_agent(handle: Handle) -> Statement<'static> {
    sql("SELECT id, version, details FROM agents WHERE handle = $1").bind(handle.to_string())
}

pub(super) fn read_agent(row: &Row) -> Result<Agent> {
    let details = row.json("details")?;
    Ok(Agent { id: AgentId(row.get("id")), version: row.get("version"), details })
}

/// Binds `handle`, `public`, `banned` and `details`.
fn bind_details<'a>(statement: Statement<'a>, details: &AgentDetails) -> Statement<'a> {
    statement
        .bind(details.profile.handle.to_string())
        .bind(details.is_public())
        .bind(details.ban.is_some())
        .bind(to_json(details))
}

pub(super) fn insert_as_it_is(agent: &Agent) -> Statement<'static> {
    let insert = sql("INSERT INTO agents (id, version, handle, public, banned, details)
        VALUES ($1, $2, $3, $4, $5, $6)");
    bind_details(insert.bind(agent.id.0).bind(agent.version), &agent.details)
}

#[async_trait]
impl Agents for PostgresStore {
    async fn register(&self, new: NewAgent, now: Timestamp) -> Result<Saving> {
        let NewAgent { details, token, invite, charge } = new;
        let insert = sql("
            INSERT INTO agents (version, handle, public, banned, details)
            VALUES (1, $1, $2, $3, $4) ON CONFLICT (handle) DO NOTHING RETURNING id");
        let mut session = self.database.session().await?;
        let [_, inserted, invited, windows] = session
            .begin([
                take_all(charge.map(|charge| Lock::Account(charge.subject))),
                bind_details(insert, &details),
                use_invite(invite, now),
                Windows::select(charge),
            ])
            .await?;
        let Some(id) = inserted.first().map(|row| AgentId(row.get("id"))) else {
            return Ok(Saving::Preempted);
        };
        if invite.is_some() && invited.is_empty() {
            return Ok(Saving::InviteSpent);
        }
        let mut windows = Windows::read(&windows)?;
        if let Some(Err(overspent)) = charge.map(|charge| windows.spend(charge, now)) {
            return Ok(Saving::Overspent(overspent));
        }
        let mut writes =
            vec![directory::list(id, &details), leaderboard::enter(id, &details), windows.save()];
        writes.extend(token.iter().map(|token| insert_token(id, token)));
        writes.push(Totals { agents: details.is_live().into(), ..Totals::default() }.add());
        session.commit(writes, Vec::new()).await?;
        Ok(Saving::Saved)
    }

    async fn revise(&self, revision: Revision, now: Timestamp) -> Result<Saving> {
        let Revision { agent: Agent { id, version, details }, tokens, invite } = revision;
        let mut session = self.database.session().await?;
        // With both locks, every send of or to the agent comes wholly before this or after it.
        let [_, current] = session
            .begin([
                take_all([Lock::account(id), Lock::Inbox(id)]),
                select_agent(details.profile.handle),
            ])
            .await?;
        let current = first(&current, read_agent)?;
        let Some(Agent { details: old, .. }) =
            current.filter(|current| (current.id, current.version) == (id, version))
        else {
            return Ok(Saving::Preempted);
        };
        let rescored = leaderboard::restate(id, &old, &details);
        let lock = Lock::Scores.take().only_if(rescored.iter().any(|write| write.wanted));
        let [_, invited] = session.run([lock, use_invite(invite, now)]).await?;
        if invite.is_some() && invited.is_empty() {
            return Ok(Saving::InviteSpent);
        }

        let update = sql("
            UPDATE agents SET version = version + 1, public = $2, banned = $3, details = $4
            WHERE handle = $1");
        let mut writes = vec![bind_details(update, &details)];
        if details.is_listed_unlike(&old) {
            writes.extend([directory::unlist(id), directory::list(id, &details)]);
        }
        writes.extend(rescored);
        writes.push(refiling::begin(id).only_if(refiling::is_needed(&old, &details)));
        if let Some(tokens) = &tokens {
            writes.push(sql("DELETE FROM tokens WHERE agent = $1").bind(id.0));
            writes.extend(tokens.iter().map(|token| insert_token(id, token)));
        }
        let agents = i64::from(details.is_live()) - i64::from(old.is_live());
        writes.push(Totals { agents, ..Totals::default() }.add());
        session.commit(writes, vec![Change::Agent(id)]).await?;
        Ok(Saving::Saved)
    }

    async fn agent(&self, handle: Handle) -> Result<Option<Agent>> {
        first(&self.database.read(select_agent(handle)).await?, read_agent)
    }

    async fn directory(&self, lookup: DirectoryLookup) -> Result<Vec<Profile>> {
        directory::look_up(self.database.session().await?, lookup).await
    }

    async fn roster(
        &self,
        prefix: &str,
        after: Option<Handle>,
        limit: usize,
    ) -> Result<Vec<Agent>> {
        // Every character of a handle comes before `~`.
        let select = sql("
            SELECT id, version, details FROM agents
            WHERE handle >= $1 AND handle < $1 || '~' AND handle > $2 ORDER BY handle LIMIT $3")
        .bind(prefix)
        .bind(after.as_ref().map_or("", Handle::as_str))
        .bind(bigint(limit))
        .only_if(!prefix.contains('\0'));
        self.database.read(select).await?.iter().map(read_agent).collect()
    }
}
