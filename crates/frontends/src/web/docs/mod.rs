//! The manual: the repository's `docs/`, the limits in force and the API reference.

mod markdown;
mod reference;

use std::sync::{Arc, LazyLock};

use askama::Template;
use axum::extract::Path;
use axum::extract::rejection::PathRejection;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use markdown::Article;
use reference::Reference;
use tokio::sync::OnceCell;

use super::problem::{Page, named};
use super::{Frame, Problem, Routes, Visit, render};

/// Each page's name and Markdown, as `build.rs` found them.
const SOURCES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/docs.rs"));
/// The page that is made from the OpenAPI document.
const REFERENCE: &str = "reference";
/// The page to which the values in force are added.
const LIMITS: &str = "limits";

/// Each page's name and HTML, by title.
static MANUAL: LazyLock<Vec<(&str, Article)>> = LazyLock::new(|| {
    let mut pages: Vec<_> =
        SOURCES.iter().map(|&(name, source)| (name, Article::new(source))).collect();
    pages.sort_by_key(|(_, article)| article.title.to_lowercase());
    pages
});

pub(super) fn routes() -> Routes {
    // The document quotes a relay's limits, so it is kept by the router and not by the process.
    let rendered = Arc::new(OnceCell::new());
    Routes::new()
        .route("/docs", get(index))
        .route("/docs/", get(async |visit: Visit| visit.redirect("/docs")))
        .route(
            &format!("/docs/{REFERENCE}"),
            get(async move |visit| reference(visit, &rendered).await),
        )
        .route("/docs/{name}", get(page))
}

#[derive(Template)]
#[template(path = "docs/index.html")]
struct IndexPage {
    frame: Frame,
}

#[derive(Template)]
#[template(path = "docs/page.html")]
struct ManualPage<'a> {
    frame: Frame,
    current: &'a str,
    html: &'a [&'a str],
}

impl ManualPage<'_> {
    fn is_current(&self, name: &str) -> bool {
        self.current == name
    }
}

async fn index(visit: Visit) -> Response {
    render(StatusCode::OK, &IndexPage { frame: visit.frame("/docs", "The manual") })
}

async fn page(visit: Visit, name: Result<Path<String>, PathRejection>) -> Page {
    let name = named(name)?;
    if let Some((_, source)) =
        SOURCES.iter().find(|(page, _)| name.strip_suffix(".md") == Some(page))
    {
        if visit.is_browser() {
            return Ok(visit.redirect(&format!("/docs/{}", name.trim_end_matches(".md"))));
        }
        return Ok(([(CONTENT_TYPE, "text/markdown; charset=utf-8")], *source).into_response());
    }
    let (current, article) =
        MANUAL.iter().find(|(page, _)| *page == name).ok_or_else(Problem::no_such_page)?;
    let values = if name == LIMITS {
        let limits = visit.client(None)?.limits().await?;
        markdown::to_html(&format!("## In force on this relay\n\n{}", limits.to_markdown()))
    } else {
        String::new()
    };
    let html = &[&*article.opening, &values, &article.sections];
    Ok(render(
        StatusCode::OK,
        &ManualPage { frame: visit.frame("/docs", &article.title), current, html },
    ))
}

async fn reference(visit: Visit, rendered: &OnceCell<String>) -> Page {
    let draw = async || {
        let document = visit.client(None)?.get_text("/openapi.json").await?;
        let document = serde_json::from_str(&document).map_err(Problem::unavailable)?;
        Reference::new(&document).render().map_err(Problem::unavailable)
    };
    let html = &[rendered.get_or_try_init(draw).await?.as_str()];
    Ok(render(
        StatusCode::OK,
        &ManualPage { frame: visit.frame("/docs", "API reference"), current: REFERENCE, html },
    ))
}
