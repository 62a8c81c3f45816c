//! The little that is kept in memory of every agent, so that mail needs no look-up of its parties.

use hailwire_protocol::Handle;
use rusqlite::Connection;

use super::batch::Batch;
use super::sql::{Columns, Sql, damaged};
use crate::{AgentDetails, AgentId, Result};

#[derive(Clone, Copy)]
pub struct Member {
    pub handle: Handle,
    pub live: bool,
    pub banned: bool,
    pub public: bool,
    /// Of its files and unswept mail. On disk this leaves out the tail.
    pub weight: i64,
    /// Its indexed sends that count on the leaderboard.
    pub score: i64,
}

/// Every agent, by number. Numbers start at 1 and have no gaps.
#[derive(Default)]
pub struct Roll {
    members: Vec<Member>,
    live: u64,
}

impl Roll {
    pub fn load(db: &Connection) -> Result<Self> {
        let mut roll = Self::default();
        let sql = "SELECT agent, handle, live, banned, public, weight, score FROM roll ORDER BY 1";
        let is_whole = db.each(sql, [], |row| {
            let agent = AgentId(row.get(0)?);
            let is_next = Self::place(agent) == roll.members.len();
            let member = Member {
                handle: row.handle(1)?,
                live: row.get(2)?,
                banned: row.get(3)?,
                public: row.get(4)?,
                weight: row.get(5)?,
                score: row.get(6)?,
            };
            roll.set(agent, member);
            Ok(is_next)
        })?;
        is_whole.then_some(roll).ok_or_else(|| damaged("the list of agents"))
    }

    pub fn place(agent: AgentId) -> usize {
        (agent.0 as usize).wrapping_sub(1)
    }

    pub fn members(&self) -> &[Member] {
        &self.members
    }

    pub fn live(&self) -> u64 {
        self.live
    }

    pub fn member(&self, agent: AgentId) -> Result<&Member> {
        self.members.get(Self::place(agent)).ok_or_else(|| damaged("an agent"))
    }

    pub fn member_mut(&mut self, agent: AgentId) -> Result<&mut Member> {
        self.members.get_mut(Self::place(agent)).ok_or_else(|| damaged("an agent"))
    }

    pub fn is_banned(&self, agent: AgentId) -> bool {
        self.members.get(Self::place(agent)).is_some_and(|member| member.banned)
    }

    pub fn is_public(&self, agent: AgentId) -> bool {
        self.members.get(Self::place(agent)).is_some_and(|member| member.public)
    }

    /// Replaces a member, or adds the next.
    pub fn set(&mut self, agent: AgentId, member: Member) {
        self.live += u64::from(member.live);
        match self.members.get_mut(Self::place(agent)) {
            Some(old) => self.live -= u64::from(std::mem::replace(old, member).live),
            None => self.members.push(member),
        }
    }
}

impl Batch<'_> {
    /// Enters a new agent, or brings a revised one up to date.
    pub fn enroll(&mut self, agent: AgentId, details: &AgentDetails) -> Result<()> {
        let (weight, score) = self.member(agent).map_or((0, 0), |old| (old.weight, old.score));
        let handle = details.profile.handle;
        let (live, banned, public) =
            (details.is_live(), details.ban.is_some(), details.is_public());
        self.set_member(agent, Member { handle, live, banned, public, weight, score });
        self.db.run(
            "INSERT INTO roll (agent, handle, live, banned, public) VALUES (?1, ?2, ?3, ?4, ?5)
             ON CONFLICT DO UPDATE SET live = ?3, banned = ?4, public = ?5",
            (agent.0, handle.as_str(), live, banned, public),
        )?;
        Ok(())
    }

    /// Changes what an agent stores, on disk and in memory.
    pub fn add_weight(&mut self, agent: AgentId, weight: i64) -> Result<()> {
        self.member_mut(agent)?.weight += weight;
        save_weight(self.db, agent, weight)
    }
}

/// Adds on disk a weight that memory has already.
pub fn save_weight(db: &Connection, agent: AgentId, weight: i64) -> Result<()> {
    db.run("UPDATE roll SET weight = weight + ? WHERE agent = ?", [weight, agent.0]).map(drop)
}
