//! The value of each component that a signature can cover (RFC 9421, section 2).

use std::borrow::Cow;
use std::fmt::Display;

use http::header::AsHeaderName;
use http::{HeaderMap, Uri};
use sfv::{Dictionary, FieldType, Item, List, Parser};
use url::form_urlencoded;

use super::Target;
use crate::Malformed;
use crate::encoding::to_base64;

pub(super) fn name_of(item: &Item) -> Option<&str> {
    Some(item.bare_item.as_string()?.as_str())
}

/// The value of the component `item`, which is called `name`.
pub(super) fn value<'a>(
    name: &str,
    item: &Item,
    target: Target<'a>,
) -> Result<Cow<'a, str>, Malformed> {
    let value = match name {
        "@method" if item.params.is_empty() => return Ok(target.method.as_str().into()),
        "@target-uri" if item.params.is_empty() => return Ok(target.url.into()),
        // A proxy may have rewritten `Host`; the signer saw the public one.
        "host" => from_url("@authority", item, target.url),
        _ if name.starts_with('@') => from_url(name, item, target.url),
        _ if item.params.is_empty() => return field(target.headers, name),
        _ => reshaped_field(name, item, target.headers),
    };
    value.map(Cow::Owned).ok_or_else(|| {
        Malformed(format!("the request has no value for the component {}", item.serialize()))
    })
}

/// All lines of one header, joined.
pub(super) fn field<'a>(
    headers: &'a HeaderMap,
    name: impl AsHeaderName + Display + Copy,
) -> Result<Cow<'a, str>, Malformed> {
    let mut lines = headers.get_all(name).into_iter().map(|line| {
        line.to_str()
            .map(str::trim)
            .map_err(|_| Malformed(format!("the {name} header is not ASCII")))
    });
    let first =
        lines.next().ok_or_else(|| Malformed(format!("the {name} header is missing")))??;
    lines.try_fold(Cow::Borrowed(first), |joined, line| Ok(format!("{joined}, {}", line?).into()))
}

fn from_url(name: &str, item: &Item, url: &str) -> Option<String> {
    let url: Uri = url.parse().ok()?;
    let query = url.query().unwrap_or_default();
    match (name, item.params.len()) {
        ("@scheme", 0) => url.scheme_str().map(str::to_owned),
        ("@authority", 0) => url.authority().map(|host| host.as_str().to_ascii_lowercase()),
        ("@request-target", 0) => url.path_and_query().map(ToString::to_string),
        ("@path", 0) => Some(url.path().to_owned()),
        ("@query", 0) => Some(format!("?{query}")),
        ("@query-param", 1) => {
            let wanted = item.params.get("name")?.as_string()?.as_str();
            let encode = |text: &str| {
                form_urlencoded::byte_serialize(text.as_bytes())
                    .collect::<String>()
                    .replace('+', "%20")
            };
            let mut pairs = form_urlencoded::parse(query.as_bytes());
            pairs.find(|(key, _)| encode(key) == wanted).map(|(_, value)| encode(&value))
        }
        _ => None,
    }
}

/// A header under the parameter `bs`, `sf` or `key`.
fn reshaped_field(name: &str, item: &Item, headers: &HeaderMap) -> Option<String> {
    let (parameter, argument) = item.params.first().filter(|_| item.params.len() == 1)?;
    if parameter.as_str() == "bs" {
        let wrap = |line: &http::HeaderValue| format!(":{}:", to_base64(line.as_bytes()));
        let lines: Vec<_> = headers.get_all(name).iter().map(wrap).collect();
        return (!lines.is_empty()).then(|| lines.join(", "));
    }
    let text = field(headers, name).ok()?;
    match (parameter.as_str(), Parser::new(&*text).parse::<Dictionary>()) {
        ("sf", Ok(members)) => members.serialize(),
        ("sf", Err(_)) => Parser::new(&*text).parse::<List>().ok()?.serialize(),
        ("key", Ok(members)) => {
            vec![members.get(argument.as_string()?.as_str())?.clone()].serialize()
        }
        _ => None,
    }
}
