//! Where the database is and how to reach it, read from a URL in libpq's form.

use std::num::NonZeroUsize;
use std::str::FromStr;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::TargetSessionAttrs;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::statement::describe;
use super::tls::TlsOptions;
use crate::{Result, StoreError};

/// With its listening connection, seven nodes fit in PostgreSQL's default of 100.
const POOL_SIZE: usize = 12;
/// Short enough to leave an operation the time to try a second host.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// Keeps firewalls from forgetting an idle connection.
const KEEPALIVE: Duration = Duration::from_secs(30);

/// It has no `Debug`, so that it cannot be logged.
pub(super) struct Address {
    pub config: Config,
    /// For the connection that listens, which may have to go round a pooler.
    pub listener: Config,
    pub tls: MakeRustlsConnect,
    pub pool_size: usize,
}

pub(super) fn bad_url(cause: impl std::fmt::Display) -> StoreError {
    StoreError::Refused(format!("the database URL cannot be used: {cause}"))
}

impl FromStr for Address {
    type Err = StoreError;

    fn from_str(url: &str) -> Result<Self> {
        let url = url.trim();
        let scheme = ["postgres://", "postgresql://"].into_iter().find(|it| url.starts_with(it));
        let scheme =
            scheme.ok_or_else(|| bad_url("write it as postgres://USER:PASSWORD@HOST/DATABASE"))?;
        // The driver takes all before the first `@` for credentials, a `?` or `/` too.
        let (credentials, rest) = url.split_at(url.find('@').map_or(scheme.len(), |at| at + 1));
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (hosts, database) = place.split_at(place.find('/').unwrap_or(place.len()));

        let mut direct_hosts = None;
        let (mut tls, mut pool_size, mut others) = (TlsOptions::default(), POOL_SIZE, Vec::new());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            let value = percent_decode_str(value).decode_utf8_lossy().into_owned();
            match name {
                "sslmode" => tls.mode = Some(value),
                "sslrootcert" => tls.roots = Some(value),
                "sslcert" => tls.certificate = Some(value),
                "sslkey" => tls.key = Some(value),
                "direct_hosts" => direct_hosts = Some(value),
                "pool_size" => {
                    let size = value.parse::<NonZeroUsize>();
                    pool_size = size.map_err(|_| bad_url("pool_size must be 1 or more"))?.get();
                }
                _ => others.push(pair),
            }
        }
        let (mode, tls) = tls.connector()?;
        let configure = |hosts: &str| -> Result<Config> {
            let url = format!("{credentials}{hosts}{database}?{}", others.join("&"));
            let mut config: Config = url.parse().map_err(|error| bad_url(describe(&error)))?;
            fill_in_defaults(config.ssl_mode(mode));
            Ok(config)
        };
        let listener = configure(direct_hosts.as_deref().unwrap_or(hosts))?;
        Ok(Self { config: configure(hosts)?, listener, tls, pool_size })
    }
}

fn fill_in_defaults(config: &mut Config) {
    if config.get_application_name().is_none() {
        config.application_name("hailwire");
    }
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(CONNECT_TIMEOUT);
    }
    config.keepalives_idle(config.get_keepalives_idle().min(KEEPALIVE));
    // Of several hosts, only the primary will do.
    if config.get_hosts().len() > 1 {
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn our_options_are_taken_out_and_the_drivers_are_left() {
        let url =
            " postgres://relay:wh?t@a:1,b:2/mail?pool_size=3&direct_hosts=c:3&connect_timeout=9\n";
        let Address { config, listener, pool_size, .. } = url.parse().unwrap();
        assert_eq!((config.get_ports(), listener.get_ports()), (&[1, 2][..], &[3][..]));
        assert_eq!(listener.get_dbname(), Some("mail"));
        assert_eq!((pool_size, config.get_password()), (3, Some(&b"wh?t"[..])));
        assert_eq!(config.get_connect_timeout(), Some(&Duration::from_secs(9)));
        assert_eq!(config.get_target_session_attrs(), TargetSessionAttrs::ReadWrite);
    }

    #[test]
    fn a_bad_url_names_its_fault_and_not_its_password() {
        for (url, fault) in [
            ("mysql://relay:hunter2@db/mail", "postgres://"),
            ("postgres://relay:hunter2@db:x/mail", "port"),
            ("postgres://relay:hunter2@db/mail?sslmod=require", "sslmod"),
            ("postgres://relay:hunter2@db/mail?sslmode=maybe", "sslmode"),
            ("postgres://relay:hunter2@db/mail?sslrootcert=/missing.pem", "sslrootcert"),
            ("postgres://relay:hunter2@db/mail?sslcert=client.pem", "sslkey"),
            ("postgres://relay:hunter2@db/mail?pool_size=0", "pool_size"),
        ] {
            let error = url.parse::<Address>().err().unwrap().to_string();
            assert!(error.contains(fault) && !error.contains("hunter2"), "{error}");
        }
    }
}
