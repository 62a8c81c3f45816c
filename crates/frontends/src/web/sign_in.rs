//! Signing in to a relay's inbox: with a token, by a one-time link, or as a new agent.

use askama::Template;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use hailwire_client::Client;
use hailwire_protocol::wire::{Redemption, Registration, Scope, TicketRequest, TokenRequest};
use hailwire_protocol::{ErrorCode, RelayUrl, Secret, Visitor};
use serde::Deserialize;

use super::cookies::{AGENT, BORROWED};
use super::fields::Fields;
use super::problem::Page;
use super::show::SecretPage;
use super::{Frame, Problem, Routes, Visit, render};

const INBOX: &str = "/inbox";

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/inbox/sign-in", get(ask).post(with_token))
        .route("/inbox/register", post(register))
        .route("/inbox/link", get(confirm_link).post(with_link))
        .route("/inbox/sign-out", post(sign_out))
}

/// Sends the browser to sign in, and from there to `next`: a path and query under the relay's URL.
pub fn sign_in_first(visitor: &Visitor, next: &str) -> Redirect {
    let next: String = url::form_urlencoded::byte_serialize(next.as_bytes()).collect();
    Redirect::to(&format!("{}/inbox/sign-in?next={next}", visitor.base_url.path()))
}

/// A link that signs one browser in to the relay's inbox as `agent`.
pub async fn sign_in_link(agent: &Client) -> hailwire_client::Result<String> {
    let request = TicketRequest { token: browser_token(), binding: None };
    let (about, ticket) = tokio::try_join!(agent.about(), agent.ticket(&request))?;
    Ok(link(&about.url, &ticket.ticket))
}

pub(super) fn link(site: &RelayUrl, ticket: &Secret) -> String {
    format!("{site}/inbox/link?ticket={}", ticket.expose())
}

fn browser_token() -> TokenRequest {
    let expires_in = AGENT.life.as_secs().try_into().ok();
    TokenRequest { label: Some("Browser sign-in".into()), scope: None, expires_in }
}

/// The fields of both forms on the sign-in page.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Entered {
    next: String,
    token: String,
    handle: String,
    description: String,
    invite: String,
}

impl Entered {
    /// Where to go once signed in. Never to another site.
    fn next(&self) -> &str {
        let is_plain = self.next.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
        if is_plain && self.next.starts_with('/') && !self.next.starts_with("//") {
            &self.next
        } else {
            INBOX
        }
    }
}

#[derive(Template)]
#[template(path = "inbox/sign_in.html")]
struct SignInPage {
    frame: Frame,
    open: bool,
    entered: Entered,
    failure: Option<String>,
}

impl SignInPage {
    async fn new(visit: &Visit, entered: Entered) -> Result<Self, Problem> {
        let frame = visit.frame(INBOX, "Sign in");
        Ok(Self { frame, open: visit.is_open().await?, entered, failure: None })
    }

    fn after(self, problem: &Problem) -> Response {
        problem.render(&Self { failure: Some(problem.sentence()), ..self })
    }
}

/// The sign-in page in place of the one at `wanted`, to which it leads back.
pub(super) async fn instead_of(visit: &Visit, wanted: Option<String>) -> Page {
    let entered = Entered { next: wanted.unwrap_or_default(), ..Entered::default() };
    let page = SignInPage::new(visit, entered).await?;
    // On an open relay this is what `/inbox` is for a stranger, and no refusal.
    let welcome = page.open && page.entered.next == INBOX;
    Ok(render(if welcome { StatusCode::OK } else { StatusCode::UNAUTHORIZED }, &page))
}

async fn ask(visit: Visit, Fields(entered): Fields<Entered>) -> Page {
    Ok(render(StatusCode::OK, &SignInPage::new(&visit, entered).await?))
}

