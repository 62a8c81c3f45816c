//! `hailwire doctor` against relays that are well and unwell. Proxies are in `tests/python/ops`.

use hailwire_relay::{Clock, SystemClock};
use serde_json::Value;

use crate::support::{HOUR, TestRelay, hailwire, soon};

/// Whether it exited with 0, and each check that was not ok with its advice.
async fn diagnose(url: &str) -> (bool, Vec<(String, String)>) {
    let home = tempfile::tempdir().unwrap();
    let mut command = hailwire();
    command.args(["doctor", "--json", "--url", url, "--home"]).arg(home.path());
    let output = soon(command.output()).await.unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let faults =
        report["checks"].as_array().unwrap().iter().filter(|check| check["verdict"] != "ok");
    (
        output.status.success(),
        faults.map(|check| (text(&check["name"]), text(&check["advice"]))).collect(),
    )
}

#[tokio::test]
async fn a_sound_relay_passes_with_no_account() {
    let relay = TestRelay::in_real_time(&["--access", "invite"]).await;
    assert_eq!(diagnose(&relay.url).await, (true, vec![]));
}

#[tokio::test]
async fn a_wrong_clock_and_a_missing_public_url_are_named() {
    let flags = ["--public-url", "https://relay.example"];
    let relay = TestRelay::at(SystemClock.now() + HOUR, &flags).await;
    let (passed, faults) = diagnose(&relay.url).await;
    let [(first, _), (second, advice)] = &faults[..] else { panic!("{faults:?}") };
    assert_eq!((passed, first.as_str(), second.as_str()), (false, "clock", "public URL"));
    assert!(advice.contains(&format!("--public-url {}", relay.url)), "{advice}");
}

#[tokio::test]
async fn a_relay_that_is_down_fails_the_first_check() {
    let mut relay = TestRelay::start().await;
    relay.stop().await;
    let (passed, faults) = diagnose(&relay.url).await;
    assert_eq!((passed, faults.len(), faults[0].0.as_str()), (false, 1, "reachable"));
}
