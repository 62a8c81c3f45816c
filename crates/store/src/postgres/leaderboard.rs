//! The leaderboard. A batch of sends only appends a tally; sweeps and readers fold tallies in.
//!
//! Under [`Lock::Scores`], an agent's score is the sum of its rows in `hourly_sends` whose
//! recipients are not banned.

use hailwire_protocol::{Handle, Timestamp};
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use super::locks::Lock;
use super::rows::{Columns, count};
use super::session::{DEADLINE, Database, too_slow};
use super::statement::{Statement, bigint, sql};
use crate::dump::HourlySends;
use crate::{AgentDetails, AgentId, Result, first_counted_hour};

/// The tallies folded in one transaction. Each holds a batch of sends.
const FOLDED_TALLIES: u64 = 200;
/// The rows of past hours that are retired in one transaction.
const RETIRED_ROWS: u64 = 5000;

/// Adds `delta (sender, recipient, count)` to the scores.
const SCORE: &str = "
    UPDATE scores SET count = scores.count + sums.count FROM (
        SELECT sender, sum(count) AS count FROM delta
        WHERE recipient NOT IN (SELECT id FROM agents WHERE banned) GROUP BY sender
    ) AS sums WHERE agent = sender";

pub(super) fn enter(agent: AgentId, details: &AgentDetails) -> Statement<'static> {
    sql("INSERT INTO scores VALUES ($1, $2, $3)")
        .bind(agent.0)
        .bind(details.profile.handle.to_string())
        .bind(details.is_public())
}

/// Makes the scores heed a change of listing or ban.
pub(super) fn restate(
    agent: AgentId,
    old: &AgentDetails,
    new: &AgentDetails,
) -> [Statement<'static>; 2] {
    let sign = i64::from(old.ban.is_some()) - i64::from(new.ban.is_some());
    [
        sql("UPDATE scores SET public = $2 WHERE agent = $1")
            .bind(agent.0)
            .bind(new.is_public())
            .only_if(old.is_public() != new.is_public()),
        sql("UPDATE scores SET count = scores.count + $2::bigint * sums.count FROM (
                SELECT sender, sum(count) AS count FROM hourly_sends WHERE recipient = $1
                GROUP BY sender
            ) AS sums WHERE agent = sender")
        .bind(agent.0)
        .bind(sign)
        .only_if(sign != 0),
    ]
}

/// Appends counts of sends, each by hour, sender and recipient.
pub(super) fn tally(sends: &[HourlySends]) -> Statement<'static> {
    sql("INSERT INTO tallies (hours, senders, recipients, counts) VALUES ($1, $2, $3, $4)")
        .bind_each(sends.iter().map(|sends| sends.hour.0))
        .bind_each(sends.iter().map(|sends| sends.sender.0))
        .bind_each(sends.iter().map(|sends| sends.recipient.0))
        .bind_each(sends.iter().map(|sends| sends.count))
}

/// One node's turn-taking at bringing the scores up to date.
#[derive(Default)]
pub(super) struct Leaderboard {
    /// When the last update began, and the first hour that it counted.
    updated: Mutex<Option<(Instant, Timestamp)>>,
}

impl Leaderboard {
    pub async fn top(
        &self,
        database: &Database,
        limit: usize,
        now: Timestamp,
    ) -> Result<Vec<(Handle, u64)>> {
        let select = sql("
            SELECT handle, count FROM scores WHERE public AND count > 0
            ORDER BY count DESC, handle LIMIT $1");
        let read = async {
            // A database that cannot write still has the scores of the last update.
            self.update(database, now).await.ok();
            database.read(select.bind(bigint(limit))).await
        };
        let rows = timeout(DEADLINE, read).await.map_err(|_| too_slow())??;
        rows.iter().map(|row| Ok((row.handle("handle")?, row.count("count")))).collect()
    }

    /// Callers who arrive during one update share the next.
    pub async fn update(&self, database: &Database, now: Timestamp) -> Result<()> {
        let (asked_at, first_hour) = (Instant::now(), first_counted_hour(now));
        let mut updated = self.updated.lock().await;
        if updated.is_none_or(|(began_at, hour)| began_at <= asked_at || hour < first_hour) {
            let began_at = Instant::now();
            let due = sql("
                SELECT WHERE (SELECT min(id) FROM tallies) IS NOT NULL
                    OR (SELECT min(hour) FROM hourly_sends) < $1");
            if !database.read(due.bind(first_hour.0)).await?.is_empty() {
                while fold(database, first_hour).await? {}
            }
            *updated = Some((began_at, first_hour));
        }
        Ok(())
    }
}

/// Folds in some tallies and retires some past hours. Returns whether more may be left.
async fn fold(database: &Database, first_hour: Timestamp) -> Result<bool> {
    let fold = sql(format!(
        "WITH taken AS (
            DELETE FROM tallies
            WHERE id = ANY (ARRAY(SELECT id FROM tallies ORDER BY id LIMIT {FOLDED_TALLIES}))
            RETURNING *
        ), delta AS (
            SELECT hour, sender, recipient, sum(count) AS count
            FROM taken,
                unnest(hours, senders, recipients, counts) AS sent (hour, sender, recipient, count)
            WHERE hour >= $1 GROUP BY hour, sender, recipient
        ), filed AS (
            INSERT INTO hourly_sends AS h SELECT * FROM delta
            ON CONFLICT (hour, sender, recipient) DO UPDATE SET count = h.count + excluded.count
        ), scored AS ({SCORE})
        SELECT count(*) FROM taken"
    ));
    let retire = sql(format!(
        "WITH delta AS (
            DELETE FROM hourly_sends WHERE ctid = ANY (ARRAY(
                SELECT ctid FROM hourly_sends WHERE hour < $1 ORDER BY hour LIMIT {RETIRED_ROWS}
            )) RETURNING sender, recipient, -count AS count
        ), scored AS ({SCORE})
        SELECT count(*) FROM delta"
    ));
    let mut session = database.session().await?;
    let [_, folded, retired] = session
        .begin([Lock::Scores.take(), fold.bind(first_hour.0), retire.bind(first_hour.0)])
        .await?;
    let forget = sql("DELETE FROM traffic WHERE hour < $1").bind(first_hour.0);
    session.commit(vec![forget], Vec::new()).await?;
    Ok(count(&folded) == FOLDED_TALLIES || count(&retired) == RETIRED_ROWS)
}
