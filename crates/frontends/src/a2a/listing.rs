//! ListTasks, from the caller's latest sent mail.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use a2a::{A2AError, ListTasksRequest, ListTasksResponse, TaskState};
use hailwire_client::FULL_PAGE;
use hailwire_protocol::wire::PageQuery;
use hailwire_protocol::{MessageId, Timestamp};

use super::methods::{Exchange, PAGES_READ};
use super::rpc::Fault;
use super::task::{Detail, Story, TaskId};

/// A2A's own page sizes.
const DEFAULT_PAGE: i32 = 50;
const LONGEST_PAGE: i32 = 100;
/// The state of a task takes a look at its thread, so only the newest are listed.
const MOST_LISTED: usize = 200;

/// Where a task stands in the list, which has the latest change first.
type Rank = Reverse<(Timestamp, MessageId)>;

fn rank(story: &Story) -> Rank {
    Reverse((story.status().1, story.id.request))
}

fn page_token(Reverse((changed_at, request)): Rank) -> String {
    format!("{}-{request}", changed_at.0)
}

fn read_page_token(token: &str) -> Option<Rank> {
    let (changed_at, request) = token.split_once('-')?;
    Some(Reverse((Timestamp(changed_at.parse().ok()?), request.parse().ok()?)))
}

impl Exchange {
    pub(super) async fn list_tasks(
        &self,
        request: ListTasksRequest,
    ) -> Result<ListTasksResponse, Fault> {
        let detail = Detail::new(request.history_length, request.include_artifacts == Some(true))?;
        let page_size = request.page_size.unwrap_or(DEFAULT_PAGE);
        if !(1..=LONGEST_PAGE).contains(&page_size) {
            let advice = format!("pageSize must be from 1 to {LONGEST_PAGE}");
            return Err(A2AError::invalid_params(advice).into());
        }
        let bad_token = || A2AError::invalid_params("pageToken is not one that ListTasks gave");
        let after = request.page_token.as_deref().filter(|token| !token.is_empty());
        let after = after.map(|token| read_page_token(token).ok_or_else(bad_token)).transpose()?;

        let mut stories = self.latest_stories().await?;
        stories.retain(|story| is_wanted(story, &request));
        stories.sort_by_key(rank);
        let rest = &stories[stories.partition_point(|story| Some(rank(story)) <= after)..];
        let (page, beyond) = rest.split_at(rest.len().min(page_size as usize));
        let last = page.last().filter(|_| !beyond.is_empty());
        Ok(ListTasksResponse {
            tasks: page.iter().map(|story| story.show(self.client.url(), detail)).collect(),
            next_page_token: last.map(rank).map(page_token).unwrap_or_default(),
            page_size,
            total_size: stories.len() as i32,
        })
    }

    async fn latest_stories(&self) -> Result<Vec<Story>, Fault> {
        let mut threads: BTreeMap<MessageId, Vec<TaskId>> = BTreeMap::new();
        for id in self.latest_requests().await?.into_iter().rev() {
            threads.entry(id.thread).or_default().push(id);
        }
        let mut stories = Vec::new();
        for tasks in threads.values() {
            let thread = self.thread_from(tasks[0]).await?;
            for &id in tasks {
                let story = self.story_in(id, &thread);
                // In a very long thread, a later task lies beyond what was read for the first.
                stories.push(if story.request().is_some() { story } else { self.read(id).await? });
            }
        }
        Ok(stories)
    }

    /// Newest first.
    async fn latest_requests(&self) -> Result<Vec<TaskId>, Fault> {
        let mut tasks = Vec::new();
        let mut query = PageQuery { limit: FULL_PAGE, ..PageQuery::default() };
        for _ in 0..PAGES_READ {
            let page = self.client.outbox(query).await?;
            query.before_id = page.messages.last().map(|last| last.id.into());
            tasks.extend(page.messages.iter().filter(|mail| self.is_request(mail)).map(TaskId::of));
            if !page.has_more || tasks.len() >= MOST_LISTED {
                break;
            }
        }
        tasks.truncate(MOST_LISTED);
        Ok(tasks)
    }
}

fn is_wanted(story: &Story, request: &ListTasksRequest) -> bool {
    let (state, changed_at) = story.status();
    let context = request.context_id.as_ref().filter(|context| !context.is_empty());
    context.is_none_or(|context| *context == story.context_id())
        && request.status.as_ref().is_none_or(|it| [&state, &TaskState::Unspecified].contains(&it))
        && request.status_timestamp_after.is_none_or(|time| changed_at.0 >= time.timestamp_micros())
}
