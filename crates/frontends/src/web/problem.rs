//! What a person sees when a page cannot be given.

use std::fmt::Display;

use askama::Template;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Request};
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use hailwire_client::Error;
use hailwire_protocol::{ApiError, ErrorCode, Malformed};

use super::{Frame, Visit, console, render, sign_in};

/// What a handler answers.
pub(super) type Page = Result<Response, Problem>;

/// A refusal on its way to [`explain`], which knows the frame to put around it.
#[derive(Debug, Clone)]
pub(super) struct Problem(pub ApiError);

#[derive(Template)]
#[template(path = "problem.html")]
struct ProblemPage {
    frame: Frame,
    status: StatusCode,
    message: String,
}

impl Problem {
    pub fn no_such_page() -> Self {
        ErrorCode::NotFound
            .because("there is no page at this address. The link may be mistyped")
            .into()
    }

    pub fn sign_in() -> Self {
        ErrorCode::Unauthorized.because("this browser is not signed in").into()
    }

    /// A fault on this side, which the visitor can do nothing about.
    pub fn unavailable(cause: impl Display) -> Self {
        tracing::warn!(%cause, "a page failed");
        ErrorCode::Unavailable.because(format!("this cannot be done just now: {cause}")).into()
    }

    /// Reads a call's "not found" as `None`.
    pub fn unless_missing<T>(answer: hailwire_client::Result<T>) -> Result<Option<T>, Self> {
        match answer.map_err(Self::from) {
            Err(problem) if problem.is(ErrorCode::NotFound) => Ok(None),
            answer => answer.map(Some),
        }
    }

    pub fn is(&self, code: ErrorCode) -> bool {
        self.0.error == code
    }

    pub fn status(&self) -> StatusCode {
        self.0.error.status()
    }

    /// The API's message as a sentence, without advice that only a program could follow.
    pub fn sentence(&self) -> String {
        let message = self.0.message.as_str();
        let for_programs = message.rsplit_once(": ").filter(|(_, advice)| advice.contains(" /v1/"));
        let message = for_programs.map_or(message, |(cause, _)| cause);
        let mut text = message.trim_end_matches('.').to_owned() + ".";
        if let Some(first) = text.get_mut(..1) {
            first.make_ascii_uppercase();
        }
        text
    }

    /// Sends a page that tells of this problem.
    pub fn render(&self, page: &impl Template) -> Response {
        (self.0.headers(), render(self.status(), page)).into_response()
    }

    fn title(&self) -> &'static str {
        match self.status() {
            StatusCode::NOT_FOUND => "Nothing here",
            StatusCode::UNAUTHORIZED => "Not signed in",
            StatusCode::FORBIDDEN => "Not allowed",
            StatusCode::TOO_MANY_REQUESTS => "Too much at once",
            StatusCode::SERVICE_UNAVAILABLE => "Not available just now",
            _ => "That did not work",
        }
    }
}

impl From<ApiError> for Problem {
    fn from(error: ApiError) -> Self {
        Self(error)
    }
}

impl From<Malformed> for Problem {
    fn from(error: Malformed) -> Self {
        Self(error.into())
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self(crate::gateway::refusal(error))
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.status(), axum::Extension(self.clone()), self.sentence()).into_response()
    }
}

/// Reads a part of a path. One that cannot be read names no page.
pub(super) fn named<T>(path: Result<Path<T>, PathRejection>) -> Result<T, Problem> {
    path.map(|Path(name)| name).map_err(|_| Problem::no_such_page())
}

/// Middleware that turns a [`Problem`] into a page: a sign-in form, if that would solve it.
pub(super) async fn explain(visit: Visit, request: Request, next: Next) -> Response {
    let (method, uri) = (request.method().clone(), request.uri().clone());
    let mut response = next.run(request).await;
    let Some(mut problem) = response.extensions_mut().remove::<Problem>() else { return response };

    if problem.is(ErrorCode::Unauthorized) {
        if visit.is_local() {
            problem.0.message += ". Run `hailwire web` again, and open the link that it prints";
        } else if uri.path().starts_with("/console") {
            return console::sign_in_form(&visit, None);
        } else {
            let back = uri.path_and_query().filter(|_| method.is_safe()).map(ToString::to_string);
            match sign_in::instead_of(&visit, back).await {
                Ok(form) => return form,
                Err(worse) => problem = worse,
            }
        }
    }
    let frame = visit.frame("", problem.title());
    problem.render(&ProblemPage { frame, status: problem.status(), message: problem.sentence() })
}
