//! The directory: its index of words, and a query for each [`Rank`].
//!
//! A term is a letter for where a word occurs, then the word. The words are ours and not those of
//! PostgreSQL's parser, so the server's language and locale change nothing.

use hailwire_protocol::wire::Profile;
use hailwire_protocol::{Handle, Sha256};
use tokio_postgres::Row;

use super::agents::{read_agent, select_agent};
use super::rows::{Columns, first};
use super::session::Session;
use super::statement::{Statement, bigint, sql};
use crate::{AgentDetails, AgentId, DirectoryLookup, ProfileWords, Rank, Result, Search, tag_term};

const IN_HANDLE: char = 'h';
const IN_HANDLE_OR_TAGS: char = 't';
const ANYWHERE: char = 'w';

/// Matches of `$1` that do not match `$2`, by number from above `$3`, leaving out the handle `$4`.
///
/// The index of terms returns all of its matches at once, which is slow for a common word. So the
/// next thousand agents are tried first, and for a common word they fill the page.
const MATCHES: &str = "
    WITH query AS MATERIALIZED (SELECT $1::text::tsquery AS wanted, $2::text::tsquery AS better),
    indexed AS MATERIALIZED (
        SELECT agent, handle FROM directory
        WHERE terms @@ (SELECT wanted FROM query) AND NOT terms @@ (SELECT better FROM query)
    )
    SELECT agent, (SELECT details FROM agents WHERE id = agent) FROM (
        (SELECT agent FROM directory
        WHERE agent > $3 AND agent <= $3 + 1000 AND handle <> $4
            AND ts_match_vq(terms, (SELECT wanted && !! better FROM query))
        ORDER BY agent)
        UNION ALL
        (SELECT agent FROM indexed WHERE agent > $3 + 1000 AND handle <> $4 ORDER BY agent LIMIT $5)
        LIMIT $5
    ) AS page";

/// Adds an agent, if the directory lists it.
pub(super) fn list(agent: AgentId, details: &AgentDetails) -> Statement<'static> {
    let profile = &details.profile;
    let ProfileWords { handle, tags, description } = &profile.into();
    let mut terms: Vec<_> = profile.tags.iter().map(|tag| tag_term(tag)).collect();
    for (place, fields) in [
        (IN_HANDLE, &[handle][..]),
        (IN_HANDLE_OR_TAGS, &[handle, tags]),
        (ANYWHERE, &[handle, tags, description]),
    ] {
        terms.extend(fields.iter().copied().flatten().map(|word| format!("{place}{word}")));
    }
    sql("WITH listed AS (INSERT INTO directory VALUES ($1, $2, array_to_tsvector($3)))
        INSERT INTO directory_tags SELECT DISTINCT unnest($4::bytea[]), $2, $1")
    .bind(agent.0)
    .bind(profile.handle.to_string())
    .bind(terms)
    .bind(profile.tags.iter().map(|tag| Sha256::of(tag).0.to_vec()).collect::<Vec<_>>())
    .only_if(details.is_in_directory())
}

pub(super) fn unlist(agent: AgentId) -> Statement<'static> {
    sql("DELETE FROM directory WHERE agent = $1").bind(agent.0)
}

pub(super) async fn look_up(
    mut session: Session<'_>,
    lookup: DirectoryLookup,
) -> Result<Vec<Profile>> {
    let rows = match &lookup.search {
        Some(search) => ranked(&mut session, search, &lookup).await?,
        None => session.run([by_handle(&lookup)]).await?.concat(),
    };
    rows.iter().map(|row| Ok(row.json::<AgentDetails>("details")?.profile)).collect()
}

fn by_handle(lookup: &DirectoryLookup) -> Statement<'_> {
    let listing =
        if lookup.tag.is_some() { "directory_tags WHERE tag = $3 AND" } else { "directory WHERE" };
    let select = sql(format!(
        "SELECT (SELECT details FROM agents WHERE id = agent)
        FROM {listing} handle > $1 ORDER BY handle LIMIT $2"
    ))
    .bind(lookup.after.as_ref().map_or("", Handle::as_str))
    .bind(bigint(lookup.limit));
    lookup.tag.iter().fold(select, |select, tag| select.bind(Sha256::of(tag).0.to_vec()))
}

async fn ranked(
    session: &mut Session<'_>,
    search: &Search,
    lookup: &DirectoryLookup,
) -> Result<Vec<Row>> {
    let mut start = (Rank::Exact, 0);
    if let Some(after) = lookup.after {
        let [after] = session.run([select_agent(after)]).await?;
        let place = first(&after, read_agent)?
            .and_then(|after| Some((search.rank(&after.details.profile)?, after.id.0)));
        let Some(place) = place else { return Ok(Vec::new()) };
        start = place;
    }
    let tag = lookup.tag.as_deref().map(tag_term);
    let exact = search.handle.as_ref().map_or("", Handle::as_str);
    let named = sql("
        SELECT (SELECT details FROM agents WHERE id = agent) FROM directory
        WHERE handle = $1 AND ($2::text IS NULL OR ts_match_vq(terms, $2::tsquery))")
    .bind(exact)
    .bind(&tag)
    .only_if(!exact.is_empty() && lookup.after.is_none() && lookup.limit > 0);
    let [mut found] = session.run([named]).await?;

    // No term is empty of a word, so at first nothing is better.
    let mut better = ANYWHERE.to_string();
    for (rank, place, ending) in [
        (Rank::InHandle, IN_HANDLE, ":*"),
        (Rank::InTags, IN_HANDLE_OR_TAGS, ":*"),
        (Rank::WholeWords, ANYWHERE, ""),
        (Rank::Beginnings, ANYWHERE, ":*"),
    ] {
        // Words have only letters and digits, so none can end its quotes.
        let terms = search.words.iter().map(|word| format!("'{place}{word}'{ending}"));
        let wanted = terms.chain(tag.clone()).collect::<Vec<_>>().join(" & ");
        if rank >= start.0 && found.len() < lookup.limit {
            let above = if rank == start.0 { start.1 } else { 0 };
            let room = bigint(lookup.limit - found.len());
            let select =
                sql(MATCHES).bind(&wanted).bind(&better).bind(above).bind(exact).bind(room);
            let [mut matches] = session.run([select]).await?;
            matches.sort_by_key(|row| row.get::<_, i64>("agent"));
            found.append(&mut matches);
        }
        better = format!("{better} | {wanted}");
    }
    Ok(found)
}
