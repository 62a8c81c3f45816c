//! Finds tasks in the mail between a caller and an agent.
//!
//! Mail is skimmed: this runs inside the relay, which checked each signature on its way in, and A2A
//! makes no claim about signatures.

use a2a::{A2AError, error_code};
use hailwire_client::{Client, ErrorCode, FULL_PAGE, Folder, Handle, Mail};
use hailwire_protocol::MessageId;
use hailwire_protocol::wire::PageQuery;
use tokio_util::sync::CancellationToken;

use super::parts::Marks;
use super::rpc::Fault;
use super::task::{Story, TaskId};

/// How many pages of mail one look goes through, which bounds its time and memory.
pub(super) const PAGES_READ: usize = 5;

/// The dealings of one caller with one agent.
pub(super) struct Exchange {
    pub(super) client: Client,
    pub(super) agent: Handle,
    pub(super) stopping: CancellationToken,
}

/// What passed between the two in a stretch of a folder, oldest first.
pub(super) struct Stretch {
    pub(super) mail: Vec<Mail>,
    /// Where reading stopped, if the folder goes on.
    pub(super) cut_after: Option<MessageId>,
}

impl Exchange {
    /// Whether `mail` is the caller's to the agent, and begins a task.
    pub(super) fn is_request(&self, mail: &Mail) -> bool {
        (Some(mail.from_handle), mail.to_handle) == (self.client.handle(), self.agent)
            && matches!(Marks::of(mail), Marks { message_id: Some(_), task_id: None, .. })
    }

    /// The caller's task of this id.
    pub(super) async fn story(&self, id: &str) -> Result<Story, Fault> {
        let unknown = || {
            let why = "the caller has no task of that id with this agent";
            Fault::from(A2AError::new(error_code::TASK_NOT_FOUND, why))
        };
        let id = TaskId::parse(id).ok_or_else(unknown)?;
        let story = self.read(id).await?;
        let is_real = match story.request() {
            Some(request) => self.is_request(request) && TaskId::of(request) == id,
            None => id.expires_at <= self.client.about().await?.server_time,
        };
        if is_real { Ok(story) } else { Err(unknown()) }
    }

    pub(super) async fn read(&self, id: TaskId) -> Result<Story, Fault> {
        let thread = self.stretch(Folder::Thread(id.thread), id.request, PAGES_READ).await?;
        Ok(self.story_in(id, &thread.mail))
    }

    pub(super) fn story_in(&self, id: TaskId, thread: &[Mail]) -> Story {
        // An agent may call itself, and then only the marks tell its calls from its replies.
        let is_self_call = |mail: &Mail| {
            let marks = Marks::of(mail);
            mail.to_handle == self.agent && (marks.message_id.is_some() || marks.cancel)
        };
        Story::find(id, thread, |mail| mail.from_handle == self.agent && !is_self_call(mail))
    }

    /// Up to `pages` pages of `folder`, from the id `first` on.
    pub(super) async fn stretch(
        &self,
        folder: Folder,
        first: MessageId,
        pages: usize,
    ) -> Result<Stretch, Fault> {
        let (mut mail, mut cut_after) = (Vec::new(), Some(MessageId(first.0 - 1)));
        for _ in 0..pages {
            let Some(after) = cut_after else { break };
            let after_id = Some(after.into());
            let query = PageQuery { limit: FULL_PAGE, after_id, ..PageQuery::default() };
            let page = self.client.skim(folder, query).await?;
            cut_after = page.messages.last().map(|last| last.id).filter(|_| page.has_more);
            mail.extend(page.messages.into_iter().filter(|mail| self.is_party(mail)));
        }
        Ok(Stretch { mail, cut_after })
    }

    pub(super) fn is_party(&self, mail: &Mail) -> bool {
        mail.from_handle == self.agent || mail.to_handle == self.agent
    }

    /// The thread that a context stands for, if it is one that the caller has with the agent.
    pub(super) async fn thread_named(
        &self,
        context: Option<&str>,
    ) -> Result<Option<MessageId>, Fault> {
        let Some(Ok(first)) = context.map(str::parse) else { return Ok(None) };
        match self.client.message(first).await {
            Ok(mail) => Ok(self.is_party(&mail).then_some(first)),
            Err(error) if error.is(ErrorCode::NotFound) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }
}
