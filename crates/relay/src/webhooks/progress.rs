//! How far a webhook has announced. It is a setting, changed only by compare-and-swap, which is
//! also how one node at a time takes the right to deliver.

use hailwire_protocol::{Handle, Timestamp};
use hailwire_store::{Result, Store, StoreError};
use serde::{Deserialize, Serialize};

const PREFIX: &str = "webhook/";

/// Its JSON is a stored format.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Progress {
    /// The id of the last message that was announced or given up.
    pub announced: i64,
    /// Attempts in a row that have failed.
    pub failures: u32,
    pub last_error: Option<String>,
    /// Nobody delivers before this: a node is at it, or a retry is due then.
    pub not_before: Timestamp,
}

fn name(owner: Handle) -> String {
    format!("{PREFIX}{owner}")
}

impl Progress {
    pub(super) fn starting_after(announced: i64) -> Self {
        Self { announced, ..Self::default() }
    }

    /// The agents that have, or lately had, a webhook.
    pub(super) async fn owners(store: &dyn Store) -> Result<Vec<Handle>> {
        let names = store.setting_names(PREFIX).await?;
        Ok(names.iter().filter_map(|name| name.strip_prefix(PREFIX)?.parse().ok()).collect())
    }

    pub(super) async fn load(store: &dyn Store, owner: Handle) -> Result<Option<Self>> {
        let stored = store.setting(&name(owner)).await?;
        let read = stored.as_deref().map(serde_json::from_str).transpose();
        read.map_err(|cause| StoreError::Damaged(format!("the webhook of {owner}: {cause}")))
    }

    /// Stores `next` if `expected` is what is stored. Returns whether it did.
    pub(super) async fn swap(
        store: &dyn Store,
        owner: Handle,
        expected: Option<&Self>,
        next: Option<&Self>,
    ) -> Result<bool> {
        let json = |progress: &Self| serde_json::json!(progress).to_string();
        let (expected, next) = (expected.map(json), next.map(json));
        store.swap_setting(&name(owner), expected.as_deref(), next.as_deref()).await
    }

    pub(super) async fn overwrite(&self, store: &dyn Store, owner: Handle) -> Result<()> {
        while !Self::swap(store, owner, Self::load(store, owner).await?.as_ref(), Some(self))
            .await?
        {}
        Ok(())
    }
}
