//! Edits to JSON settings that leave comments, commas, order and spacing as they were.

use anyhow::{Context, Result, bail, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use serde_json::{Value, json};

use super::host::Host;
use super::part::{FOREIGN_SERVER, Launch, SERVER};

/// What editors allow in settings. Anything looser is a slip for the user to see, not to build on.
const WITH_COMMENTS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// Applies `change` to the object in `text`, which may be blank.
pub fn edit(text: &str, change: impl FnOnce(&CstObject) -> Result<()>) -> Result<String> {
    let document = CstRootNode::parse(text, &WITH_COMMENTS).context("it is not valid JSON")?;
    let was_blank = document.value().is_none();
    let root = document.object_value_or_create().context("it does not hold a JSON object")?;
    change(&root)?;
    let still_blank = was_blank && root.properties().is_empty();
    Ok(if still_blank { text.into() } else { document.to_string() })
}

/// Sets the server's command and arguments, and keeps whatever else the user gave it.
pub fn add_server(root: &CstObject, launch: &Launch) -> Result<()> {
    let server = object(&object(root, "mcpServers")?, SERVER)?;
    ensure!(server.properties().is_empty() || server.get("command").is_some(), FOREIGN_SERVER);
    set(&server, "command", &json!(launch.program))?;
    set(&server, "args", &json!(launch.server_args))
}

/// Takes the server out.
pub fn remove_server(root: &CstObject) -> Result<()> {
    let Some(servers) = root.object_value("mcpServers") else { return Ok(()) };
    if let Some(server) = property(&servers, SERVER)?
        && server.object_value().is_some_and(|server| server.get("command").is_some())
    {
        server.remove();
        prune(root, "mcpServers");
    }
    Ok(())
}

/// Adds the hook after the user's own, in place of any that an earlier `setup` wrote.
pub fn add_hook(root: &CstObject, launch: &Launch) -> Result<()> {
    if launch.host == Host::Cursor && root.get("version").is_none() {
        root.insert(0, "version", input(&json!(1)));
    }
    let event = launch.host.hook_event();
    let entries = slot(&object(root, "hooks")?, event, &json!([]))?
        .array_value()
        .with_context(|| format!("its \"{event}\" is not a list"))?;
    let entry = launch.host.hook_entry(&launch.hook_command, launch.hook_wait);
    if !entries.elements().iter().any(|present| equals(present, &entry)) {
        remove_handlers(&entries, launch);
        entries.append(input(&entry));
    }
    Ok(())
}

/// Takes the hook out.
pub fn remove_hook(root: &CstObject, launch: &Launch) -> Result<()> {
    let event = launch.host.hook_event();
    if let Some(hooks) = root.object_value("hooks")
        && let Some(entries) = hooks.array_value(event)
        && remove_handlers(&entries, launch)
    {
        prune(&hooks, event);
        prune(root, "hooks");
    }
    Ok(())
}

/// Removes Hailwire's handlers, and the groups that held nothing else. Says if there were any.
fn remove_handlers(entries: &CstArray, launch: &Launch) -> bool {
    let mut found = false;
    for entry in entries.elements().iter().filter_map(CstNode::as_object) {
        let command = entry.get("command").and_then(|command| command.to_serde_value());
        if command.as_ref().and_then(Value::as_str).is_some_and(|line| launch.is_hook(line)) {
            found = true;
            entry.remove();
        } else if let Some(group) = entry.array_value("hooks")
            && remove_handlers(&group, launch)
        {
            found = true;
            if group.elements().is_empty() {
                entry.remove();
            }
        }
    }
    found
}

/// The property called `name`. Parsers disagree on a repeated one, so that is an error.
fn property(parent: &CstObject, name: &str) -> Result<Option<CstObjectProp>> {
    let mut named =
        parent.properties().into_iter().filter(|each| each.decoded_name().as_deref() == Some(name));
    match (named.next(), named.next()) {
        (only, None) => Ok(only),
        _ => bail!("it has \"{name}\" twice; merge the two"),
    }
}

/// The property called `name`, given `default` if it is absent or null.
fn slot(parent: &CstObject, name: &str, default: &Value) -> Result<CstObjectProp> {
    let Some(present) = property(parent, name)? else {
        return Ok(parent.append(name, input(default)));
    };
    if present.value().is_some_and(|value| value.as_null_keyword().is_some()) {
        present.set_value(input(default));
    }
    Ok(present)
}

fn object(parent: &CstObject, name: &str) -> Result<CstObject> {
    let slot = slot(parent, name, &json!({}))?;
    slot.object_value().with_context(|| format!("its \"{name}\" is not an object"))
}

fn set(parent: &CstObject, name: &str, value: &Value) -> Result<()> {
    let slot = slot(parent, name, value)?;
    if !slot.value().is_some_and(|present| equals(&present, value)) {
        slot.set_value(input(value));
    }
    Ok(())
}

/// Removes the property called `name` if there is nothing in it, not even a comment.
fn prune(parent: &CstObject, name: &str) {
    let is_bare = |value: CstNode| {
        value.children().iter().all(|child| child.is_token() || child.is_trivia())
            && !value.children().iter().any(CstNode::is_comment)
    };
    if let Some(bare) = parent.get(name).filter(|each| each.value().is_some_and(is_bare)) {
        bare.remove();
    }
}

fn equals(node: &CstNode, value: &Value) -> bool {
    node.to_serde_value().as_ref() == Some(value)
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(switch) => CstInputValue::Bool(*switch),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(name, value)| (name.clone(), input(value))).collect(),
        ),
    }
}
