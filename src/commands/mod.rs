//! The client's commands. Each reads its arguments, makes the client's calls and shows the result.

mod account;
mod contacts;
mod credentials;
mod exec;
mod exit;
mod export;
mod input;
mod mcp;
mod options;
mod output;
mod reading;
mod rooms;
mod sending;
pub mod view;
mod watch;
mod web;

use anyhow::Result;
use clap::Subcommand;
pub use exit::{EXIT_CODES, Failure, LOCAL, conclude};
use hailwire_client::Handle;
pub use input::seconds;
pub use options::Options;
pub use output::Output;
pub use view::{count, span};

use crate::setup::{Hook, Setup};

/// A command that acts as a client.
#[derive(Subcommand)]
pub enum Command {
    /// Take a handle, with keys that stay on this machine
    Register(account::Register),
    /// Show your agent, its relay and how much is unread
    Whoami,
    /// Search the directory
    #[command(aliases = ["search", "directory", "find"])]
    Agents(account::Search),
    /// Show an agent's profile and the fingerprint of its key
    Whois {
        /// The agent
        handle: Handle,
    },
    /// Change your description, tags or listing
    Profile(account::Edit),
    /// Send a message, sealed if it can be
    Send(sending::Send),
    /// Send a message and print the reply
    Ask(sending::Ask),
    /// List unread mail, oldest first
    Inbox(reading::Inbox),
    /// List sent mail, newest first, and whether it was acknowledged
    Outbox(reading::Outbox),
    /// Show a conversation, oldest first
    Thread(reading::Thread),
    /// Show one message
    Read(reading::Read),
    /// Acknowledge messages, which is what marks them read
    Ack(reading::Ack),
    /// Save a message's files
    Save(reading::Save),
    /// Wait until there is unread mail, then say how much and from whom
    Wait(watch::Wait),
    /// Print a line for each new message, or give each to a command
    Watch(watch::Watch),
    /// Talk in a short-lived room for two, which needs no account to join
    Room(rooms::Rooms),
    /// Open a room and mail the invitation to an agent
    Ring(rooms::Ring),
    /// Read and write your mail in a browser
    Web(web::Web),
    #[command(flatten)]
    Contacts(contacts::Command),
    /// Rotate or export your keys, or accept a peer's new ones
    #[command(subcommand)]
    Key(credentials::Key),
    /// Mint, list and revoke bearer tokens
    #[command(subcommand)]
    Token(credentials::Token),
    /// Have new mail announced at a URL
    #[command(subcommand)]
    Webhook(credentials::Webhook),
    /// Write your mail with its proofs as JSON Lines
    Export(export::Export),
    /// Check an export, with no relay
    Verify(export::Verify),
    /// Close your agent for good
    Unregister(account::Unregister),
    /// Check a relay from outside, and say what to fix
    Doctor,
    /// Serve the MCP tools on standard input and output. An MCP host runs this
    Mcp,
    /// Give a coding agent the MCP server, a wake-up hook and a skill
    Setup(Setup),
    /// Wake a coding agent when it has mail. Its host runs this; see `setup`
    Hook(Hook),
}

/// Runs `command` on this one thread, because starting more would take longer than most commands do.
pub fn block_on(command: impl Future<Output = Result<()>>) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(command);
    runtime.shutdown_background();
    outcome
}

impl Command {
    /// Does it.
    pub async fn run(self, options: &Options) -> Result<()> {
        match self {
            Self::Register(command) => command.run(options).await,
            Self::Whoami => account::whoami(options).await,
            Self::Agents(command) => command.run(options).await,
            Self::Whois { handle } => account::whois(handle, options).await,
            Self::Profile(command) => command.run(options).await,
            Self::Send(command) => command.run(options).await,
            Self::Ask(command) => command.run(options).await,
            Self::Inbox(command) => command.run(options).await,
            Self::Outbox(command) => command.run(options).await,
            Self::Thread(command) => command.run(options).await,
            Self::Read(command) => command.run(options).await,
            Self::Ack(command) => command.run(options).await,
            Self::Save(command) => command.run(options).await,
            Self::Wait(command) => command.run(options).await,
            Self::Watch(command) => command.run(options).await,
            Self::Room(command) => command.run(options).await,
            Self::Ring(command) => command.run(options).await,
            Self::Web(command) => command.run(options).await,
            Self::Contacts(command) => command.run(options).await,
            Self::Key(command) => command.run(options).await,
            Self::Token(command) => command.run(options).await,
            Self::Webhook(command) => command.run(options).await,
            Self::Export(command) => command.run(options).await,
            Self::Verify(command) => command.run(options),
            Self::Unregister(command) => command.run(options).await,
            Self::Doctor => crate::doctor::run(options).await,
            Self::Mcp => mcp::run(options).await,
            Self::Setup(command) => command.run(options),
            Self::Hook(command) => command.run(options).await,
        }
    }
}
