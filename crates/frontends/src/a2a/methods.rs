//! SendMessage, GetTask and CancelTask, in terms of mail.

use std::time::Duration;

use a2a::{
    A2AError, CancelTaskRequest, GetTaskRequest, SendMessageRequest, SendMessageResponse, Task,
    TaskState,
};

use super::exchange::Exchange;
use super::parts;
use super::rpc::Fault;
use super::task::{Detail, Story, TaskId};

/// How long a blocking SendMessage waits for the reply: within the timeouts of common proxies.
const LONGEST_WAIT: Duration = Duration::from_secs(25);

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
