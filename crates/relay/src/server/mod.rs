//! Accepts connections and serves HTTP/1.1 on them, with a cap on their number and a deadline on
//! every way of stalling.

mod connections;
mod door;
mod request_body;

use std::convert::Infallible;
use std::net::IpAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::http::HeaderValue;
use axum::http::header::CONNECTION;
use axum::response::{IntoResponse, Response};
pub(crate) use connections::Connections;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutWriter;
use tower::ServiceExt;

use crate::Relay;

/// How long a peer may take over a request's head, or go without sending or reading a byte.
const STALL: Duration = Duration::from_secs(20);
/// How long a peer that is still sending a refused body gets to notice the answer.
const LINGER: Duration = Duration::from_secs(5);
/// How long requests under way get to finish when the relay stops.
const GRACE: Duration = Duration::from_secs(3);
/// Accepting fails at once while descriptors are short, so it must not be retried at once.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);
/// Bounds a request's head, and what one connection buffers of a body.
const BUFFER_BYTES: usize = 64 * 1024;

struct Server {
    relay: Relay,
    api: Router,
    pages: Router,
}

impl Relay {
    /// Serves `listener` until the relay stops. Paths under `/v1` are the API's; every other path
    /// goes to `pages`, which should fall back to [`Relay::api`].
    pub fn listen(&self, listener: TcpListener, pages: Router) {
        let server = Arc::new(Server { relay: self.clone(), api: self.api(), pages });
        self.spawn(async move {
            loop {
                match listener.accept().await {
                    Ok((stream, peer)) => server.welcome(stream, peer.ip().to_canonical()),
                    Err(cause) => {
                        tracing::warn!(%cause, "could not accept a connection");
                        sleep(ACCEPT_PAUSE).await;
                    }
                }
            }
        });
    }
}

impl Server {
    fn welcome(self: &Arc<Self>, stream: TcpStream, peer: IpAddr) {
        let place = match self.relay.take_connection(peer) {
            Ok(place) => place,
            Err(refusal) => return connections::turn_away(stream, &refusal),
        };
        // Without this only latency suffers.
        stream.set_nodelay(true).ok();
        let server = Arc::clone(self);
        self.relay.tasks.spawn(async move {
            server.converse(stream, peer).await;
            drop(place);
        });
    }

    async fn converse(&self, stream: impl AsyncRead + AsyncWrite + Unpin, peer: IpAddr) {
        let mut stream = TimeoutWriter::new(stream);
        stream.set_timeout(Some(STALL));
        let mut stream = pin!(stream);
        let service =
            service_fn(
                |request| async move { Ok::<_, Infallible>(self.answer(request, peer).await) },
            );
        let ended_cleanly = {
            let connection = http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(STALL)
                .max_buf_size(BUFFER_BYTES)
                .serve_connection(TokioIo::new(stream.as_mut()), service);
            let mut connection = pin!(connection);
            tokio::select! {
                biased;
                ended = connection.as_mut() => ended.is_ok(),
                () = self.relay.stopping.cancelled() => {
                    connection.as_mut().graceful_shutdown();
                    timeout(GRACE, connection).await.ok();
                    false
                }
            }
        };
        // Closing with unread input resets the connection, and the peer would lose its answer.
        if ended_cleanly {
            let drain = async {
                stream.shutdown().await?;
                tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
            };
            self.relay.stopping.run_until_cancelled(timeout(LINGER, drain)).await;
        }
    }

    async fn answer(&self, request: Request<Incoming>, peer: IpAddr) -> Response {
        let (mut head, body) = request.into_parts();
        let (body, progress) = request_body::watch(body);
        let mut response = match self.relay.open_door(&head, peer) {
            Ok(visitor) => {
                head.extensions.insert(visitor);
                let router =
                    if head.uri.path().starts_with("/v1/") { &self.api } else { &self.pages };
                router.clone().oneshot(Request::from_parts(head, body)).await.into_response()
            }
            Err(refusal) => refusal.into_response(),
        };
        if !progress.is_read() {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        response
    }
}
