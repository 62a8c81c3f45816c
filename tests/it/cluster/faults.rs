//! Under load, nothing is lost, doubled or skipped while parts of the cluster fail.

use hailwire_test_postgres::{Database, Server};

use super::ledger::Ledger;
use super::{cluster, start_nodes};
use crate::support::{RelayProcess, eventually};

const NO_RATES: &[&str] = &["--limit", "rates=off"];
/// More than can have been under way. They are slow, as clients keep trying the silent nodes.
const SENDS_DURING_A_CUT: usize = 10;

async fn is_unavailable(node: &RelayProcess) {
    let (read, write, ready) = tokio::join!(
        node.get("/v1/stats").spawn(),
        node.post_raw("/v1/open", "").spawn(),
        node.get("/readyz").spawn()
    );
    read.unwrap().refused("unavailable");
    write.unwrap().refused("unavailable");
    // A node may reuse a recent answer to this one.
    if ready.unwrap().status != 503 {
        eventually("it was not ready", async || node.get("/readyz").await.status == 503).await;
    }
    node.get("/healthz").await.is(200);
}

async fn recovers(node: &RelayProcess) {
    eventually("it was ready again", async || node.get("/readyz").await.status == 200).await;
}

#[tokio::test]
async fn each_node_in_turn_is_killed() {
    let Some((_database, mut nodes)) = cluster(NO_RATES).await else { return };
    let ledger = Ledger::open(&nodes).await;
    for node in &mut nodes {
        node.kill().await;
        ledger.progress().await;
        node.resume().await;
    }
    ledger.balance().await;
}

#[tokio::test]
async fn the_link_to_the_database_is_cut_and_restored() {
    let Some(database) = Database::create() else { return };
    let (link, url) = database.link().await;
    let nodes = start_nodes([url.clone(), url, database.url()], NO_RATES).await;
    let ledger = Ledger::open(&nodes).await;

    link.cut();
    tokio::join!(is_unavailable(&nodes[0]), is_unavailable(&nodes[1]));
    // The locks that the two held when they were cut off do not stop the third for good.
    ledger.progress_by(SENDS_DURING_A_CUT).await;
    link.restore();
    tokio::join!(recovers(&nodes[0]), recovers(&nodes[1]));
    ledger.balance().await;
}

#[tokio::test]
async fn the_primary_is_killed_and_its_standby_promoted() {
    // The store must not heed this default, or the standby would lack confirmed mail.
    let Some(primary) = Server::start(&["synchronous_commit = off"]) else { return };
    let standby = primary.synchronous_standby();
    let (first, second) = (standby.port(), primary.port());
    let url = format!("postgres://postgres@127.0.0.1:{first},127.0.0.1:{second}/postgres");
    let nodes = start_nodes([(); 3].map(|()| url.clone()), NO_RATES).await;
    let ledger = Ledger::open(&nodes).await;

    primary.kill();
    futures_util::future::join_all(nodes.iter().map(is_unavailable)).await;
    standby.promote();
    futures_util::future::join_all(nodes.iter().map(recovers)).await;
    ledger.balance().await;
}
