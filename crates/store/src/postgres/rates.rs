//! The windows of the rates that hold across nodes. Each is guarded by its subject's lock.

use std::collections::HashMap;

use async_trait::async_trait;
use hailwire_protocol::Timestamp;
use tokio_postgres::Row;

use super::PostgresStore;
use super::locks::Lock;
use super::rows::Columns;
use super::statement::{Statement, sql};
use crate::{Charge, Rates, Result, Spending, Subject, Window, to_json};

/// The windows that a transaction has read.
pub(super) struct Windows {
    windows: HashMap<String, Window>,
    /// Those that it has charged, and from when each can be forgotten.
    charged: HashMap<String, Timestamp>,
}

fn key(charge: Charge) -> String {
    match charge.subject {
        Subject::Agent(agent) => format!("{} {}", charge.limit, agent.0),
        Subject::Network(address) => format!("{} {address}", charge.limit),
    }
}

impl Windows {
    pub fn select(charges: impl IntoIterator<Item = Charge>) -> Statement<'static> {
        sql("SELECT key, uses FROM rate_windows WHERE key = ANY ($1)")
            .bind_each(charges.into_iter().map(key))
    }

    pub fn read(rows: &[Row]) -> Result<Self> {
        let windows = rows.iter().map(|row| Ok((row.get("key"), row.json("uses")?)));
        Ok(Self { windows: windows.collect::<Result<_>>()?, charged: HashMap::new() })
    }

    pub fn spend(&mut self, charge: Charge, now: Timestamp) -> Spending {
        self.windows.entry(key(charge)).or_default().spend(charge, now)?;
        // Rounded far up, the time seldom changes, and the row is rewritten without its indexes.
        let period = charge.rate.period.duration();
        let step = i64::try_from(period.as_micros()).unwrap_or(i64::MAX).max(1);
        let lapsed = Timestamp(now.0 - now.0.rem_euclid(step)) + period + period + period;
        self.charged.insert(key(charge), lapsed);
        Ok(())
    }

    pub fn save(&self) -> Statement<'static> {
        sql("INSERT INTO rate_windows SELECT * FROM unnest($1::text[], $2::bigint[], $3::text[])
            ON CONFLICT (key) DO UPDATE SET expires_at = excluded.expires_at, uses = excluded.uses")
        .bind_each(self.charged.keys().cloned())
        .bind_each(self.charged.values().map(|lapsed| lapsed.0))
        .bind_each(self.charged.keys().map(|key| to_json(&self.windows[key])))
    }
}

#[async_trait]
impl Rates for PostgresStore {
    async fn spend(&self, charge: Charge, now: Timestamp) -> Result<Spending> {
        let mut session = self.database.session().await?;
        let lock = Lock::Account(charge.subject).take();
        let [_, windows] = session.begin([lock, Windows::select([charge])]).await?;
        let mut windows = Windows::read(&windows)?;
        let spending = windows.spend(charge, now);
        session.commit(vec![windows.save()], Vec::new()).await?;
        Ok(spending)
    }
}
