//! Edits to Codex's `config.toml` that leave the rest of it as it was.

use anyhow::{Context, Result, anyhow, ensure};
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, value};

use super::part::{FOREIGN_SERVER, Launch, SERVER};

const SERVERS: &str = "mcp_servers";

/// Applies `change` to the document in `text`, which may be blank.
pub fn edit(text: &str, change: impl FnOnce(&mut Table) -> Result<()>) -> Result<String> {
    // The parser's own report quotes the line, which may hold another server's secret.
    let mut document: DocumentMut = text.parse().map_err(|error: toml_edit::TomlError| {
        let start = error.span().map_or(0, |span| span.start);
        let line = 1 + text.bytes().take(start).filter(|byte| *byte == b'\n').count();
        anyhow!("it is not valid TOML: {} on line {line}", error.message())
    })?;
    let untouched = document.to_string();
    change(document.as_table_mut())?;
    let edited = document.to_string();
    Ok(if edited == untouched {
        text.into()
    } else if text.contains("\r\n") {
        // toml_edit writes every line end outside a string as LF.
        edited.replace("\r\n", "\n").replace('\n', "\r\n")
    } else {
        edited
    })
}

/// Sets the server's command and arguments, and keeps whatever else the user gave it.
pub fn add_server(root: &mut Table, launch: &Launch) -> Result<()> {
    let server = table(table(root, SERVERS)?, SERVER)?;
    ensure!(server.is_empty() || server.contains_key("command"), FOREIGN_SERVER);
    if server.get("command").and_then(Item::as_str) != Some(&launch.program) {
        server.insert("command", value(&launch.program));
    }
    let wanted = launch.server_args.iter().map(|arg| Some(arg.as_str()));
    let args = server.get("args").and_then(Item::as_array);
    if !args.is_some_and(|args| args.iter().map(|arg| arg.as_str()).eq(wanted)) {
        server.insert("args", value(Array::from_iter(&launch.server_args)));
    }
    Ok(())
}

/// Takes the server out.
pub fn remove_server(root: &mut Table) -> Result<()> {
    if let Some(servers) = root.get_mut(SERVERS).and_then(Item::as_table_like_mut)
        && servers.get(SERVER).is_some_and(|server| server.get("command").is_some())
    {
        servers.remove(SERVER);
    }
    Ok(())
}

/// The table called `name`, made if need be. A new one gets a heading only once it has values.
fn table<'a>(parent: &'a mut dyn TableLike, name: &str) -> Result<&'a mut dyn TableLike> {
    if !parent.contains_key(name) {
        let mut new = Table::new();
        new.set_implicit(true);
        parent.insert(name, Item::Table(new));
    }
    let table = parent.get_mut(name).and_then(Item::as_table_like_mut);
    table.with_context(|| format!("its `{name}` is not a table"))
}
