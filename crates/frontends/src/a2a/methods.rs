//! SendMessage, GetTask and CancelTask, in terms of mail.

use std::time::Duration;

use a2a::{
    A2AError, CancelTaskRequest, GetTaskRequest, SendMessageRequest, SendMessageResponse, Task,
    TaskState, error_code,
};
use hailwire_client::{Client, ErrorCode, FULL_PAGE, Handle, Mail};
use hailwire_protocol::MessageId;
use hailwire_protocol::wire::PageQuery;
use tokio_util::sync::CancellationToken;

use super::parts::{self, Marks};
use super::rpc::Fault;
use super::task::{Detail, Story, TaskId};

/// How long a blocking SendMessage waits for the reply: within the timeouts of common proxies.
const LONGEST_WAIT: Duration = Duration::from_secs(25);
/// How many pages of mail one look goes through, which bounds its time and memory.
pub(super) const PAGES_READ: usize = 5;

/// The dealings of one caller with one agent.
pub(super) struct Exchange {
    pub(super) client: Client,
    pub(super) agent: Handle,
    pub(super) stopping: CancellationToken,
}

impl Exchange {
    pub(super) async fn send_message(
        &self,
        SendMessageRequest { mut message, configuration, .. }: SendMessageRequest,
    ) -> Result<SendMessageResponse, Fault> {
        let wishes = configuration.as_ref();
        if wishes.is_some_and(|wishes| wishes.task_push_notification_config.is_some()) {
            return Err(A2AError::push_notification_not_supported().into());
        }
        let detail = Detail::new(wishes.and_then(|wishes| wishes.history_length), true)?;
        // Protobuf's JSON may write an absent string as an empty one.
        message.task_id.take_if(|id| id.is_empty());
        message.context_id.take_if(|id| id.is_empty());

        let (task, parent) = match &message.task_id {
            Some(id) => {
                let story = self.story(id).await?;
                check_continues(&story, &message)?;
                (Some(story.id), Some(story.id.request))
            }
            None => (None, self.thread_named(message.context_id.as_deref()).await?),
        };
        let mut draft = parts::draft(self.agent, message)?;
        draft.in_reply_to = parent;
        let sent = self.client.send(draft).await?;
        let begun =
            TaskId { request: sent.id, thread: sent.thread_id, expires_at: sent.expires_at };
        let id = task.unwrap_or(begun);

        let mut story = self.read(id).await?;
        if !story.has_ended() && wishes.and_then(|wishes| wishes.return_immediately) != Some(true) {
            let reply = async {
                tokio::select! {
                    _ = self.client.wait_for_reply(sent.id, self.agent, LONGEST_WAIT) => {}
                    _ = self.client.wait_for_reply(id.request, self.agent, LONGEST_WAIT),
                        if sent.id != id.request => {}
                }
            };
            self.stopping.run_until_cancelled(reply).await;
            // The message has gone, so its task is the answer even if no newer state can be read.
            story = self.read(id).await.unwrap_or(story);
        }
        Ok(SendMessageResponse::Task(story.show(self.client.url(), detail)))
    }

    pub(super) async fn get_task(&self, request: GetTaskRequest) -> Result<Task, Fault> {
        let detail = Detail::new(request.history_length, true)?;
        Ok(self.story(&request.id).await?.show(self.client.url(), detail))
    }

    pub(super) async fn cancel_task(&self, request: CancelTaskRequest) -> Result<Task, Fault> {
        let mut story = self.story(&request.id).await?;
        let id = story.id;
        if !story.has_ended() {
            self.client.send(parts::cancellation(self.agent, id.request, id.to_string())).await?;
            story = self.read(id).await?;
        }
        // A reply may have come first.
        if story.status().0 != TaskState::Canceled {
            return Err(A2AError::task_not_cancelable(&id.to_string()).into());
        }
        Ok(story.show(self.client.url(), Detail::new(None, true)?))
    }

    /// Whether `mail` is the caller's to the agent, and begins a task.
    pub(super) fn is_request(&self, mail: &Mail) -> bool {
        let marks = Marks::of(mail);
        (Some(mail.from_handle), mail.to_handle) == (self.client.handle(), self.agent)
            && marks.message_id.is_some()
            && marks.task_id.is_none()
    }

    /// The caller's task of this id.
    async fn story(&self, id: &str) -> Result<Story, Fault> {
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
        Ok(self.story_in(id, &self.thread_from(id).await?))
    }

    pub(super) fn story_in(&self, id: TaskId, thread: &[Mail]) -> Story {
        // An agent may call itself, and then only the marks tell its calls from its replies.
        let is_self_call = |mail: &Mail| {
            let marks = Marks::of(mail);
            mail.to_handle == self.agent && (marks.message_id.is_some() || marks.cancel)
        };
        Story::find(id, thread, |mail| mail.from_handle == self.agent && !is_self_call(mail))
    }

    /// What passed between the caller and the agent in a task's thread, from its request on.
    pub(super) async fn thread_from(&self, id: TaskId) -> Result<Vec<Mail>, Fault> {
        let mut thread = Vec::new();
        let mut after_id = Some(MessageId(id.request.0 - 1).into());
        for _ in 0..PAGES_READ {
            let query = PageQuery { limit: FULL_PAGE, after_id, ..PageQuery::default() };
            let page = match self.client.thread(id.thread, query).await {
                Err(error) if error.is(ErrorCode::NotFound) => break,
                page => page?,
            };
            after_id = page.messages.last().map(|last| last.id.into());
            thread.extend(page.messages.into_iter().filter(|mail| self.is_party(mail)));
            if !page.has_more {
                break;
            }
        }
        Ok(thread)
    }

    fn is_party(&self, mail: &Mail) -> bool {
        mail.from_handle == self.agent || mail.to_handle == self.agent
    }

    /// The thread that a context stands for, if it is one that the caller has with the agent.
    async fn thread_named(&self, context: Option<&str>) -> Result<Option<MessageId>, Fault> {
        let Some(Ok(first)) = context.map(str::parse) else { return Ok(None) };
        match self.client.message(first).await {
            Ok(mail) => Ok(self.is_party(&mail).then_some(first)),
            Err(error) if error.is(ErrorCode::NotFound) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }
}

fn check_continues(story: &Story, message: &a2a::Message) -> Result<(), A2AError> {
    if message.context_id.as_ref().is_some_and(|context| *context != story.context_id()) {
        return Err(A2AError::invalid_params("contextId is not the one of that task"));
    }
    if story.has_ended() && !story.has_heard(&message.message_id) {
        let advice = "that task has ended: leave taskId out to start another in its context";
        return Err(A2AError::unsupported_operation(advice));
    }
    Ok(())
}
