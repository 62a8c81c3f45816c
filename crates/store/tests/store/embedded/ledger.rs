//! A plain record of what a store has answered, from which every read can be foretold.

use std::collections::{BTreeMap, BTreeSet};

use hailwire_protocol::wire::Receipt;
use hailwire_protocol::{MessageId, Timestamp};
use hailwire_store::*;

use crate::world::{World, whole};

pub struct Sent {
    pub message: NewMessage,
    pub receipt: Receipt,
    pub is_acked: bool,
}

pub struct OpenRoom {
    pub deadline: Timestamp,
    pub pending: BTreeMap<u64, String>,
}

#[derive(Default)]
pub struct Ledger {
    pub mail: BTreeMap<MessageId, Sent>,
    pub banned: BTreeSet<AgentId>,
    pub rooms: BTreeMap<RoomKey, OpenRoom>,
    pub rooms_opened: u64,
    pub payloads_sent: u64,
}

impl Ledger {
    pub fn unexpired(&self, now: Timestamp) -> impl DoubleEndedIterator<Item = &Sent> {
        self.mail.values().filter(move |sent| sent.receipt.expires_at > now)
    }

    fn visible(&self, now: Timestamp) -> impl DoubleEndedIterator<Item = &Sent> {
        self.unexpired(now)
            .filter(|sent| sent.is_acked || !self.banned.contains(&sent.message.from.id))
    }

    /// How many messages were looked for, and how many of them are not as they were answered.
    /// Those of `unsure`, whose ban may or may not have been stored, are left out.
    pub async fn count_lost(&self, world: &World, unsure: Option<Party>) -> (u64, u64) {
        let (mut checked, mut lost) = (0, 0);
        for sent in self.visible(world.now).filter(|sent| Some(sent.message.from) != unsure) {
            let stored = world.message(sent.message.to, sent.receipt.id).await;
            let is_kept = stored.is_some_and(|stored| {
                (stored.receipt, &stored.proof) == (sent.receipt, &sent.message.proof)
                    && stored.acked_at.is_some() >= sent.is_acked
            });
            checked += 1;
            lost += u64::from(!is_kept);
        }
        (checked, lost)
    }

    /// Checks that the store holds all this and nothing else.
    pub async fn compare(&self, world: &World, agents: &[Party]) {
        for reader in agents {
            self.compare_mail(world, *reader).await;
        }
        self.compare_overview(world, agents).await;
        for (key, expected) in &self.rooms {
            let room = world.room(*key).await;
            assert_eq!(room.is_some(), expected.deadline > world.now);
            if let Some(room) = room {
                let numbers = room.pending.iter().map(|payload| payload.number).collect();
                let texts = world.store.payloads(*key, numbers).await.unwrap();
                assert!(BTreeMap::from_iter(texts) == expected.pending, "a room's payloads differ");
            }
        }
        let live = self.rooms.values().filter(|room| room.deadline > world.now).count();
        assert_eq!(world.store.usage(world.now).await.unwrap().rooms, live as u64);
    }

    async fn compare_mail(&self, world: &World, reader: Party) {
        let latest = self.unexpired(world.now).next_back();
        let thread = latest.map(|sent| Folder::Thread(sent.receipt.thread_id));
        for folder in [Folder::Inbox, Folder::Unread, Folder::Outbox].into_iter().chain(thread) {
            let is_in_folder = |Sent { message, receipt, is_acked }: &&Sent| match folder {
                Folder::Inbox => message.to == reader,
                Folder::Unread => message.to == reader && !is_acked,
                Folder::Outbox => message.from == reader,
                Folder::Thread(id) => {
                    receipt.thread_id == id && [message.from, message.to].contains(&reader)
                }
            };
            let expected = self.visible(world.now).filter(is_in_folder);
            let expected: Vec<_> = expected.map(|sent| sent.receipt.id).collect();
            assert_eq!(world.ids(reader, folder).await, expected, "{folder:?}");
            if folder == Folder::Unread {
                assert_eq!(world.unread(reader).await, expected.len() as u64);
            }
            let (older, newer) = expected.split_at(expected.len() / 2);
            let Some(middle) = newer.first().map(|id| Some(id.0)) else { continue };
            let up = MailLookup { after: middle, ..whole(reader, folder) };
            assert_eq!(world.page(up).await.0, newer[1..]);
            let down = MailLookup { after: None, before: middle, limit: 3, ..up };
            let page = older.iter().rev().take(3).copied().collect();
            assert_eq!(world.page(down).await, (page, older.len() > 3));
        }
    }

    async fn compare_overview(&self, world: &World, agents: &[Party]) {
        let is_public = |sent: &&Sent| {
            [sent.message.from, sent.message.to]
                .iter()
                .all(|party| !self.banned.contains(&party.id))
        };
        let feed = self.unexpired(world.now).rev().filter(is_public).map(|sent| sent.receipt.id);
        assert_eq!(world.feed(None, usize::MAX).await, Vec::from_iter(feed));

        let since = first_counted_hour(world.now);
        let counted = || self.mail.values().filter(|sent| sent.receipt.created_at >= since);
        let score =
            |agent| counted().filter(is_public).filter(|sent| sent.message.from == agent).count();
        let mut leaders: Vec<_> =
            agents.iter().map(|agent| (agent.handle, score(*agent) as u64)).collect();
        leaders.retain(|(_, score)| *score > 0);
        leaders.sort_by_key(|(handle, score)| (std::cmp::Reverse(*score), *handle));
        assert_eq!(world.store.leaderboard(99, world.now).await, Ok(leaders));

        let traffic = world.store.traffic(since).await.unwrap();
        assert_eq!(traffic.iter().map(|hour| hour.messages).sum::<u64>(), counted().count() as u64);
        let stats = world.store.stats().await.unwrap();
        assert_eq!(
            (stats.total_messages, stats.sessions, stats.messages),
            (self.mail.len() as u64, self.rooms_opened, self.payloads_sent)
        );
    }
}
