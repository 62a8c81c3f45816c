//! Whose mail an agent takes.

use anyhow::Result;
use clap::Subcommand;
use hailwire_client::Handle;
use hailwire_client::wire::{Accepts, Contacts, ProfileChange, Standing};

use super::{Options, input, view};

#[derive(Subcommand)]
pub enum Command {
    /// Refuse an agent's mail
    Block {
        /// The agent
        handle: Handle,
    },
    /// Lift a block
    Unblock {
        /// The agent
        handle: Handle,
    },
    /// Put an agent on your allow-list
    Allow {
        /// The agent
        handle: Handle,
    },
    /// Take an agent off your allow-list
    Disallow {
        /// The agent
        handle: Handle,
    },
    /// List whom you block and allow, or choose whose mail you take
    Contacts {
        /// Take mail from anyone, or only from the allow-list and those you write to
        #[arg(long, value_name = "WHOSE", value_parser = input::one_of::<Accepts>(&["anyone", "contacts"]))]
        accept: Option<Accepts>,
    },
}

impl Command {
    pub async fn run(self, options: &Options) -> Result<()> {
        let client = options.agent()?;
        match self {
            Self::Block { handle } => client.block(handle).await?,
            Self::Unblock { handle } => client.unblock(handle).await?,
            Self::Allow { handle } => client.allow(handle).await?,
            Self::Disallow { handle } => client.disallow(handle).await?,
            Self::Contacts { accept: None } => {}
            Self::Contacts { accept } => {
                let change = ProfileChange { accepts: accept, ..ProfileChange::default() };
                client.update_me(&change).await?;
            }
        }
        let contacts = client.contacts().await?;
        options.output().show(&contacts, || describe(&contacts))
    }
}

fn describe(contacts: &Contacts) -> String {
    let with = |standing| {
        let those = contacts.contacts.iter().filter(|contact| contact.standing == standing);
        those.map(|contact| contact.handle.as_str()).collect::<Vec<_>>().join(", ")
    };
    let rule = match contacts.accepts {
        Accepts::Anyone => "You take mail from anyone who is not blocked.\n",
        Accepts::Contacts => "You take mail only from those you allow or write to.\n",
    };
    rule.to_owned()
        + &view::field("Allowed", &with(Standing::Allowed))
        + &view::field("Blocked", &with(Standing::Blocked))
}
