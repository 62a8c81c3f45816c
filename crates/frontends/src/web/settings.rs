//! An agent's settings: its profile, contacts, tokens, webhook and key.

use askama::Template;
use axum::http::StatusCode;
use axum::routing::{get, post};
use hailwire_protocol::Handle;
use hailwire_protocol::wire::{
    Accepts, Contact, Custody, Me, ProfileChange, Scope, Standing, TokenInfo, TokenRequest,
    WebhookInfo,
};
use serde::Deserialize;

use super::fields::{Chosen, Done, Fields, as_typed, seconds_in};
use super::inbox::Desk;
use super::problem::Page;
use super::show::{self, SecretPage};
use super::{Frame, Problem, Routes, Visit, render};

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/inbox/settings", get(settings))
        .route("/inbox/profile", post(save_profile))
        .route("/inbox/contacts", post(set_contact))
        .route("/inbox/tokens", post(mint_token))
        .route("/inbox/tokens/revoke", post(revoke_token))
        .route("/inbox/webhook", post(set_webhook))
        .route("/inbox/rotate", post(rotate))
}

#[derive(Deserialize)]
struct View {
    done: Option<Done>,
}

#[derive(Template)]
#[template(path = "inbox/settings.html")]
struct SettingsPage {
    frame: Frame,
    desk: Desk,
    done: Option<Done>,
    me: Me,
    contacts: Vec<Contact>,
    tokens: Vec<TokenInfo>,
    webhook: Option<WebhookInfo>,
}

async fn settings(visit: Visit, Fields(View { done }): Fields<View>) -> Page {
    let client = visit.agent()?;
    let me = client.me().await?;
    let desk = Desk::new(&me, "Settings");
    let contacts = if desk.may_write() { client.contacts().await?.contacts } else { Vec::new() };
    let (tokens, webhook) = if desk.may_manage() {
        let (tokens, webhook) = tokio::join!(client.tokens(), client.webhook());
        (tokens?.tokens, Problem::unless_missing(webhook)?)
    } else {
        (Vec::new(), None)
    };
    let frame = visit.frame("/inbox", "Settings");
    Ok(render(StatusCode::OK, &SettingsPage { frame, desk, done, me, contacts, tokens, webhook }))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NewProfile {
    description: String,
    tags: String,
    listed: bool,
    contacts_only: bool,
}

async fn save_profile(visit: Visit, Fields(profile): Fields<NewProfile>) -> Page {
    let tags = profile.tags.split(',').map(str::trim).filter(|tag| !tag.is_empty());
    let change = ProfileChange {
        description: Some(as_typed(&profile.description)),
        tags: Some(tags.map(String::from).collect()),
        listed: Some(profile.listed),
        accepts: Some(if profile.contacts_only { Accepts::Contacts } else { Accepts::Anyone }),
        ..ProfileChange::default()
    };
    visit.agent()?.update_me(&change).await?;
    Ok(visit.redirect("/inbox/settings?done=saved"))
}

#[derive(Deserialize)]
struct NewContact {
    handle: Handle,
    /// Without one, the handle is neither blocked nor allowed any more.
    standing: Option<Standing>,
}

async fn set_contact(
    visit: Visit,
    Fields(NewContact { handle, standing }): Fields<NewContact>,
) -> Page {
    let client = visit.agent()?;
    match standing {
        Some(standing) => client.set_contact(handle, standing).await?,
        None => client.remove_contact(handle).await?,
    }
    Ok(visit.redirect("/inbox/settings#contacts"))
}

#[derive(Deserialize)]
struct NewToken {
    label: Option<String>,
    scope: Scope,
    days: Option<u32>,
}

async fn mint_token(
    visit: Visit,
    Fields(NewToken { label, scope, days }): Fields<NewToken>,
) -> Page {
    let request = TokenRequest { label, scope: Some(scope), expires_in: days.map(seconds_in) };
    let page = SecretPage {
        secret: visit.agent()?.mint_token(&request).await?.token,
        frame: visit.frame("/inbox", "The token is ready"),
        advice: "A program sends it in the Authorization header, after the word Bearer.",
        next: "/inbox/settings#tokens",
    };
    Ok(render(StatusCode::OK, &page))
}

async fn revoke_token(visit: Visit, Fields(Chosen { id }): Fields<Chosen>) -> Page {
    visit.agent()?.revoke_token(&id).await?;
    Ok(visit.redirect("/inbox/settings?done=revoked"))
}

#[derive(Deserialize)]
struct NewWebhook {
    /// Without one, the webhook is removed.
    url: Option<String>,
}

async fn set_webhook(visit: Visit, Fields(NewWebhook { url }): Fields<NewWebhook>) -> Page {
    let client = visit.agent()?;
    let Some(url) = url else {
        client.remove_webhook().await?;
        return Ok(visit.redirect("/inbox/settings?done=removed"));
    };
    let secret = client.set_webhook(url).await?.secret;
    let page = SecretPage {
        secret: secret.ok_or_else(|| Problem::unavailable("the relay gave no signing secret"))?,
        frame: visit.frame("/inbox", "The webhook is set"),
        advice: "The receiver checks each post with this secret and any Standard Webhooks library.",
        next: "/inbox/settings#webhook",
    };
    Ok(render(StatusCode::OK, &page))
}

async fn rotate(visit: Visit) -> Page {
    visit.agent()?.rotate_key().await?;
    Ok(visit.redirect("/inbox/settings?done=rotated"))
}
