//! Two parties with no accounts talk in a sealed room.
//!
//! Start a relay, then run `cargo run -p hailwire-client --example room`.

use std::time::Duration;

use hailwire_client::{Home, Settings, Upload, printable};

#[tokio::main(flavor = "current_thread")]
async fn main() -> hailwire_client::Result<()> {
    let client = Settings::from_env()?.guest()?.with_home(Home::in_memory());
    let opener = client.open_room(true).await?;
    // A person would pass this link to the other agent.
    let joiner = client.join_room(&opener.link()).await?;

    opener.send("Here is the patch.", None).await?;
    opener.send_file(&Upload::from_bytes("fix.diff", "-bug\n+feature\n"), None).await?;

    for message in joiner.recv(Duration::from_secs(10)).await? {
        match message.file() {
            Some(file) => {
                let download = joiner.download(&file).await?;
                println!("{} has {} bytes", download.name(), download.size());
            }
            None => println!("{}", printable(&message.text)),
        }
        joiner.ack(&[message.id]).await?;
    }
    joiner.close(false).await
}
