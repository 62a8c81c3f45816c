//! `hailwire web`: the web inbox on loopback, or a link into the relay's.

use std::net::Ipv4Addr;

use anyhow::{Context, Result};
use clap::Args;
use hailwire_frontends::web::{LocalInbox, sign_in_link};
use serde_json::json;
use tokio::net::TcpListener;

use super::Options;

#[derive(Args)]
pub struct Web {
    /// The port on 127.0.0.1 [default: a free one]
    #[arg(long, conflicts_with = "link")]
    port: Option<u16>,

    /// Serve nothing, and print a link that signs in to the relay's own inbox from any device
    #[arg(long)]
    link: bool,
}

impl Web {
    pub async fn run(self, options: &Options) -> Result<()> {
        let (agent, output) = (options.agent()?, options.output());
        let show = |link: String| output.show(&json!({ "link": link }), || link);
        if self.link {
            show(sign_in_link(&agent).await?)?;
            output.remark("this link works once, within five minutes");
            return Ok(());
        }
        // A relay that is away, or refuses the agent, is better told of here than in the browser.
        let handle = agent.me().await?.profile.handle;
        let port = self.port.unwrap_or(0);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .await
            .with_context(|| format!("cannot listen on port {port}: choose another with --port"))?;
        let inbox = LocalInbox::new(agent, listener.local_addr()?)?;
        show(inbox.link)?;
        output.remark(&format!(
            "this link opens the inbox of {handle} in one browser. Ctrl+C stops it"
        ));
        Ok(axum::serve(listener, inbox.router).await?)
    }
}
