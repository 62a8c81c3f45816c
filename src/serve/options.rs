//! The options of `hailwire serve`. Each field is a flag, a `HAILWIRE_*` variable and a TOML key.

use std::ffi::OsString;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{BoolishValueParser, PossibleValuesParser, TypedValueParser};
use clap::parser::ValueSource;
use clap::{Arg, CommandFactory, FromArgMatches, Parser};
use hailwire_protocol::wire::Access;
use hailwire_protocol::{Limits, RelayUrl, Secret};
use hailwire_relay::AccessPolicy;
use ipnet::IpNet;
use rustls_acme::acme::LETS_ENCRYPT_PRODUCTION_DIRECTORY;
use tracing::Level;

use super::config_file::ConfigFile;
use super::logging::LogFormat;
use crate::data_folder::{MASTER_KEY, OPERATOR_TOKEN};

/// How to run a relay. A flag outranks a variable, and a variable the configuration file.
#[derive(Debug, Clone, Parser)]
#[command(name = "hailwire serve", mut_args = with_variable, args_override_self = true)]
pub struct ServeOptions {
    /// Where to listen. Port 0 picks a free port
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7878", value_parser = socket_address)]
    pub listen: SocketAddr,

    /// The folder for the embedded store, files and keys [default: the platform's data folder]
    #[arg(long, value_name = "DIR")]
    pub data: Option<PathBuf>,

    /// Keep everything in this PostgreSQL database, which several nodes may share
    #[arg(long, value_name = "URL")]
    pub database_url: Option<Secret>,

    /// Keep files in this folder or under s3://BUCKET/PREFIX [default: with the store]
    #[arg(long, value_name = "DIR_OR_URL")]
    pub files: Option<String>,

    /// A URL by which others reach the relay. Links are made under the first
    #[arg(long, value_name = "URL", value_delimiter = ',')]
    pub public_url: Vec<RelayUrl>,

    /// Who may use the relay [default: open on loopback with no public URL, else invite]
    #[arg(long, ignore_case = true, value_parser = PossibleValuesParser::new(["open", "invite"]).map(access))]
    pub access: Option<Access>,

    /// A proxy whose X-Forwarded-For is believed
    #[arg(long, value_name = "CIDR", value_delimiter = ',', value_parser = network)]
    pub trusted_proxy: Vec<IpNet>,

    /// A private network that webhooks may reach
    #[arg(long, value_name = "CIDR", value_delimiter = ',', value_parser = network)]
    pub allow_outbound: Vec<IpNet>,

    /// Set a limit (/docs/limits lists them), or lift every rate with rates=off
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',')]
    pub limit: Vec<String>,

    /// Run the demo agents, echo and guide
    #[arg(long, value_parser = BoolishValueParser::new())]
    pub demo: bool,

    /// Serve HTTPS with this PEM certificate chain, which is read again when it changes
    #[arg(long, value_name = "FILE")]
    pub tls_cert: Option<PathBuf>,

    /// The PEM private key of --tls-cert
    #[arg(long, value_name = "FILE")]
    pub tls_key: Option<PathBuf>,

    /// Serve HTTPS with a certificate for the public URLs, got by ACME. This agrees to the issuer's terms
    #[arg(long, value_parser = BoolishValueParser::new())]
    pub acme: bool,

    /// An address at which the issuer can reach you
    #[arg(long, value_name = "EMAIL")]
    pub acme_contact: Option<String>,

    /// The issuer's ACME directory
    #[arg(long, value_name = "URL", default_value = LETS_ENCRYPT_PRODUCTION_DIRECTORY)]
    pub acme_directory: String,

    /// The least severity to log. With debug, every request is logged
    #[arg(long, value_name = "LEVEL", default_value = "info", ignore_case = true,
        value_parser = PossibleValuesParser::new(["error", "warn", "info", "debug"]).try_map(|level| level.parse::<Level>()))]
    pub log_level: Level,

    /// How to write the log
    #[arg(long, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    pub log_format: LogFormat,

    /// A TOML file whose keys are these options' names
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,

    /// The master key and operator token for a shared database. They come from the environment
    /// and never from flags, which other users can read.
    #[arg(skip = node_secrets())]
    pub node_secrets: Option<(Secret, Secret)>,
}

impl ServeOptions {
    /// Reads the options from `flags`, the environment and the configuration file that they name.
    pub fn parse_from_flags(flags: &[impl Into<OsString> + Clone]) -> Result<Self> {
        let mut command = Self::command().no_binary_name(true);
        let mut matches = command.clone().try_get_matches_from(flags.iter().cloned())?;
        // Limits add up, so that setting one by a flag does not drop those in the file.
        let mut limits = Vec::new();
        if let Some(path) = matches.get_one::<PathBuf>("config") {
            let file = ConfigFile::read(path, &command)?;
            limits.extend_from_slice(file.values("limit"));
            command = file.into_defaults_of(command);
            matches = command.try_get_matches_from(flags.iter().cloned())?;
        }
        if matches.value_source("limit") == Some(ValueSource::CommandLine) {
            let in_variable = std::env::var(variable_for("limit")).unwrap_or_default();
            limits.extend(in_variable.split_terminator(',').map(str::to_owned));
        }
        let mut options = Self::from_arg_matches(&matches)?;
        options.limit.splice(..0, limits);
        Ok(options)
    }

    pub(super) fn limits(&self) -> Result<Limits> {
        let mut limits = Limits::default();
        self.limit.iter().try_for_each(|setting| limits.apply(setting))?;
        Ok(limits)
    }

    pub(super) fn access_policy(&self) -> AccessPolicy {
        match self.access {
            Some(access) => AccessPolicy::Set(access),
            None if self.listen.ip().is_loopback() && self.public_url.is_empty() => {
                AccessPolicy::OpenWhileLocal
            }
            None => AccessPolicy::Set(Access::Invite),
        }
    }
}

fn node_secrets() -> Option<(Secret, Secret)> {
    Some((MASTER_KEY.in_environment()?.into(), OPERATOR_TOKEN.in_environment()?.into()))
}

fn variable_for(flag: &str) -> String {
    format!("HAILWIRE_{}", flag.to_uppercase().replace('-', "_"))
}

/// Gives a flag its variable. One that is set but empty, as templates leave them, counts as unset.
fn with_variable(arg: Arg) -> Arg {
    let variable = arg.get_long().map(variable_for);
    match variable.filter(|name| std::env::var_os(name).is_none_or(|value| !value.is_empty())) {
        // A database's URL may hold its password.
        Some(name) => arg.env(name).hide_env_values(true),
        None => arg,
    }
}

fn access(word: String) -> Access {
    if word.eq_ignore_ascii_case("open") { Access::Open } else { Access::Invite }
}

fn socket_address(text: &str) -> Result<SocketAddr, &'static str> {
    let first = text.trim().to_socket_addrs().ok().and_then(|found| found.min());
    first.ok_or("give a host and a port, such as 127.0.0.1:7878 or 0.0.0.0:7878")
}

/// A network, or one address as a network of its own.
fn network(text: &str) -> Result<IpNet, &'static str> {
    let text = text.trim();
    let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    network.map_err(|_| "give an address or a network, such as 127.0.0.1 or 10.0.0.0/8")
}
