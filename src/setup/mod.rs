//! `hailwire setup`: gives a coding agent the MCP server, a wake-up hook and a skill.
//!
//! Every file's change is worked out before any is written, so one that cannot be edited stops all.

mod change;
mod hook;
mod host;
mod json;
mod part;
mod toml;

use std::env;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};
use change::Change;
use clap::Args;
use hailwire_client::{Client, Error, Home, Settings};
use hook::Guards;
pub use hook::Hook;
use host::{Host, Scope};
use part::{Launch, Part};
use serde_json::json;

use crate::commands::Options;

/// The arguments of `hailwire setup`.
#[derive(Args)]
pub struct Setup {
    /// The program that runs the agent
    host: Host,

    /// Change the current folder's settings instead of your own
    #[arg(long)]
    project: bool,

    /// Show what would be added, and change nothing
    #[arg(long, alias = "dry-run")]
    print: bool,

    /// Take out what an earlier setup added
    #[arg(long, aliases = ["remove", "uninstall"], conflicts_with = "print")]
    undo: bool,

    #[command(flatten)]
    guards: Guards,
}

impl Setup {
    /// Makes, prints or undoes the changes.
    pub fn run(self, options: &Options) -> Result<()> {
        let (settings, output) = (options.settings()?, options.output());
        let agent = if self.undo { None } else { agent_if_any(&settings)? };
        let launch = self.launch(options, &settings, agent.as_ref())?;
        let files = self.host.files(&if self.project {
            Scope::Project(env::current_dir()?)
        } else {
            Scope::User(env::home_dir().context("this user has no home folder: use --project")?)
        });

        let mut verbs = vec!["would add to"; files.len()];
        if !self.print {
            let backups = state_folder(&settings)?.join("setup");
            let plan = |file| Change::plan(file, &launch, &backups, self.undo);
            let changes = files.iter().cloned().map(plan).collect::<Result<Vec<_>>>()?;
            changes.iter().try_for_each(Change::apply)?;
            verbs = changes.iter().map(Change::verb).collect();
        }

        let (mut documents, mut text) = (Vec::new(), String::new());
        for ((path, parts), verb) in files.iter().zip(verbs) {
            let names: Vec<_> = parts.iter().map(|part| part.name()).collect();
            text += &format!("{verb} {} ({})\n", path.display(), names.join(", "));
            // Only Hailwire's own lines are shown, since the rest of a file may hold secrets.
            let added = change::edit("", parts, |part, text| part.add(text, &launch))?;
            if !self.undo && verb != "unchanged" && *parts != [Part::Skill] {
                text.extend(added.lines().map(|line| format!("    {line}\n")));
            }
            documents.push(json!({"path": path.to_string_lossy(), "change": verb, "text": added}));
        }
        if !self.undo && !self.print {
            text += &format!("\n{}\n", self.host.next_step());
            if agent.is_none() {
                text += "Rooms work as it is. For mail, run `hailwire register HANDLE`.\n";
            }
            if settings.key.is_some() || settings.token.is_some() {
                text += "No secret was written: give the host HAILWIRE_KEY or HAILWIRE_TOKEN.\n";
            }
        }
        output.show(&json!({"files": documents}), || text)
    }

    /// Spells out the relay, agent and home, because a host passes on little of the environment.
    fn launch(
        &self,
        options: &Options,
        settings: &Settings,
        agent: Option<&Client>,
    ) -> Result<Launch> {
        let url = agent.map(Client::url).or(settings.url.as_ref());
        let home = settings.home.as_ref().map(path::absolute).transpose()?;
        let mut shared = Vec::new();
        shared.extend(flag("--url", url));
        shared.extend(flag("--as", agent.and_then(Client::handle)));
        shared.extend(flag("--home", home.as_deref().map(as_argument).transpose()?));

        let program = as_argument(&program(options)?)?;
        let hook = [program.clone(), "hook".into(), self.host.name().into()];
        let hook = [hook.into(), shared.clone(), self.guards.flags()].concat();
        Ok(Launch {
            host: self.host,
            program,
            server_args: [vec!["mcp".into()], shared].concat(),
            hook_command: shlex::try_join(hook.iter().map(String::as_str))?,
            hook_wait: self.guards.wait(self.host),
        })
    }
}

/// The agent that the settings mean. There may be none, but of several none is guessed.
fn agent_if_any(settings: &Settings) -> Result<Option<Client>> {
    match settings.client() {
        Err(Error::NoIdentity { wanted: None, .. }) => Ok(None),
        agent => Ok(Some(agent?)),
    }
}

/// Where `setup` and its hooks keep notes. They need a disk even if the keys are in a variable.
fn state_folder(settings: &Settings) -> Result<PathBuf> {
    let home = settings.home.as_ref().map_or_else(Home::of_user, |folder| Ok(Home::at(folder)))?;
    Ok(home.folder().context("set HAILWIRE_HOME")?.to_owned())
}

fn flag(name: &str, value: Option<impl ToString>) -> Vec<String> {
    value.map_or_else(Vec::new, |value| vec![name.into(), value.to_string()])
}

/// This program's whole path. The link on `PATH` is preferred, since that outlives an upgrade.
fn program(options: &Options) -> Result<PathBuf> {
    let running = options.script.clone().map_or_else(env::current_exe, Ok);
    let running = running.context("cannot tell where this program is")?;
    let name = format!("hailwire{}", env::consts::EXE_SUFFIX);
    let search = env::var_os("PATH").unwrap_or_default();
    let is_this = |link: &PathBuf| link.canonicalize().ok() == running.canonicalize().ok();
    let link = env::split_paths(&search).map(|folder| folder.join(&name));
    Ok(link.filter(|link| link.is_absolute()).find(is_this).unwrap_or(running))
}

/// Windows takes forward slashes as well, and no shell mistakes them for escapes.
fn as_argument(path: &Path) -> Result<String> {
    let text = path.to_str().with_context(|| format!("{} is not UTF-8", path.display()))?;
    Ok(text.replace(path::MAIN_SEPARATOR, "/"))
}
