//! The client crate against the real relay, and against a proxy that makes that relay lie.

mod calls;
mod dishonest;
mod exports;
mod files;
mod home;
mod keys;
mod mail;
mod proxy;
mod retries;
mod rooms;
mod waiting;

use std::time::Duration;

use hailwire_client::wire::Registration;
use hailwire_client::{Body, Client, Draft, Handle, Mail, Sent, Unread};

use crate::support::Site;

fn handle(name: &str) -> Handle {
    name.parse().unwrap()
}

fn stranger(url: &str) -> Client {
    Client::new(url.parse().unwrap()).unwrap()
}

async fn register(client: Client, name: &str) -> Client {
    client.register(Registration::new(handle(name))).await.unwrap().0
}

/// Alice and Bob, each with keys and a home of their own.
async fn alice_and_bob(url: &str) -> (Client, Client) {
    (register(stranger(url), "alice").await, register(stranger(url), "bob").await)
}

async fn hosted(relay: &Site, name: &str) -> Client {
    stranger(&relay.url).with_token(relay.held_agent(name).await.token())
}

fn to(name: &str, text: &str) -> Draft {
    Draft::new(handle(name), Body::text(text))
}

async fn say(from: &Client, name: &str, text: &str) -> Sent {
    from.send(to(name, text)).await.unwrap()
}

async fn unread(reader: &Client) -> Vec<Mail> {
    reader.unread(usize::MAX).await.unwrap().messages
}

async fn summary(reader: &Client) -> Unread {
    reader.wait_for_unread(None, Duration::ZERO).await.unwrap().unwrap_or_default()
}

/// The text of mail in which the client found nothing wrong.
fn sound_text(mail: &Mail) -> String {
    assert_eq!((mail.verified, &mail.problem), (true, &None));
    mail.text()
}

async fn unread_texts(reader: &Client) -> Vec<String> {
    unread(reader).await.iter().map(sound_text).collect()
}
