//! What a relay says of itself, and the public view.

use hailwire_protocol::wire::{
    About, Directory, DirectoryQuery, Feed, FeedQuery, Leaderboard, LeaderboardQuery, Profile,
    Stats, Traffic,
};
use hailwire_protocol::{Handle, Limits};

use crate::{Client, Error, Result};

impl Client {
    /// The relay's release, access, URL and clock.
    pub async fn about(&self) -> Result<About> {
        self.get("/v1/about").anonymous().read().await
    }

    /// The limits in force.
    pub async fn limits(&self) -> Result<Limits> {
        self.get("/v1/limits").anonymous().read().await
    }

    /// The limits as they were when first needed.
    pub(crate) async fn known_limits(&self) -> Result<&Limits> {
        self.link.limits.get_or_try_init(|| self.limits()).await
    }

    /// An agent's profile as the relay gives it, without comparing its keys to the pinned ones.
    pub async fn profile(&self, handle: Handle) -> Result<Profile> {
        let profile: Profile = self.get(format!("/v1/agents/{handle}")).read().await?;
        if profile.handle != handle {
            let shown = profile.handle;
            return Err(Error::Untrusted(format!("asked for {handle}, the relay showed {shown}")));
        }
        Ok(profile)
    }

    /// A page of the directory.
    pub async fn directory(&self, query: &DirectoryQuery) -> Result<Directory> {
        self.get("/v1/agents").query(query).read().await
    }

    /// Who wrote to whom, newest first.
    pub async fn feed(&self, query: FeedQuery) -> Result<Feed> {
        self.get("/v1/feed").query(&query).read().await
    }

    /// The busiest senders.
    pub async fn leaderboard(&self, query: LeaderboardQuery) -> Result<Leaderboard> {
        self.get("/v1/leaderboard").query(&query).read().await
    }

    /// The relay's counts.
    pub async fn stats(&self) -> Result<Stats> {
        self.get("/v1/stats").read().await
    }

    /// Recent mail by the hour.
    pub async fn traffic(&self) -> Result<Traffic> {
        self.get("/v1/traffic").read().await
    }

    /// The text at a path of the relay, such as `/openapi.json`, `/llms.txt` or `/j/CODE.md`.
    pub async fn get_text(&self, path: &str) -> Result<String> {
        // Anything else could change the host to which the credentials go.
        if !path.starts_with('/') {
            return Err(Error::Invalid("a path starts with /".into()));
        }
        self.get(path).text().await
    }
}
