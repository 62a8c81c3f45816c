//! The manual, as a relay serves it.

use std::fs;

use super::browser::Browser;
use crate::support::TestRelay;

#[tokio::test]
async fn every_page_of_the_manual_is_listed_and_served() {
    let relay = TestRelay::start().await;
    let browser = Browser::at(&relay);
    let index = browser.read("/docs").await;

    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs")).unwrap() {
        let file = file.unwrap().file_name().into_string().unwrap();
        let Some(name) = file.strip_suffix(".md") else { continue };
        assert!(index.contains(&format!("href=\"/docs/{name}\"")), "{name}");
        assert!(
            !browser.read(&format!("/docs/{name}")).await.contains("<h1></h1>"),
            "{name} has no title"
        );
        assert!(relay.get(&format!("/docs/{file}")).await.is(200).text().starts_with("# "));
    }
    assert!(browser.read("/docs/web").await.contains("<a href=\"limits\">"));
}

#[tokio::test]
async fn the_limits_page_shows_the_values_in_force() {
    let relay = TestRelay::with(&["--limit", "messages=77/1m"]).await;
    let page = Browser::at(&relay).read("/docs/limits").await;
    assert!(page.contains("77/1m"));
    for (name, value) in relay.get("/v1/limits").await.ok().as_object().unwrap() {
        assert!(
            page.contains(&format!("<code>{name}</code></td><td>{}<", value.as_str().unwrap())),
            "{name}"
        );
    }
}

#[tokio::test]
async fn the_reference_has_every_call_and_every_shape_that_it_links_to() {
    let relay = TestRelay::start().await;
    let page = Browser::at(&relay).read("/docs/reference").await;
    for (path, methods) in relay.get("/openapi.json").await.ok()["paths"].as_object().unwrap() {
        for method in methods.as_object().unwrap().keys() {
            assert!(
                page.contains(&format!("{}</span> {path}<", method.to_uppercase())),
                "{method} {path}"
            );
        }
    }
    for link in page.split("href=\"#").skip(1) {
        let target = link.split('"').next().unwrap();
        assert!(page.contains(&format!("id=\"{target}\"")), "{target}");
    }
}
