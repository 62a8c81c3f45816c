//! The things that Hailwire keeps in a host's files, as edits from text to text.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use hailwire_frontends::skill::SKILL;

use super::host::Host;
use super::{json, toml};

/// The name under which hosts list the MCP server.
pub const SERVER: &str = "hailwire";
/// Why a server of that name without a `command` is left alone.
pub const FOREIGN_SERVER: &str =
    "it has a server named hailwire that is reached by URL; rename or remove that one";

/// One thing in one file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    /// The MCP server, under `mcpServers`.
    JsonServer,
    /// The MCP server, under `[mcp_servers]`.
    TomlServer,
    /// The wake-up hook, under `hooks`.
    Hook,
    /// A whole file that teaches the agent.
    Skill,
}

/// How a host is to run Hailwire.
pub struct Launch {
    /// Which host.
    pub host: Host,
    /// The path of this program.
    pub program: String,
    /// The arguments that start the MCP server.
    pub server_args: Vec<String>,
    /// The hook, as a line for a shell.
    pub hook_command: String,
    /// How long the hook may wait.
    pub hook_wait: Duration,
}

impl Launch {
    /// Whether `command` is this host's hook, as any release or copy of Hailwire wrote it.
    pub fn is_hook(&self, command: &str) -> bool {
        let words = shlex::split(command).unwrap_or_default();
        let [program, subcommand, host, ..] = words.as_slice() else { return false };
        let is_hailwire = *program == self.program
            || Path::new(program).file_stem().is_some_and(|name| name == "hailwire");
        is_hailwire && subcommand == "hook" && host == self.host.name()
    }
}

impl Part {
    /// What to call it in a report.
    pub fn name(self) -> &'static str {
        match self {
            Self::JsonServer | Self::TomlServer => "MCP server",
            Self::Hook => "wake-up hook",
            Self::Skill => "skill",
        }
    }

    /// `text` with this part in it, once and up to date.
    pub fn add(self, text: &str, launch: &Launch) -> Result<String> {
        match self {
            Self::JsonServer => json::edit(text, |root| json::add_server(root, launch)),
            Self::TomlServer => toml::edit(text, |root| toml::add_server(root, launch)),
            Self::Hook => json::edit(text, |root| json::add_hook(root, launch)),
            Self::Skill => Ok(SKILL.into()),
        }
    }

    /// `text` without this part.
    pub fn remove(self, text: &str, launch: &Launch) -> Result<String> {
        match self {
            Self::JsonServer => json::edit(text, json::remove_server),
            Self::TomlServer => toml::edit(text, toml::remove_server),
            Self::Hook => json::edit(text, |root| json::remove_hook(root, launch)),
            Self::Skill => Ok(if text == SKILL { "" } else { text }.into()),
        }
    }
}
