//! A webhook's endpoint on loopback, which answers each request as the test says.

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};

use crate::support::soon;

pub struct Receiver {
    pub port: u16,
    pub url: String,
    posts: mpsc::UnboundedReceiver<Post>,
}

/// A request that waits for its answer.
pub struct Post {
    pub headers: HeaderMap,
    pub event: Value,
    answer: oneshot::Sender<StatusCode>,
}

impl Post {
    /// Answers with `status`, and returns the id of the message that was announced.
    pub fn answer(self, status: u16) -> i64 {
        self.answer.send(StatusCode::from_u16(status).unwrap()).unwrap();
        self.event["data"]["id"].as_i64().unwrap()
    }
}

impl Receiver {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let (sender, posts) = mpsc::unbounded_channel();
        let receive = async move |headers, body: String| {
            let (answer, status) = oneshot::channel();
            let event = serde_json::from_str(&body).unwrap_or_default();
            sender.send(Post { headers, event, answer }).unwrap();
            (status.await.unwrap_or(StatusCode::GONE), [("location", "/elsewhere")])
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(receive)).into_future());
        Self { port, url: format!("http://127.0.0.1:{port}/hook"), posts }
    }

    pub async fn next(&mut self) -> Post {
        soon(self.posts.recv()).await.unwrap()
    }

    pub fn has_heard_nothing_more(&self) -> bool {
        self.posts.is_empty()
    }
}
