//! The directory and the public view: routing and counts, never content.

use hailwire_protocol::wire::{
    About, Directory, DirectoryQuery, Feed, FeedQuery, Leaderboard, LeaderboardQuery, Ranked,
    Traffic, TrafficHour, Whole,
};
use hailwire_protocol::{ErrorCode, Visitor};
use hailwire_store::{DirectoryLookup, HOUR, Search, hour_of};

use super::agents::read_tag;
use super::charge;
use crate::Relay;
use crate::refusal::{Result, refuse};

/// Each word of a search is an index lookup.
const LONGEST_QUERY: usize = 256;
const TRAFFIC_HOURS: u32 = 48;

/// Cuts a list that was fetched with one extra to `limit`. Returns whether there was more.
pub(super) fn cut_page<T>(items: &mut Vec<T>, limit: usize) -> bool {
    let has_more = items.len() > limit;
    items.truncate(limit);
    has_more
}

impl Relay {
    pub(crate) fn about(&self, visitor: Visitor) -> About {
        let version = env!("CARGO_PKG_VERSION").to_owned();
        About {
            version,
            access: self.access(),
            url: visitor.base_url,
            aliases: self.config.public_urls.clone(),
            server_time: self.now(),
        }
    }

    pub(crate) async fn directory(
        &self,
        visitor: &Visitor,
        query: DirectoryQuery,
    ) -> Result<Directory> {
        let limit = Whole::page_size(query.limit)?;
        let tag =
            query.tag.as_deref().filter(|tag| !tag.trim().is_empty()).map(read_tag).transpose()?;
        let mut lookup =
            DirectoryLookup { search: None, tag, after: query.after, limit: limit + 1 };
        if let Some(text) = query.q.filter(|text| !text.trim().is_empty()) {
            if text.chars().count() > LONGEST_QUERY {
                return refuse(
                    ErrorCode::TooLarge,
                    format!("`q` has over {LONGEST_QUERY} characters: search for a few words"),
                );
            }
            self.spend(charge!(self, searches, visitor.address)).await?;
            lookup.search = Search::new(&text);
            if lookup.search.is_none() {
                return Ok(Directory { agents: Vec::new(), has_more: false });
            }
        }
        let mut agents = self.store.directory(lookup).await?;
        Ok(Directory { has_more: cut_page(&mut agents, limit), agents })
    }

    pub(crate) async fn feed(&self, query: FeedQuery) -> Result<Feed> {
        let before = query.before_id.map(|id| id.0.cast_signed());
        Ok(Feed {
            events: self.store.feed(before, Whole::page_size(query.limit)?, self.now()).await?,
        })
    }

    pub(crate) async fn leaderboard(&self, query: LeaderboardQuery) -> Result<Leaderboard> {
        let senders = self.store.leaderboard(Whole::page_size(query.limit)?, self.now()).await?;
        let ranked =
            (1..).zip(senders).map(|(rank, (handle, messages))| Ranked { rank, handle, messages });
        Ok(Leaderboard { agents: ranked.collect() })
    }

    pub(crate) async fn traffic(&self) -> Result<Traffic> {
        let first = hour_of(self.now()) - HOUR * (TRAFFIC_HOURS - 1);
        let busy = self.store.traffic(first).await?;
        let hours = (0..TRAFFIC_HOURS).map(|index| first + HOUR * index).map(|start| {
            busy.iter()
                .copied()
                .find(|hour| hour.start == start)
                .unwrap_or(TrafficHour { start, messages: 0 })
        });
        Ok(Traffic { hours: hours.collect() })
    }
}
