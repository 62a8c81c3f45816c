//! As much of a browser as these tests need: one cookie, and forms.

use crate::support::{Agent, Answer, Call, Caller, Credentials};

const BOUNDARY: &str = "a-boundary-that-no-field-holds";

pub struct Browser {
    site: Caller,
    cookie: String,
}

impl Browser {
    pub fn at(site: &Caller) -> Self {
        Self {
            site: Caller { credentials: Credentials::None, ..site.clone() },
            cookie: String::new(),
        }
    }

    pub async fn signed_in(agent: &Agent) -> Self {
        let mut browser = Self::at(agent);
        browser.enter("/inbox/sign-in", &[("token", agent.token())]).await.is(303);
        browser
    }

    pub async fn of_operator(operator: &Caller) -> Self {
        let mut browser = Self::at(operator);
        browser.enter("/console/sign-in", &[("token", operator.token())]).await.is(303);
        browser
    }

    /// Posts a form, and keeps the cookie that it sets.
    pub async fn enter(&mut self, path: &str, fields: &[(&str, &str)]) -> Answer {
        let answer = self.post(path, fields).await;
        self.cookie = answer.header("set-cookie").split(';').next().unwrap().into();
        answer
    }

    pub fn get(&self, path: &str) -> Call {
        self.dress(self.site.get(path))
    }

    /// The HTML of a page that must be there.
    pub async fn read(&self, path: &str) -> String {
        self.get(path).await.is(200).text().into()
    }

    pub fn post(&self, path: &str, fields: &[(&str, &str)]) -> Call {
        self.dress(self.site.post_raw(path, serde_urlencoded::to_string(fields).unwrap()))
    }

    /// Posts the form that sends a message. A file is its name and its content.
    pub fn send(&self, fields: &[(&str, &str)], files: &[(&str, &str)]) -> Call {
        let part = |name: String, value| {
            format!(
                "--{BOUNDARY}\r\nContent-Disposition: form-data; name={name}\r\n\r\n{value}\r\n"
            )
        };
        let fields = fields.iter().map(|(name, value)| part(format!("\"{name}\""), value));
        let files =
            files.iter().map(|(name, text)| part(format!("\"files\"; filename=\"{name}\""), text));
        let body = fields.chain(files).collect::<String>() + &format!("--{BOUNDARY}--\r\n");
        let call = self.dress(self.site.post_raw("/inbox/send", body));
        call.header("content-type", format!("multipart/form-data; boundary={BOUNDARY}"))
    }

    fn dress(&self, call: Call) -> Call {
        call.header("accept", "text/html,*/*").header("cookie", &self.cookie)
    }
}

/// What stands in `html` between the first `before` and the next `after`.
#[track_caller]
pub fn between<'a>(html: &'a str, before: &str, after: &str) -> &'a str {
    let rest = html.split_once(before).unwrap_or_else(|| panic!("no {before:?} in {html}")).1;
    rest.split_once(after).unwrap().0
}

/// The secret on a page that shows one.
#[track_caller]
pub fn secret(page: &Answer) -> String {
    between(page.is(200).text(), "<pre>", "</pre>").into()
}
