//! MCP over standard input and output, with the user's own keys, seats and files.

use std::sync::OnceLock;
use std::time::Duration;

use hailwire_client::{Client, Error, Handle, Settings};
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use rmcp::transport::stdio;

use super::caller::{Caller, Place};
use super::server::{Callers, Server};

/// How long a call sits out an outage or a rate. With the longest wait it fits in a host's minute.
const PATIENCE: Duration = Duration::from_secs(10);

/// Why `hailwire mcp` could not serve.
#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    /// The settings do not say whom to serve.
    #[error(transparent)]
    Settings(#[from] Error),
    /// What came on standard input was not the start of an MCP conversation.
    #[error("this command is for an MCP host to run, and the host did not open properly: {0}")]
    Handshake(Box<ServerInitializeError>),
}

/// Serves the tools until the host closes standard input.
pub async fn serve_stdio(settings: &Settings) -> Result<(), ServeError> {
    let user = User {
        client: settings.unregistered()?.with_patience(PATIENCE).with_seat_holder(settings.agent),
        has_credentials: settings.key.is_some() || settings.token.is_some(),
        agent: settings.agent.map_or_else(OnceLock::new, OnceLock::from),
    };
    match user.sign_in() {
        Ok(_) | Err(Error::NoIdentity { .. }) => {}
        Err(error) => return Err(error.into()),
    }
    match Server(user).serve(stdio()).await {
        Ok(running) => drop(running.waiting().await),
        Err(ServerInitializeError::ConnectionClosed(_)) => {}
        Err(error) => return Err(ServeError::Handshake(error.into())),
    }
    Ok(())
}

struct User {
    client: Client,
    has_credentials: bool,
    /// Once it is known it stays, whoever else registers in the same home.
    agent: OnceLock<Handle>,
}

impl User {
    /// Reads the home each time, so that registering or rotating needs no restart of the host.
    fn sign_in(&self) -> Result<Client, Error> {
        if self.has_credentials {
            return Ok(self.client.clone());
        }
        let client = self.client.clone().signed_in(self.agent.get().copied())?;
        if let Some(handle) = client.handle() {
            self.agent.get_or_init(|| handle);
        }
        Ok(client)
    }
}

impl Callers for User {
    fn caller(&self) -> Caller {
        match self.sign_in() {
            Ok(agent) => Caller::agent(agent, Place::Local),
            Err(error) => Caller::stranger(self.client.clone(), Place::Local, error.into()),
        }
    }
}
