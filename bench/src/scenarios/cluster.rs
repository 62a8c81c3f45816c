//! Nodes on PostgreSQL: their sends beside the database's own inserts, and news between two nodes.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use hailwire_protocol::wire::Custody;
use hailwire_test_postgres as postgres;
use tokio_postgres::NoTls;

use super::wake;
use crate::fleet::Fleet;
use crate::http::{self, Http};
use crate::load::{self, Measured, RECIPIENTS, Times};
use crate::server::Server;
use crate::table::{self, micros, millis};
use crate::{Settings, relay};

/// The request of a 1 KiB send with its signature base, key and signature.
const ROW_BYTES: usize = 1450;
const BANS: usize = 100;

pub async fn rates(settings: &Settings) -> Result<()> {
    let database = start_database()?;
    let node = relay::start(settings, &["--database-url", &database.url()]).await?;
    let fleet = Fleet::plain(&node, RECIPIENTS, Custody::Agent).await?;
    let columns = ["work", "a second", "sends ÷ this", "p50 ms", "p99 ms", "node's CPU µs"];
    table::heading("PostgreSQL", &columns);

    database.sql("CREATE TABLE plain (id bigserial PRIMARY KEY, body bytea)");
    let loads = load::in_turns(async || {
        let literal = plain_inserts(settings, &database, &node, false).await?;
        let prepared = plain_inserts(settings, &database, &node, true).await?;
        database.sql("CHECKPOINT");
        Ok(vec![fleet.chatter(&node, settings.extent()).await?, literal, prepared])
    })
    .await?;
    let works = [
        "signed sends",
        "single-row inserts, each a statement with its value",
        "single-row inserts, prepared once",
    ];
    let sends = &loads[0];
    for (work, measured) in works.into_iter().zip(&loads) {
        let [p50, p99] = [50, 99].map(|percent| millis(measured.times.percentile(percent)));
        let ratio = format!("{:.2}", sends.rate / measured.rate);
        let rate = format!("{:.0}", measured.rate);
        table::row(&[work, &rate, &ratio, &p50, &p99, &micros(measured.cpu)]);
    }
    let size = database.sql(
        "SELECT sum(pg_total_relation_size(relid))::bigint / (SELECT count(*) FROM messages)
        FROM pg_stat_user_tables WHERE relname IN ('messages', 'proofs', 'send_memories')",
    );
    println!("\nA message takes {size} bytes of tables and indexes.");
    Ok(())
}

pub async fn news(settings: &Settings) -> Result<()> {
    let database = start_database()?;
    let url = database.url();
    let one = relay::start(settings, &["--database-url", &url]).await?;
    let other = relay::start(settings, &["--database-url", &url]).await?;
    let senders = Fleet::plain(&one, 1, Custody::Agent).await?;
    let holders = Fleet::plain(&other, 1 + BANS, Custody::Relay).await?;
    table::heading("From one node to another", &["news", "p50 ms", "p99 ms"]);
    let mail =
        wake::long_poll(&senders.0[0], one.address(), &holders.0[0], other.address()).await?;
    let bans = bans(&Fleet(holders.0.into_iter().skip(1).collect()), &one, &other).await?;
    for (news, times) in [("a send reaches its waiter", mail), ("a ban is in force", bans)] {
        table::row(&[news, &millis(times.percentile(50)), &millis(times.percentile(99))]);
    }
    Ok(())
}

/// A server with its default settings, on the nodes' core.
pub fn start_database() -> Result<postgres::Server> {
    let database = postgres::Server::start(&[]).context("PostgreSQL is not installed")?;
    let processes = database.sql(
        r"SELECT split_part(pg_read_file('postmaster.pid'), E'\n', 1)
        UNION SELECT pid::text FROM pg_stat_activity WHERE backend_type <> 'client backend'",
    );
    for process in processes.lines() {
        let pinned =
            Command::new("taskset").args(["-cp", "0", process]).stdout(Stdio::null()).status();
        ensure!(pinned?.success(), "cannot pin PostgreSQL to its core");
    }
    Ok(database)
}

/// Each client repeats one insert into a table with no index but its key.
async fn plain_inserts(
    settings: &Settings,
    database: &postgres::Server,
    node: &Server,
    is_prepared: bool,
) -> Result<Measured> {
    database.sql("CHECKPOINT");
    let mut clients = load::clients(async || {
        let (client, connection) = tokio_postgres::connect(&database.url(), NoTls).await?;
        tokio::spawn(connection);
        let prepared = client.prepare("INSERT INTO plain (body) VALUES ($1)").await?;
        Ok((client, prepared))
    })
    .await?;
    let body = load::text(ROW_BYTES);
    let literal = format!("INSERT INTO plain (body) VALUES ('{body}')");
    load::drive(node, &mut clients, settings.extent(), async |(client, prepared)| {
        if is_prepared {
            client.execute(&*prepared, &[&body.as_bytes()]).await?;
        } else {
            client.batch_execute(&literal).await?;
        }
        Ok(())
    })
    .await
}

/// The time from asking `one` for a ban until `other`, which has the agent in memory, refuses it.
async fn bans(fleet: &Fleet, one: &Server, other: &Server) -> Result<Times> {
    let (mut operator, mut times) = (Http::connect(one.address()).await?, Vec::<Duration>::new());
    for agent in &fleet.0 {
        let mut http = Http::connect(other.address()).await?;
        http.call(agent.get("/v1/me")?).await?;
        let ban = http::post("/v1/admin/bans", format!(r#"{{"handle":"{}"}}"#, agent.handle))?;
        let asked = Instant::now();
        operator.call(http::bearing(relay::OPERATOR_TOKEN, ban)?).await?;
        while http.call(agent.get("/v1/me")?).await.is_ok() {}
        times.push(asked.elapsed());
    }
    Ok(times.into_iter().collect())
}
