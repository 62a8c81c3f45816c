//! Reads the OpenAPI document into the parts of the API reference.

use askama::Template;
use serde_json::Value;

use super::markdown;

/// The reference, without the frame around it. It has no link that depends on the relay's URL.
#[derive(Template)]
#[template(path = "docs/reference.html")]
pub(super) struct Reference {
    groups: Vec<Group>,
    shapes: Vec<Shape>,
}

struct Group {
    name: String,
    operations: Vec<Operation>,
}

struct Operation {
    method: String,
    path: String,
    prose: String,
    parameters: Vec<Field>,
    request: Option<Kind>,
    answers: Vec<Field>,
}

struct Shape {
    name: String,
    prose: String,
    kind: Kind,
    fields: Vec<Field>,
}

/// A parameter, a property or an answer: one row of a table.
struct Field {
    name: String,
    required: bool,
    kind: Kind,
    prose: String,
}

/// A value's type in words, and the shape that it links to.
#[derive(Default)]
struct Kind {
    words: String,
    shape: Option<String>,
}

impl Reference {
    pub fn new(document: &Value) -> Self {
        let mut groups: Vec<Group> = Vec::new();
        for (path, methods) in entries(&document["paths"]) {
            for (method, operation) in
                entries(methods).filter(|(_, item)| item["responses"].is_object())
            {
                let name = operation["tags"][0].as_str().unwrap_or("Other");
                let operation = Operation::new(method, path, operation);
                match groups.iter_mut().find(|group| group.name == name) {
                    Some(group) => group.operations.push(operation),
                    None => groups.push(Group { name: name.into(), operations: vec![operation] }),
                }
            }
        }
        let shapes = entries(&document["components"]["schemas"]).map(|(name, schema)| Shape {
            name: name.clone(),
            prose: prose(schema),
            kind: Kind::of(schema),
            fields: properties(document, schema),
        });
        Self { groups, shapes: shapes.collect() }
    }
}

impl Operation {
    fn new(method: &str, path: &str, operation: &Value) -> Self {
        let parameter = |parameter: &Value| Field {
            name: parameter["name"].as_str().unwrap_or_default().into(),
            required: parameter["required"] == true,
            kind: Kind::of(&parameter["schema"]),
            prose: prose(parameter),
        };
        let answer = |(status, answer): (&String, &Value)| Field {
            name: status.clone(),
            required: false,
            kind: Kind::of_content(answer).unwrap_or_default(),
            prose: prose(answer),
        };
        Self {
            method: method.to_uppercase(),
            path: path.into(),
            prose: prose(operation),
            parameters: items(&operation["parameters"]).map(parameter).collect(),
            request: Kind::of_content(&operation["requestBody"]),
            answers: entries(&operation["responses"]).map(answer).collect(),
        }
    }
}

impl Kind {
    fn of(schema: &Value) -> Self {
        if let Some(name) = shape_name(schema) {
            return Self { words: name.into(), shape: Some(name.into()) };
        }
        if let Some(choice) = items(&schema["oneOf"]).find(|choice| choice["type"] != "null") {
            return Self::of(choice);
        }
        if let Some(item) = schema.get("items").map(Self::of) {
            return Self { words: format!("list of {}", item.words), ..item };
        }
        let words = if schema["enum"].is_array() {
            items(&schema["enum"]).map(Value::to_string).collect::<Vec<_>>().join(" or ")
        } else {
            let mut types = items(&schema["type"]).chain([&schema["type"]]);
            types.find_map(Value::as_str).unwrap_or("any JSON").into()
        };
        Self { words, shape: None }
    }

    fn of_content(body: &Value) -> Option<Self> {
        let (media_type, content) = entries(&body["content"]).next()?;
        Some(match media_type.as_str() {
            "application/json" => Self::of(&content["schema"]),
            _ => Self { words: media_type.clone(), shape: None },
        })
    }
}

/// An object's fields, with those of the shapes that it is made of.
fn properties(document: &Value, schema: &Value) -> Vec<Field> {
    let schema = shape_name(schema).map_or(schema, |name| &document["components"]["schemas"][name]);
    let inherited = items(&schema["allOf"]).flat_map(|part| properties(document, part));
    let own = entries(&schema["properties"]).map(|(name, property)| Field {
        name: name.clone(),
        required: items(&schema["required"]).any(|required| required == name),
        kind: Kind::of(property),
        // An optional reference is described inside its `oneOf`.
        prose: items(&property["oneOf"]).chain([property]).map(prose).collect(),
    });
    inherited.chain(own).collect()
}

fn shape_name(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str()?.strip_prefix("#/components/schemas/")
}

fn prose(item: &Value) -> String {
    ["summary", "description"]
        .iter()
        .filter_map(|key| item[key].as_str())
        .map(markdown::to_html)
        .collect()
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}
