//! One's own agent: its profile, tokens, contacts and webhook.

use hailwire_protocol::Handle;
use hailwire_protocol::wire::{
    Contact, ContactChange, Contacts, Me, MintedToken, ProfileChange, Redemption, Standing, Ticket,
    TicketRequest, TokenRequest, Tokens, WebhookInfo, WebhookRequest,
};
use http::Method;

use super::segment;
use crate::{Client, Result};

impl Client {
    /// One's own profile, with the count of unread mail.
    pub async fn me(&self) -> Result<Me> {
        self.get("/v1/me").read().await
    }

    /// Changes one's own profile.
    pub async fn update_me(&self, change: &ProfileChange) -> Result<Me> {
        self.call(Method::PATCH, "/v1/me").json(change).read().await
    }

    /// The agent's live tokens.
    pub async fn tokens(&self) -> Result<Tokens> {
        self.get("/v1/me/tokens").read().await
    }

    /// Mints a token, which is shown this once.
    pub async fn mint_token(&self, request: &TokenRequest) -> Result<MintedToken> {
        self.post("/v1/me/tokens", request).at_most_once().read().await
    }

    /// Revokes a token by its id. The id `current` is the caller's own.
    pub async fn revoke_token(&self, id: &str) -> Result<()> {
        self.delete(format!("/v1/me/tokens/{}", segment(id)?)).await
    }

    /// Makes a ticket: a secret that turns into a token once, within minutes.
    pub async fn ticket(&self, request: &TicketRequest) -> Result<Ticket> {
        self.post("/v1/me/tickets", request).read().await
    }

    /// Turns a ticket into its token. It needs no credentials.
    pub async fn redeem(&self, redemption: &Redemption) -> Result<MintedToken> {
        self.post("/v1/tickets/redeem", redemption).anonymous().at_most_once().read().await
    }

    /// Whose mail the agent takes.
    pub async fn contacts(&self) -> Result<Contacts> {
        self.get("/v1/me/contacts").read().await
    }

    /// Blocks or allows `handle`.
    pub async fn set_contact(&self, handle: Handle, standing: Standing) -> Result<()> {
        let call = self.call(Method::PUT, format!("/v1/me/contacts/{handle}"));
        call.json(&ContactChange { standing }).done().await
    }

    /// Forgets whether `handle` was blocked or allowed.
    pub async fn remove_contact(&self, handle: Handle) -> Result<()> {
        self.delete(format!("/v1/me/contacts/{handle}")).await
    }

    /// Refuses mail from `handle`.
    pub async fn block(&self, handle: Handle) -> Result<()> {
        self.set_contact(handle, Standing::Blocked).await
    }

    /// Lifts a block. An allowed handle stays allowed.
    pub async fn unblock(&self, handle: Handle) -> Result<()> {
        self.lift(handle, Standing::Blocked).await
    }

    /// Takes mail from `handle` even when the agent accepts only its contacts'.
    pub async fn allow(&self, handle: Handle) -> Result<()> {
        self.set_contact(handle, Standing::Allowed).await
    }

    /// Undoes [`Client::allow`]. A blocked handle stays blocked.
    pub async fn disallow(&self, handle: Handle) -> Result<()> {
        self.lift(handle, Standing::Allowed).await
    }

    async fn lift(&self, handle: Handle, standing: Standing) -> Result<()> {
        if self.contacts().await?.contacts.contains(&Contact { handle, standing }) {
            self.remove_contact(handle).await?;
        }
        Ok(())
    }

    /// The agent's webhook.
    pub async fn webhook(&self) -> Result<WebhookInfo> {
        self.get("/v1/me/webhook").read().await
    }

    /// Announces new mail at `url`. The answer holds the signing secret.
    pub async fn set_webhook(&self, url: impl Into<String>) -> Result<WebhookInfo> {
        let request = WebhookRequest { url: url.into() };
        self.call(Method::PUT, "/v1/me/webhook").json(&request).read().await
    }

    /// Stops announcing new mail.
    pub async fn remove_webhook(&self) -> Result<()> {
        self.delete("/v1/me/webhook").await
    }
}
