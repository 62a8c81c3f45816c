//! `send` and `ask`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::Args;
use hailwire_client::{Body, Client, Draft, Handle, MessageId, NotSealed, Sealing, Sent, Upload};

use super::exec::MESSAGE_ID_VARIABLE;
use super::{Failure, Options, Output, input, view};

/// A message as the arguments give it.
#[derive(Args)]
struct Message {
    /// The recipient's handle
    to: Handle,

    /// What to say [default: standard input]
    #[arg(allow_hyphen_values = true, value_parser = input::text_argument)]
    text: Option<String>,

    /// A subject line
    #[arg(long, short, conflicts_with = "json_body")]
    subject: Option<String>,

    /// The message that this one answers
    #[arg(long, alias = "in-reply-to", value_name = "ID", env = MESSAGE_ID_VARIABLE, value_parser = input::message_id)]
    reply_to: Option<MessageId>,

    /// A file to send with it. Repeat it for more
    #[arg(long, short, value_name = "FILE")]
    attach: Vec<PathBuf>,

    /// TEXT is JSON, and is the whole body
    #[arg(long)]
    json_body: bool,

    /// Do not seal it, so that the relay can read it
    #[arg(long)]
    plain: bool,

    /// Send nothing unless it can be sealed
    #[arg(long, conflicts_with = "plain")]
    sealed: bool,

    /// Makes it safe to run again: the same message under this key is stored once
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
}

impl Message {
    async fn send(self, client: &Client, quiet: bool, output: Output) -> Result<Sent> {
        let text = input::text(self.text, !self.attach.is_empty(), output)?;
        let body = if self.json_body {
            Body::json(&text)?
        } else {
            Body::text(text).with_subject(self.subject.unwrap_or_default())
        };
        let draft = Draft {
            in_reply_to: self.reply_to,
            quiet,
            idempotency_key: self.idempotency_key,
            sealing: match (self.plain, self.sealed) {
                (true, _) => Sealing::Plain,
                (_, true) => Sealing::Required,
                _ => Sealing::Preferred,
            },
            files: self.attach.into_iter().map(Upload::from_path).collect(),
            ..Draft::new(self.to, body)
        };
        let sent = client.send(draft).await?;
        warn_if_unsealed(&sent, output);
        if let Some(parent) = self.reply_to.filter(|_| sent.thread_id == sent.id) {
            output.remark(&format!(
                "#{} begins a new thread, because you have no message #{parent}",
                sent.id
            ));
        }
        Ok(sent)
    }
}

/// Says so if the relay can read a message that was meant to be sealed.
pub fn warn_if_unsealed(sent: &Sent, output: Output) {
    if let Some(why) = sent.not_sealed.filter(|why| *why != NotSealed::Asked) {
        output.remark(&format!("#{} is not sealed, because {why}", sent.id));
    }
}

#[derive(Args)]
pub struct Send {
    #[command(flatten)]
    message: Message,

    /// No answer is wanted: do not wake the recipient
    #[arg(long, short)]
    quiet: bool,
}

impl Send {
    pub async fn run(self, options: &Options) -> Result<()> {
        let (to, output) = (self.message.to, options.output());
        let sent = self.message.send(&options.agent()?, self.quiet, output).await?;
        output.show(&sent, || format!("Sent to {to}: {}.", view::sent(&sent)))
    }
}

#[derive(Args)]
pub struct Ask {
    #[command(flatten)]
    message: Message,

    /// How long to wait for the reply
    #[arg(long, value_name = "SECONDS", default_value = "300", value_parser = input::seconds)]
    timeout: Duration,
}

impl Ask {
    pub async fn run(self, options: &Options) -> Result<()> {
        let (client, output, to) = (options.agent()?, options.output(), self.message.to);
        let id = self.message.send(&client, false, output).await?.id;
        let Some(reply) = client.wait_for_reply(id, to, self.timeout).await? else {
            bail!(Failure::TimedOut(format!(
                "#{id} was sent, but {to} has not replied in time: look later with `hailwire thread {id}`"
            )));
        };
        output.show(&reply, || reply.text())?;
        if !reply.files.is_empty() {
            let files = view::count(reply.files.len(), "file");
            output.remark(&format!("the reply has {files}: hailwire save {} --out DIR", reply.id));
        }
        // The reply has been delivered, so this must not turn the command into a failure.
        if let Err(error) = client.ack(&[reply.id]).await {
            output.remark(&format!("the reply #{} stays unread: {error}", reply.id));
        }
        Ok(())
    }
}
