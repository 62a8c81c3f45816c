//! A proxy in front of a real relay that alters, loses or withholds what it is told to.

use std::io;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::response::Response;
use serde_json::Value;
use tokio::net::TcpListener;

use crate::support::Site;

type Rewrite = Box<dyn Fn(&mut Vec<u8>) + Send>;

#[derive(Default)]
struct Plan {
    /// Each applies to the answers of paths that start so.
    rewrites: Vec<(String, Rewrite)>,
    /// Each is a path whose next request is passed on and whose answer is lost.
    lost_answers: Vec<String>,
    /// Each is a path whose next request goes no further.
    lost_requests: Vec<String>,
    /// The target and body of every request.
    seen: Vec<(String, Vec<u8>)>,
}

pub struct Proxy {
    pub url: String,
    plan: Arc<Mutex<Plan>>,
}

impl Proxy {
    pub async fn before(relay: &Site) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let plan = Arc::<Mutex<Plan>>::default();
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let router =
            Router::new().fallback(forward).with_state((http, relay.url.clone(), plan.clone()));
        tokio::spawn(axum::serve(listener, router).into_future());
        Self { url, plan }
    }

    pub fn alter_bytes(&self, path: &str, alter: impl Fn(&mut Vec<u8>) + Send + 'static) {
        self.plan.lock().unwrap().rewrites.push((path.into(), Box::new(alter)));
    }

    pub fn alter(&self, path: &str, alter: impl Fn(&mut Value) + Send + 'static) {
        self.alter_bytes(path, move |bytes| {
            let mut json = serde_json::from_slice(bytes).unwrap();
            alter(&mut json);
            *bytes = json.to_string().into();
        });
    }

    pub fn be_honest(&self) {
        self.plan.lock().unwrap().rewrites.clear();
    }

    pub fn lose_next_answer(&self, path: &str) {
        self.plan.lock().unwrap().lost_answers.push(path.into());
    }

    pub fn lose_next_request(&self, path: &str) {
        self.plan.lock().unwrap().lost_requests.push(path.into());
    }

    /// The bodies of the requests for `path`.
    pub fn bodies(&self, path: &str) -> Vec<Vec<u8>> {
        let seen = self.plan.lock().unwrap().seen.clone();
        seen.into_iter().filter(|(target, _)| target == path).map(|(_, body)| body).collect()
    }

    /// Whether `text` was in the target or body of any request.
    pub fn saw(&self, text: &str) -> bool {
        let seen = &self.plan.lock().unwrap().seen;
        seen.iter().any(|(target, body)| {
            target.contains(text) || String::from_utf8_lossy(body).contains(text)
        })
    }
}

fn take(paths: &mut Vec<String>, target: &str) -> bool {
    paths.iter().position(|path| path == target).map(|index| paths.remove(index)).is_some()
}

fn hang_up() -> Response {
    let broken = futures_util::stream::iter([Err::<Vec<u8>, _>(io::Error::other("hung up"))]);
    Response::new(Body::from_stream(broken))
}

/// `Host` is passed on, so the relay takes the proxy's URL for its own.
async fn forward(
    State((http, relay, plan)): State<(reqwest::Client, String, Arc<Mutex<Plan>>)>,
    request: Request,
) -> Response {
    let (head, body) = request.into_parts();
    let (target, body) = (head.uri.to_string(), to_bytes(body, usize::MAX).await.unwrap());
    plan.lock().unwrap().seen.push((target.clone(), body.to_vec()));
    if take(&mut plan.lock().unwrap().lost_requests, &target) {
        return hang_up();
    }
    let request = http.request(head.method, format!("{relay}{target}"));
    let answer = request.headers(head.headers).body(body).send().await.unwrap();
    let (status, mut bytes) = (answer.status(), answer.bytes().await.unwrap().to_vec());

    let mut plan = plan.lock().unwrap();
    if take(&mut plan.lost_answers, &target) {
        return hang_up();
    }
    for (_, rewrite) in plan.rewrites.iter().filter(|(path, _)| target.starts_with(path)) {
        rewrite(&mut bytes);
    }
    Response::builder().status(status).body(bytes.into()).unwrap()
}
