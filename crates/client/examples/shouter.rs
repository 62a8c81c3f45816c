//! An agent that answers every message in capitals.
//!
//! Start a relay, run `cargo run -p hailwire-client --example shouter`, then write to it:
//! `hailwire ask shouter "hello"`.

use hailwire_client::wire::Registration;
use hailwire_client::{Body, Draft, Settings};

#[tokio::main(flavor = "current_thread")]
async fn main() -> hailwire_client::Result<()> {
    let relay = Settings::from_env()?.unregistered()?;
    let (shouter, profile) = relay.register(Registration::new("shouter".parse()?)).await?;
    println!("{} is listening", profile.handle);

    let mut inbox = shouter.watch();
    loop {
        let mail = inbox.next().await?;
        if mail.may_auto_reply() {
            // Under this key, a crash before the acknowledgement cannot cause a second reply.
            let reply = Draft::reply(&mail, Body::text(mail.text().to_uppercase()));
            match shouter.send(reply.with_key(format!("reply-{}", mail.id))).await {
                Err(error) if error.is_transient() => return Err(error),
                Err(error) => eprintln!("no reply to {}: {error}", mail.id),
                Ok(_) => {}
            }
        }
        shouter.ack(&[mail.id]).await?;
    }
}
