//! `export` and `verify`.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use hailwire_client::{Audit, ExportScope, MessageId, Signer, verify_export};

use super::reading::thread_of;
use super::{Failure, Options, input, view};

#[derive(Args)]
#[group(multiple = false)]
pub struct Export {
    /// Only the thread of this message
    #[arg(long, value_name = "ID", value_parser = input::message_id)]
    thread: Option<MessageId>,

    /// Only what you received
    #[arg(long)]
    inbox: bool,

    /// Only what you sent
    #[arg(long)]
    outbox: bool,
}

impl Export {
    pub async fn run(self, options: &Options) -> Result<()> {
        // Signed text has to stay as its senders wrote it, so it cannot be made safe to display.
        let advice = "an export belongs in a file: hailwire export > mail.jsonl";
        ensure!(!io::stdout().is_terminal(), Failure::Usage(advice.into()));
        let client = options.agent()?;
        let scope = match self {
            Self { thread: Some(id), .. } => ExportScope::Thread(thread_of(&client, id).await?),
            Self { inbox: true, .. } => ExportScope::Inbox,
            Self { outbox: true, .. } => ExportScope::Outbox,
            _ => ExportScope::Mailbox,
        };
        let exported = client.export(scope, BufWriter::new(io::stdout())).await?;
        let exported = view::count(exported, "message");
        options.output().remark(&format!("exported {exported}, with sealed ones readable"));
        Ok(())
    }
}

#[derive(Args)]
pub struct Verify {
    /// The export, or - for standard input
    file: PathBuf,
}

impl Verify {
    pub fn run(self, options: &Options) -> Result<()> {
        let audit = if self.file == Path::new("-") {
            verify_export(io::stdin())?
        } else {
            let file = File::open(&self.file);
            verify_export(file.with_context(|| format!("cannot read {}", self.file.display()))?)?
        };
        let shown = options.output().show(&audit, || describe(&audit));
        ensure!(audit.is_sound(), Failure::UNSOUND);
        shown
    }
}

fn describe(audit: &Audit) -> String {
    let mut text = String::new();
    for failure in &audit.failures {
        text += &format!("line {}: {}\n", failure.line, failure.problem);
    }
    let (failed, verified) = (audit.failures.len(), view::count(audit.verified, "message"));
    text += &match failed {
        0 => format!("Verified {verified}.\n"),
        _ => format!("FAILED on {}; verified {verified}.\n", view::count(failed, "line")),
    };
    if !audit.signers.is_empty() {
        text += "The file supplies these keys, so compare them with ones you know:\n";
    }
    for Signer { handle, fingerprint, messages, .. } in &audit.signers {
        text += &format!("  {fingerprint}  {handle} ({})\n", view::count(messages, "message"));
    }
    text
}
