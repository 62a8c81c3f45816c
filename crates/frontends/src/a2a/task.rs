//! How a stretch of mail reads as a task.

use std::fmt;

use a2a::{A2AError, Artifact, Message, Part, Role, Task, TaskState, TaskStatus};
use hailwire_client::{Mail, RelayUrl};
use hailwire_protocol::{MessageId, Timestamp};

use super::parts::{self, Marks};

/// A task's id. It says where the task's mail is and when that expires, because afterwards
/// nothing else does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct TaskId {
    pub(super) request: MessageId,
    pub(super) thread: MessageId,
    pub(super) expires_at: Timestamp,
}

impl TaskId {
    pub(super) fn of(request: &Mail) -> Self {
        Self { request: request.id, thread: request.thread_id, expires_at: request.expires_at }
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        let [request, thread, expiry] = text.split('-').collect::<Vec<_>>()[..] else {
            return None;
        };
        let expires_at = Timestamp(expiry.parse().ok()?);
        Some(Self { request: request.parse().ok()?, thread: thread.parse().ok()?, expires_at })
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}-{}", self.request, self.thread, self.expires_at.0)
    }
}

/// How much of a task to show.
#[derive(Debug, Clone, Copy)]
pub(super) struct Detail {
    history: usize,
    artifacts: bool,
}

impl Detail {
    pub(super) fn new(history_length: Option<i32>, artifacts: bool) -> Result<Self, A2AError> {
        let history = history_length.map_or(Ok(usize::MAX), usize::try_from);
        let negative = |_| A2AError::invalid_params("historyLength must not be negative");
        Ok(Self { history: history.map_err(negative)?, artifacts })
    }
}

/// A task's mail.
#[derive(Debug)]
pub(super) struct Story {
    pub(super) id: TaskId,
    /// The request unless it has expired, and what the caller added to it, oldest first.
    asked: Vec<Mail>,
    /// The first of the agent's reply and the caller's cancellation.
    ending: Option<(TaskState, Mail)>,
}

impl Story {
    /// The task `id`, in mail of its thread that passed between the caller and the agent.
    pub(super) fn find(id: TaskId, thread: &[Mail], is_the_agents: impl Fn(&Mail) -> bool) -> Self {
        let mut asked: Vec<Mail> = Vec::new();
        for mail in thread {
            let is_ours = |parent| parent == id.request || asked.iter().any(|own| own.id == parent);
            if mail.id == id.request {
                asked.push(mail.clone());
            } else if mail.in_reply_to.is_some_and(is_ours) {
                let marks = Marks::of(mail);
                let is_addition = marks.task_id == Some(id.to_string());
                let state = match (is_the_agents(mail), is_addition, marks.cancel) {
                    (true, ..) => TaskState::Completed,
                    (false, true, true) => TaskState::Canceled,
                    (false, true, false) => {
                        asked.push(mail.clone());
                        continue;
                    }
                    (false, false, _) => continue,
                };
                return Self { id, asked, ending: Some((state, mail.clone())) };
            }
        }
        Self { id, asked, ending: None }
    }

    /// Whether the caller has already sent this message as part of the task.
    pub(super) fn has_heard(&self, message_id: &str) -> bool {
        self.asked.iter().any(|mail| Marks::of(mail).message_id.as_deref() == Some(message_id))
    }

    pub(super) fn request(&self) -> Option<&Mail> {
        self.asked.first().filter(|first| first.id == self.id.request)
    }

    /// Its state, and since when it has held.
    pub(super) fn status(&self) -> (TaskState, Timestamp) {
        match (&self.ending, self.request()) {
            (Some((state, mail)), _) => (state.clone(), mail.created_at),
            (None, None) => (TaskState::Failed, self.id.expires_at),
            (None, Some(request)) => match request.acked_at {
                Some(acked_at) => (TaskState::Working, acked_at),
                None => (TaskState::Submitted, request.created_at),
            },
        }
    }

    pub(super) fn has_ended(&self) -> bool {
        self.status().0.is_terminal()
    }

    /// The context that the caller named, or else the thread.
    pub(super) fn context_id(&self) -> String {
        let named = self.request().and_then(|request| Marks::of(request).context_id);
        named.unwrap_or_else(|| self.id.thread.to_string())
    }

    pub(super) fn show(&self, relay: &RelayUrl, detail: Detail) -> Task {
        let (state, since) = self.status();
        let (id, context_id) = (self.id.to_string(), self.context_id());
        let message = |message_id, role, parts| Message {
            message_id,
            task_id: Some(id.clone()),
            context_id: Some(context_id.clone()),
            ..Message::new(role, parts)
        };
        let reply = self.ending.as_ref().filter(|_| state == TaskState::Completed);
        let reply = reply.map(|(_, mail)| (mail.id.to_string(), parts::of(mail, relay)));

        let asked = self.asked.iter().map(|mail| {
            let id = Marks::of(mail).message_id.unwrap_or_else(|| mail.id.to_string());
            message(id, Role::User, parts::of(mail, relay))
        });
        let answered = reply.clone().map(|(id, parts)| message(id, Role::Agent, parts));
        let mut history: Vec<_> = asked.chain(answered).collect();
        history.drain(..history.len().saturating_sub(detail.history));

        let obituary = (state == TaskState::Failed).then(|| {
            let text = "The message has expired, and the relay holds no reply to it.";
            message(format!("{id}-expired"), Role::Agent, vec![Part::text(text)])
        });
        let artifact = reply.filter(|_| detail.artifacts).map(|(artifact_id, parts)| Artifact {
            artifact_id,
            name: Some("reply".into()),
            description: None,
            parts,
            metadata: None,
            extensions: None,
        });
        Task {
            status: TaskStatus {
                state,
                message: obituary,
                timestamp: since.to_string().parse().ok(),
            },
            artifacts: artifact.map(|artifact| vec![artifact]),
            history: Some(history).filter(|history| !history.is_empty()),
            metadata: None,
            id,
            context_id,
        }
    }
}
