//! The TOML configuration file. Its keys are read off the flags, so it cannot drift from them.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use clap::{Arg, Command};
use toml::{Table, Value};

/// The values that a file gives, by the id of their option.
pub(super) struct ConfigFile(BTreeMap<String, Vec<String>>);

impl ConfigFile {
    pub(super) fn read(path: &Path, command: &Command) -> Result<Self> {
        let read = || Self::parse(&std::fs::read_to_string(path)?, command);
        read().with_context(|| format!("cannot use the configuration file {}", path.display()))
    }

    fn parse(text: &str, command: &Command) -> Result<Self> {
        // The parser's own message would quote the line, which may hold a database's password.
        let table: Table = text.parse().map_err(|error: toml::de::Error| {
            let line = text[..error.span().map_or(0, |span| span.start)].split('\n').count();
            anyhow!("line {line}: {}", error.message())
        })?;
        let options: Vec<_> =
            command.get_arguments().filter(|option| option.get_id() != "config").collect();
        let mut values = BTreeMap::new();
        for (key, value) in table {
            let id = key.replace('-', "_");
            let Some(option) = options.iter().find(|option| option.get_id() == id.as_str()) else {
                let keys: Vec<_> = options.iter().map(|option| option.get_id().as_str()).collect();
                bail!("unknown key {key:?}: the keys are {}", keys.join(", "));
            };
            let words = words(value);
            check(option, &words).with_context(|| format!("bad value for {key}"))?;
            if values.insert(id, words).is_some() {
                bail!("{key} is given twice");
            }
        }
        Ok(Self(values))
    }

    pub(super) fn values(&self, id: &str) -> &[String] {
        self.0.get(id).map_or(&[], Vec::as_slice)
    }

    pub(super) fn into_defaults_of(self, command: Command) -> Command {
        self.0.into_iter().fold(command, |command, (id, words)| {
            command.mut_arg(id, |option| option.default_values(words))
        })
    }
}

/// A value as the words that would follow its flag. A table's entries are `NAME=VALUE`.
fn words(value: Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.into_iter().flat_map(words).collect(),
        Value::Table(entries) => {
            let mut entries: Vec<_> = entries.into_iter().collect();
            // A table has no order, and lifting the rates must not undo its other entries.
            entries.sort_by_key(|(name, _)| name != "rates");
            entries
                .into_iter()
                .map(|(name, value)| format!("{name}={}", words(value).join(",")))
                .collect()
        }
        other => vec![other.to_string()],
    }
}

/// Refuses what `option` would refuse as a flag.
fn check(option: &Arg, words: &[String]) -> Result<()> {
    if words.len() != 1 && option.get_value_delimiter().is_none() {
        bail!("it takes exactly one");
    }
    let alone = Arg::new("value").value_parser(option.get_value_parser().clone()).ignore_case(true);
    let parser = Command::new("").no_binary_name(true).arg(alone);
    for word in words {
        parser.clone().try_get_matches_from(["--", word]).map_err(|error| {
            let cause = std::error::Error::source(&error).map(ToString::to_string);
            anyhow!("{word:?}: {}", cause.unwrap_or_else(|| "see hailwire serve --help".into()))
        })?;
    }
    Ok(())
}
