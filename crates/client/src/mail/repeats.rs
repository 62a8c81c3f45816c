//! Recognises a repeated call. Sealing is random and every upload gets a new id, so the relay
//! sees a conflict where the caller has only said the same thing again.

use hailwire_protocol::canonical::compact;
use hailwire_protocol::parse;
use hailwire_protocol::wire::{Message, PageQuery, Receipt, SendRequest};

use super::FULL_PAGE;
use super::opening::Role;
use crate::{Client, Draft, Folder, Mail, NotSealed, Result, Sent};

/// How far back the first send is sought. A repeat usually follows within the first page.
const PAGES_SEARCHED: usize = 50;

fn idempotency_key(message: &Message) -> Option<String> {
    parse::json::<SendRequest>(message.signed_request.as_ref()?.as_bytes()).ok()?.idempotency_key
}

impl Client {
    /// The earlier send under `draft`'s idempotency key, if it said just what `draft` says.
    pub(super) async fn find_earlier_send(
        &self,
        draft: &Draft,
        not_sealed: Option<NotSealed>,
    ) -> Result<Option<Sent>> {
        let Some(message) = self.sent_under(&draft.idempotency_key).await? else { return Ok(None) };
        let earlier = self.open(message, Role::Sender).await?;
        let Message { id, content_hash, created_at, expires_at, thread_id, .. } = *earlier;
        Ok(says_the_same(&earlier, draft).await?.then(|| Sent {
            receipt: Receipt { id, content_hash, created_at, expires_at, thread_id },
            sealed: earlier.sealed,
            not_sealed: (!earlier.sealed).then(|| not_sealed.unwrap_or(NotSealed::Asked)),
        }))
    }

    async fn sent_under(&self, key: &Option<String>) -> Result<Option<Message>> {
        let mut query = PageQuery { limit: FULL_PAGE, proof: Some(true), ..PageQuery::default() };
        for _ in 0..PAGES_SEARCHED {
            let page = self.raw_page(Folder::Outbox, query).await?;
            query.before_id = page.messages.last().map(|last| last.id.into());
            let found = page.messages.into_iter().find(|sent| idempotency_key(sent) == *key);
            if found.is_some() || !page.has_more {
                return Ok(found);
            }
        }
        Ok(None)
    }
}

async fn says_the_same(earlier: &Mail, draft: &Draft) -> Result<bool> {
    let mut same = earlier.verified
        && (earlier.to_handle, earlier.in_reply_to, earlier.quiet)
            == (draft.to, draft.in_reply_to, draft.quiet)
        && earlier.body.get() == compact(draft.body.as_json())
        && earlier.files.len() == draft.files.len();
    for (index, (file, upload)) in earlier.files.iter().zip(&draft.files).enumerate() {
        let key = earlier.file_seals.get(index).map(|seal| seal.key.clone());
        same = same
            && file.name.as_deref() == Some(upload.name())
            && file.sha256 == upload.hash_under(key).await?;
    }
    Ok(same)
}