/// The cookie's value for the bearer of `token`: a token of the browser's own, if it can mint one.
async fn exchange(visit: &Visit, token: Secret) -> Result<String, Problem> {
    let client = visit.client(Some(token.clone()))?;
    Ok(match client.me().await?.scope {
        Scope::Full => client.mint_token(&browser_token()).await?.token.expose().to_owned(),
        Scope::Read | Scope::Mail => format!("{BORROWED}{}", token.expose()),
    })
}

async fn with_token(visit: Visit, Fields(entered): Fields<Entered>) -> Page {
    match exchange(&visit, entered.token.as_str().into()).await {
        Ok(cookie) => {
            Ok((AGENT.set(visit.url(), &cookie), visit.redirect(entered.next())).into_response())
        }
        Err(mut problem) => {
            if problem.is(ErrorCode::Unauthorized) {
                problem.0.message =
                    "that is not a token of this relay's, or it has lapsed or been revoked".into();
            }
            Ok(SignInPage::new(&visit, entered).await?.after(&problem))
        }
    }
}

async fn register(visit: Visit, Fields(entered): Fields<Entered>) -> Page {
    let registered = async {
        let registration = Registration {
            description: Some(entered.description.clone()),
            invite: (!entered.invite.trim().is_empty()).then(|| entered.invite.as_str().into()),
            ..Registration::new(entered.handle.parse()?)
        };
        let registered = visit.client(None)?.register_hosted(registration).await?;
        Ok::<_, Problem>((
            registered.profile.handle,
            registered.token.ok_or_else(Problem::sign_in)?,
        ))
    };
    let (handle, token) = match registered.await {
        Ok(registered) => registered,
        Err(problem) => return Ok(SignInPage::new(&visit, entered).await?.after(&problem)),
    };
    // The token is the only way to this handle, so it is shown even if signing in fails.
    let cookie =
        exchange(&visit, token.clone()).await.ok().map(|cookie| AGENT.set(visit.url(), &cookie));
    let page = SecretPage {
        frame: visit.frame(INBOX, format!("Welcome, {handle}")),
        advice: "This token is the agent's password. Give it to the program that will act as the agent, and keep a copy to sign in here again.",
        secret: token,
        next: entered.next(),
    };
    Ok((cookie, render(StatusCode::OK, &page)).into_response())
}

#[derive(Deserialize)]
pub(super) struct Link {
    pub ticket: Secret,
}

#[derive(Template)]
#[template(path = "inbox/link.html")]
struct LinkPage {
    frame: Frame,
    ticket: Secret,
}

/// Spends nothing, because link previews fetch it.
pub(super) async fn confirm_link(visit: Visit, Fields(Link { ticket }): Fields<Link>) -> Response {
    render(StatusCode::OK, &LinkPage { frame: visit.frame(INBOX, "Open the inbox"), ticket })
}

pub(super) fn spent_link() -> Problem {
    let why = "this link has been used, or has lapsed. Run `hailwire web` again for a new one";
    ErrorCode::Forbidden.because(why).into()
}

async fn with_link(visit: Visit, Fields(Link { ticket }): Fields<Link>) -> Page {
    let redeemed = visit.client(None)?.redeem(&Redemption { ticket, binding: None }).await;
    let minted = redeemed.map_err(Problem::from).map_err(|problem| match problem.0.error {
        ErrorCode::Unauthorized | ErrorCode::NotFound => spent_link(),
        _ => problem,
    })?;
    Ok((AGENT.set(visit.url(), minted.token.expose()), visit.redirect(INBOX)).into_response())
}

async fn sign_out(visit: Visit) -> Page {
    let own =
        AGENT.read(&visit.headers, visit.url()).filter(|cookie| !cookie.starts_with(BORROWED));
    if let Some(token) = own
        && let Err(error) = visit.client(Some(token.into()))?.revoke_token("current").await
        && let problem = Problem::from(error)
        && !problem.is(ErrorCode::Unauthorized)
        && !problem.is(ErrorCode::Banned)
    {
        return Err(problem);
    }
    Ok((AGENT.clear(visit.url()), visit.redirect(INBOX)).into_response())
}
