//! Turns the manual's Markdown into HTML that fits the pages' security policy.

use std::collections::HashMap;

use pulldown_cmark::{Alignment, Event, HeadingLevel, Options, Parser, Tag, TagEnd, html};

/// A page of the manual, rendered.
#[derive(Debug)]
pub(super) struct Article {
    /// The first heading.
    pub title: String,
    /// The first sentence.
    pub summary: String,
    /// All between the title and the next heading.
    pub opening: String,
    /// The rest.
    pub sections: String,
}

impl Article {
    pub fn new(markdown: &str) -> Self {
        let events = events(markdown);
        let is_title_end = |event: &Event| *event == Event::End(TagEnd::Heading(HeadingLevel::H1));
        let (title, body) =
            events.split_at(events.iter().position(is_title_end).map_or(0, |at| at + 1));
        let is_heading = |event: &Event| matches!(event, Event::Start(Tag::Heading { .. }));
        let (opening, sections) =
            body.split_at(body.iter().position(is_heading).unwrap_or(body.len()));
        let paragraph =
            text(opening.iter().take_while(|event| **event != Event::End(TagEnd::Paragraph)));
        Self {
            title: text(title),
            summary: paragraph.split_inclusive(". ").next().unwrap_or_default().trim().to_owned(),
            opening: write(opening),
            sections: write(sections),
        }
    }
}

/// Renders a piece of Markdown that has no title.
pub(super) fn to_html(markdown: &str) -> String {
    write(&events(markdown))
}

fn write(events: &[Event]) -> String {
    let mut html = String::new();
    html::push_html(&mut html, events.iter().cloned());
    // What scrolls sideways must be reachable by keyboard. No text looks like these, being escaped.
    html.replace("<pre>", r#"<pre tabindex="0">"#)
        .replace("<table>", r#"<div class="scroll" tabindex="0"><table>"#)
        .replace("</table>", "</table></div>")
}

fn events(markdown: &str) -> Vec<Event<'_>> {
    let mut link_kept = false;
    let mut events: Vec<_> = Parser::new_ext(markdown, Options::ENABLE_TABLES)
        .filter_map(|event| match event {
            Event::Html(markup) | Event::InlineHtml(markup) => {
                (!markup.starts_with("<!--")).then_some(Event::Text(markup))
            }
            // An aligned column would need an inline style.
            Event::Start(Tag::Table(columns)) => {
                Some(Event::Start(Tag::Table(vec![Alignment::None; columns.len()])))
            }
            // Images are not built in, so their description stands for them.
            Event::Start(Tag::Image { .. }) | Event::End(TagEnd::Image) => None,
            Event::Start(Tag::Link { link_type, dest_url, title, id }) => {
                let target = served_at(&dest_url);
                link_kept = target.is_some();
                Some(Event::Start(Tag::Link { link_type, dest_url: target?.into(), title, id }))
            }
            Event::End(TagEnd::Link) if !link_kept => None,
            other => Some(other),
        })
        .collect();
    name_headings(&mut events);
    events
}

/// Where a link leads from a page under `/docs/`. Nowhere, if to a file that only the repository has.
fn served_at(link: &str) -> Option<String> {
    let (path, fragment) = link.split_at(link.find('#').unwrap_or(link.len()));
    if path.is_empty() || path.starts_with("https://") || path.starts_with("http://") {
        Some(link.to_owned())
    } else if path.starts_with('/') {
        Some(format!("..{link}"))
    } else {
        let page = path.trim_start_matches("./").strip_suffix(".md")?;
        (!page.contains(['/', ':'])).then(|| format!("{page}{fragment}"))
    }
}

/// Gives each heading the id that GitHub would, so that one link serves in both places.
fn name_headings(events: &mut [Event]) {
    let mut uses = HashMap::new();
    for at in 0..events.len() {
        let (Event::Start(Tag::Heading { id, .. }), rest) =
            events[at..].split_first_mut().expect("`at` is in range")
        else {
            continue;
        };
        let words =
            text(rest.iter().take_while(|event| !matches!(event, Event::End(TagEnd::Heading(_)))));
        let mut slug = words.to_lowercase().replace(' ', "-");
        slug.retain(|sign| sign.is_alphanumeric() || "-_".contains(sign));
        let earlier = *uses.entry(slug.clone()).and_modify(|uses| *uses += 1).or_insert(0);
        *id = Some(if earlier == 0 { slug } else { format!("{slug}-{earlier}") }.into());
    }
}

fn text<'a>(events: impl IntoIterator<Item = &'a Event<'a>>) -> String {
    let words = |event: &'a Event| match event {
        Event::Text(text) | Event::Code(text) => text,
        Event::SoftBreak => " ",
        _ => "",
    };
    events.into_iter().map(words).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_written_for_the_repository_work_on_a_relay() {
        assert_eq!(
            to_html("[a](mail.md#send) [b](/v1/api) [c](../examples/x.sh) [d](javascript:x.md)"),
            "<p><a href=\"mail#send\">a</a> <a href=\"../v1/api\">b</a> c d</p>\n"
        );
    }

    #[test]
    fn an_article_has_a_title_a_summary_and_named_headings() {
        let article = Article::new(
            "# The `web`\n\nOne\nsentence. Two.\n\n## Sign in, out\n\n## Sign in, out",
        );
        assert_eq!((&*article.title, &*article.summary), ("The web", "One sentence."));
        assert!(article.sections.contains(r#"id="sign-in-out""#));
        assert!(article.sections.contains(r#"id="sign-in-out-1""#));
    }

    #[test]
    fn markup_and_alignment_never_reach_the_page() {
        let html = to_html("<script>x</script>\n\n| a |\n|--:|\n| <b> |");
        assert!(
            !html.contains("<script") && !html.contains("<b>") && !html.contains("style"),
            "{html}"
        );
    }
}
