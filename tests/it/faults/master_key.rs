//! Changing the master key: the old one stops fitting, and no crash leaves a store without a key.

use std::fs;
use std::process::Output;

use hailwire_relay::MasterKey;

use crate::support::{RelayProcess, TestStore, hailwire, soon};

async fn change(store: &TestStore, variables: &[(&str, &str)]) -> Output {
    let mut command = hailwire();
    command.args(["admin", "change-master-key"]).args(store.flags());
    soon(command.envs(variables.iter().copied()).output()).await.unwrap()
}

async fn relay_with_key_file() -> RelayProcess {
    let mut relay = RelayProcess::prepare(&[]).await;
    relay.store = TestStore::embedded();
    relay.resume().await;
    relay
}

#[track_caller]
fn fails_naming(output: &Output, cause: &str) {
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && said.contains(cause), "{said}");
}

#[tokio::test]
async fn a_key_file_is_replaced_and_held_agents_still_sign() {
    let mut relay = relay_with_key_file().await;
    let alice = relay.held_agent("alice").await;
    let (file, waiting) =
        (relay.store.data.join("master.key"), relay.store.data.join("master.key.new"));
    let old = fs::read_to_string(&file).unwrap();
    assert!(!change(&relay.store, &[]).await.status.success(), "the relay is running");
    relay.kill().await;

    assert!(change(&relay.store, &[]).await.status.success());
    let new = fs::read_to_string(&file).unwrap();
    fs::write(&file, &old).unwrap();
    fails_naming(&soon(relay.command().output()).await.unwrap(), "does not fit");

    // As after a crash once the store had taken the new key, and then as after one before it had.
    for left_waiting in [&new, &*MasterKey::generate().expose()] {
        fs::write(&waiting, left_waiting).unwrap();
        relay.resume().await;
        alice.send(&alice, "signed by the relay").await;
        assert_eq!((fs::read_to_string(&file).unwrap(), waiting.exists()), (new.clone(), false));
        relay.kill().await;
    }
}

#[tokio::test]
async fn a_key_in_a_variable_is_replaced_by_one_that_the_operator_gives() {
    const PRESENT: &str = "HAILWIRE_MASTER_KEY";
    let [old, new, wrong] = [(); 3].map(|()| MasterKey::generate().expose().to_string());
    let mut relay = RelayProcess::prepare(&[]).await;
    relay.launch(relay.command().env(PRESENT, &old)).await;
    let alice = relay.held_agent("alice").await;
    relay.kill().await;

    fails_naming(&change(&relay.store, &[(PRESENT, &old)]).await, "HAILWIRE_NEW_MASTER_KEY");
    let next = ("HAILWIRE_NEW_MASTER_KEY", new.as_str());
    fails_naming(&change(&relay.store, &[(PRESENT, &wrong), next]).await, "does not fit");
    for _repeated in 0..2 {
        assert!(change(&relay.store, &[(PRESENT, &old), next]).await.status.success());
    }

    let refused = soon(relay.command().env(PRESENT, &old).output()).await.unwrap();
    fails_naming(&refused, "does not fit");
    relay.launch(relay.command().env(PRESENT, &new)).await;
    alice.send(&alice, "signed by the relay").await;
}
