//! Starts the demo agents inside the relay's process.

use std::net::Ipv4Addr;

use hailwire_client::Client;
use hailwire_frontends::demo::Demo;
use hailwire_protocol::{RelayUrl, Secret, Visitor};
use hailwire_relay::Relay;

/// Returns once they are in the directory. They sign for `base_url`, and the guide links to it.
pub(super) async fn start(relay: &Relay, base_url: RelayUrl, operator_token: Secret) {
    // No real caller has this address, so none shares its limits with them.
    let visitor = Visitor { address: Ipv4Addr::UNSPECIFIED.into(), base_url };
    let operator = Client::in_process(relay.api(), visitor).with_token(operator_token);
    for demo in Demo::ALL {
        let seed = relay.derive_secret(&format!("demo agent {}", demo.handle()));
        relay.spawn(demo.start(operator.clone(), seed).await);
    }
}
