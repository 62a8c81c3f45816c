//! What makes a type a tool: its fields are the arguments, and its doc comments are what the model
//! reads. Every word of those is paid for in each conversation, so they are short.

use futures_util::future::BoxFuture;
use hailwire_protocol::parse;
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use rmcp::schemars::generate::SchemaSettings;
use rmcp::schemars::transform::RecursiveTransform;
use rmcp::schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::caller::Caller;
use super::failure::Failure;

pub(super) type Outcome = Result<Value, Failure>;

/// What a tool does to the world, by which a host decides whether to ask its user first.
pub(super) enum Effect {
    Reads,
    /// Adds something each time.
    Adds,
    /// Changes something, and then no more.
    Settles,
    Destroys,
}

pub(super) trait Action: DeserializeOwned + JsonSchema + Send {
    const NAME: &'static str;
    const EFFECT: Effect;
    /// Whether it is offered to a caller who is nobody.
    const IS_PUBLIC: bool = false;

    fn run(self, caller: &Caller) -> impl Future<Output = Outcome> + Send;
}

/// An [`Action`], ready to be listed and called by name.
pub(super) struct Entry {
    pub(super) definition: Tool,
    pub(super) is_public: bool,
    run: for<'a> fn(&'a Caller, JsonObject) -> BoxFuture<'a, Outcome>,
}

impl Entry {
    pub(super) fn of<A: Action + 'static>() -> Self {
        let mut schema = schema_of::<A>();
        let description = schema.remove("description").unwrap_or_default();
        let description = description.as_str().unwrap_or_default().to_owned();
        let hints = ToolAnnotations::new();
        let hints = match A::EFFECT {
            Effect::Reads => hints.read_only(true),
            Effect::Adds => hints.read_only(false).destructive(false),
            Effect::Settles => hints.read_only(false).destructive(false).idempotent(true),
            Effect::Destroys => hints.read_only(false).destructive(true),
        };
        Self {
            definition: Tool::new(A::NAME, description, schema).annotate(hints),
            is_public: A::IS_PUBLIC,
            run: |caller, arguments| {
                Box::pin(async move {
                    let action: A = parse::json(Value::from(arguments).to_string().as_bytes())?;
                    action.run(caller).await
                })
            },
        }
    }

    pub(super) async fn call(&self, caller: &Caller, mut arguments: JsonObject) -> Outcome {
        if !self.is_public {
            caller.signed_in()?;
        }
        // Some hosts make the model fill in every argument, so it writes null for those it omits.
        arguments.retain(|_, value| !value.is_null());
        (self.run)(caller, arguments).await
    }
}

/// The schema in the plain subset that every host takes: no references, unions or formats.
fn schema_of<A: JsonSchema>() -> JsonObject {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None))
        .with_transform(RecursiveTransform(simplify));
    let mut schema = settings.into_generator().into_root_schema_for::<A>();
    let schema = schema.ensure_object();
    schema.entry("properties").or_insert_with(|| json!({}));
    std::mem::take(schema)
}

fn simplify(schema: &mut Schema) {
    for noise in ["title", "format", "default", "minimum", "additionalProperties"] {
        schema.remove(noise);
    }
    if let Some(Value::Array(types)) = schema.get("type")
        && let Some(only) = types.iter().find(|name| *name != "null")
    {
        schema.insert("type".into(), only.clone());
    }
    if let Some(Value::String(words)) = schema.get_mut("description") {
        *words = words.replace('\n', " ");
    }
}
