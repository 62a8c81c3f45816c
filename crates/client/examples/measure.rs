//! Measures what sealing adds to a message, and how fast a sealed file passes through a relay.
//!
//! Start a relay, then run `cargo run --release -p hailwire-client --example measure -- FILE`.

use std::hint::black_box;
use std::time::Instant;

use hailwire_client::protocol::SigningKey;
use hailwire_client::protocol::seal::{ContentKey, DecryptionKey, Envelope, Route};
use hailwire_client::wire::Registration;
use hailwire_client::{Body, Draft, Handle, Home, Settings, Upload};

type Outcome = Result<(), Box<dyn std::error::Error>>;

const ROUNDS: u32 = 1000;

fn measure_sealing(handle: Handle) -> Outcome {
    let [recipient, sender] = [(); 2].map(|()| DecryptionKey::of(&SigningKey::generate()));
    let (route, letter) = (Route { from: handle, to: handle }, "x".repeat(1024));
    let readers = [recipient.encryption_key(), sender.encryption_key()];

    let began = Instant::now();
    let seal = |_| {
        let key = ContentKey::generate();
        Envelope::new(route, &key, &readers).map(|sealed| sealed.holding(&key.seal_letter(&letter)))
    };
    let envelopes = (0..ROUNDS).map(seal).collect::<Result<Vec<_>, _>>()?;
    println!("sealing 1 KiB: {:.0?}", began.elapsed() / ROUNDS);

    let began = Instant::now();
    for envelope in envelopes {
        let key = envelope.content_key(route, [&recipient])?;
        black_box(key.open_letter(envelope.ciphertext()?.unwrap_or_default())?);
    }
    println!("opening it: {:.0?}", began.elapsed() / ROUNDS);
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome {
    let file = std::env::args_os().nth(1).ok_or("name a large file to send")?;
    let megabytes = std::fs::metadata(&file)?.len() as f64 / 1e6;
    let handle = format!("qa_{}", rand::random::<u32>()).parse()?;
    measure_sealing(handle)?;

    let relay = Settings::from_env()?.unregistered()?.with_home(Home::in_memory());
    let (agent, _) = relay.register(Registration::new(handle)).await?;
    let began = Instant::now();
    let sent =
        agent.send(Draft::new(handle, Body::text("")).attach(Upload::from_path(file))).await?;
    println!("sending the file: {:.0} MB/s", megabytes / began.elapsed().as_secs_f64());

    let (mail, folder) = (agent.message(sent.id).await?, tempfile::tempdir()?);
    let began = Instant::now();
    agent.save_files(&mail, folder.path()).await?;
    println!("saving it: {:.0} MB/s", megabytes / began.elapsed().as_secs_f64());
    Ok(())
}
