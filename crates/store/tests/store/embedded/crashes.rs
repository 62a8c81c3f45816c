//! Crashes at seeded points of a mixed load. After each, the store is compared with the ledger.

use std::path::Path;

use hailwire_store::Pace;
use rand::RngExt;
use rusqlite::Connection;
use rusqlite::types::FromSql;

use super::disk::{Condition, Disk};
use super::embedded;
use super::load::{Load, Step};

/// Small enough that a pass is under way about half the time.
const PACE: Pace = Pace { stretch: 12, slice: 4 };
/// One store takes this many crashes, and the next has another seed.
const CRASHES_PER_STORE: u64 = 25;
const HAS_UNFINISHED_PASS: &str =
    "SELECT EXISTS (SELECT 1 FROM runs, totals WHERE first_id > watermark)";

#[derive(Clone, Copy, PartialEq)]
enum Crash {
    /// The process dies, and all that it wrote is kept.
    Kill,
    /// Unsynced writes are lost, all of them or sector by sector.
    PowerCut,
    PowerCutWithoutSyncing,
}

#[derive(Debug, Default)]
struct Report {
    crashes: u64,
    amid_indexing: u64,
    messages_checked: u64,
    messages_lost: u64,
}

async fn endure(crash: Crash, times: u64) -> Report {
    let mut report = Report::default();
    while report.crashes < times && report.messages_lost == 0 {
        endure_on_one_store(crash, &mut report).await;
    }
    println!("{report:?}");
    report
}

async fn endure_on_one_store(crash: Crash, report: &mut Report) {
    let (mut world, dir) = embedded(PACE).await;
    let mut load = Load::new(&world, report.crashes).await;
    let disk = Disk::under(&mut world, dir.clone()).await;
    if crash == Crash::PowerCutWithoutSyncing {
        disk.ignore_syncs();
    }
    for _ in 0..CRASHES_PER_STORE {
        // Often long enough for the log to fill and be copied to the database.
        disk.set(Condition::DyingIn(load.rng.random_range(0..1500)));
        let mut unanswered = Vec::new();
        while !disk.is_dead() {
            unanswered.extend(load.round(&mut world).await);
        }
        world.store.close().await;
        let chance = match crash {
            Crash::Kill => 1.0,
            Crash::PowerCut => [0.0, 0.0, 0.5, 0.95][load.rng.random_range(0..4)],
            Crash::PowerCutWithoutSyncing => 0.0,
        };
        disk.come_back(chance, &mut load.rng);
        world.store = world.backend.open().await;

        let unsure = if let [Step::Ban(agent, _)] = unanswered[..] { Some(agent) } else { None };
        let (checked, lost) = load.ledger.count_lost(&world, unsure).await;
        report.crashes += 1;
        assert_eq!(ask::<String>(&dir, "PRAGMA integrity_check"), "ok");
        report.amid_indexing += u64::from(ask::<bool>(&dir, HAS_UNFINISHED_PASS));
        report.messages_checked += checked;
        report.messages_lost += lost;
        if lost > 0 || crash == Crash::PowerCutWithoutSyncing {
            return;
        }
        assert!(load.take(&world, unanswered).await.is_empty());
        load.ledger.compare(&world, &load.agents).await;
    }
}

fn ask<T: FromSql>(dir: &Path, sql: &str) -> T {
    Connection::open(dir.join("hailwire.db")).unwrap().query_row(sql, [], |row| row.get(0)).unwrap()
}

#[tokio::test]
async fn a_kill_between_any_two_steps_of_indexing_changes_no_answer() {
    let report = endure(Crash::Kill, 50).await;
    assert_eq!(report.messages_lost, 0);
    assert!(report.amid_indexing > 0);
}

#[tokio::test]
async fn a_power_cut_loses_nothing_that_was_answered() {
    let cuts = std::env::var("HAILWIRE_POWER_CUTS").map_or(50, |cuts| cuts.parse().unwrap());
    let report = endure(Crash::PowerCut, cuts).await;
    assert_eq!(report.messages_lost, 0);
    assert!(report.messages_checked > cuts);
}

#[tokio::test]
async fn without_syncing_the_same_cuts_do_lose_mail() {
    assert!(endure(Crash::PowerCutWithoutSyncing, 50).await.messages_lost > 0);
}

#[tokio::test]
async fn every_read_is_right_while_indexing_and_expiry_go_on() {
    let (mut world, _) = embedded(PACE).await;
    let mut load = Load::new(&world, 7).await;
    for _ in 0..100 {
        assert!(load.round(&mut world).await.is_empty());
        let (swept, ()) =
            tokio::join!(world.store.sweep(world.now), load.ledger.compare(&world, &load.agents));
        swept.unwrap();
    }
}
