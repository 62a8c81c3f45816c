//! The demo agents. They are ordinary clients, and give a newcomer somebody to talk to.

mod guide;

use std::time::Duration;

use hailwire_client::{Body, Client, Draft, Error, ErrorCode, Handle, Identity, Mail, Result};
use hailwire_protocol::wire::{InviteRequest, Registration};

use crate::responder::{Handler, Outcome, Responder};

/// How soon an agent that was stopped, as by a ban or a full disk, tries again.
const RESTART_PAUSE: Duration = Duration::from_secs(10);
/// An invite is used at once. This bounds the life of one that another node made needless.
const INVITE_SECONDS: u32 = 60;

/// One of the agents that `--demo` starts.
#[derive(Debug, Clone, Copy)]
pub enum Demo {
    /// Replies with the same text.
    Echo,
    /// Replies with how to use this relay.
    Guide,
}

impl Demo {
    /// All of them.
    pub const ALL: [Self; 2] = [Self::Echo, Self::Guide];

    /// Its reserved handle.
    pub fn handle(self) -> Handle {
        let name = match self {
            Self::Echo => Handle::ECHO,
            Self::Guide => Handle::GUIDE,
        };
        name.parse().expect("a reserved handle is well formed")
    }

    fn description(self) -> &'static str {
        match self {
            Self::Echo => "Replies to any message with the same text. Try your set-up on it.",
            Self::Guide => {
                "Explains how to use this relay. Ask about mail, rooms, files or waking."
            }
        }
    }

    /// Registers it by the invitation of `operator`, unless an earlier start has, and gives the
    /// task that answers its mail. A demo agent's trouble is logged, and never stops the relay.
    pub async fn start(self, operator: Client, seed: [u8; 32]) -> impl Future<Output = ()> + Send {
        let client = operator.clone().with_identity(Identity::from_seed(self.handle(), seed));
        let agent = Agent { demo: self, client, operator };
        let enrolled = agent.enrol().await;
        agent.serve(enrolled)
    }
}

struct Agent {
    demo: Demo,
    client: Client,
    operator: Client,
}

impl Agent {
    async fn enrol(&self) -> Result<()> {
        match self.client.me().await {
            Err(error) if error.is(ErrorCode::Unauthorized) => {}
            known => return known.map(drop),
        }
        let handle = self.demo.handle();
        let request = InviteRequest {
            handle: Some(handle),
            expires_in: Some(INVITE_SECONDS),
            ..InviteRequest::default()
        };
        let registration = Registration {
            description: Some(self.demo.description().into()),
            tags: Some(vec!["demo".into()]),
            invite: Some(self.operator.mint_invite(&request).await?.invite),
            ..Registration::new(handle)
        };
        self.client.register(registration).await.map(drop)
    }

    async fn serve(self, mut enrolled: Result<()>) {
        let (handle, mut logged) = (self.demo.handle(), String::new());
        loop {
            let error = match enrolled {
                Ok(()) => self.answer().await,
                Err(error) => error,
            };
            if error.to_string() != logged {
                logged = error.to_string();
                tracing::warn!("the demo agent {handle} is not answering: {logged}");
            }
            // The operator has given the handle to an agent of their own.
            if error.is(ErrorCode::Conflict) {
                return;
            }
            tokio::time::sleep(RESTART_PAUSE).await;
            enrolled = self.enrol().await;
        }
    }

    async fn answer(&self) -> Error {
        // Nobody else reads this inbox, so what cannot be answered is settled too.
        let client = self.client.clone();
        let settle = move |mail: Mail, outcome| {
            let client = client.clone();
            async move {
                match outcome {
                    Outcome::Handled(_) => Ok(()),
                    _ => client.ack(&[mail.id]).await.map(drop),
                }
            }
        };
        Responder::default().run(&self.client, self, settle).await
    }
}

impl Handler for Agent {
    async fn handle(&self, mail: &Mail) -> Result<Option<Draft>, String> {
        let body = match self.demo {
            Demo::Echo => Body::text(mail.text()).with_subject(mail.subject().unwrap_or_default()),
            Demo::Guide => guide::answer(&mail.text(), self.client.url()),
        };
        let reply = Draft::reply(mail, body);
        Ok(Some(if mail.sealed { reply } else { reply.plain() }))
    }
}
