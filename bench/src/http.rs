//! One HTTP/1.1 connection, with nothing between it and the socket that could slow the load.

use std::net::SocketAddr;

use anyhow::{Result, ensure};
use bytes::Bytes;
use http::header::{AUTHORIZATION, HOST};
use http::{HeaderValue, Method, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper_util::rt::TokioIo;
use serde::de::DeserializeOwned;
use tokio::net::TcpStream;

pub type Request = http::Request<Bytes>;

pub fn request(method: Method, path: &str, body: impl Into<Bytes>) -> Result<Request> {
    Ok(http::Request::builder().method(method).uri(path).body(body.into())?)
}

pub fn get(path: &str) -> Result<Request> {
    request(Method::GET, path, Bytes::new())
}

pub fn post(path: &str, body: impl Into<Bytes>) -> Result<Request> {
    request(Method::POST, path, body)
}

pub fn bearing(token: &str, mut request: Request) -> Result<Request> {
    request.headers_mut().insert(AUTHORIZATION, format!("Bearer {token}").try_into()?);
    Ok(request)
}

pub async fn connect(address: SocketAddr) -> Result<TcpStream> {
    let stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

pub struct Http {
    sender: SendRequest<Full<Bytes>>,
    host: HeaderValue,
}

impl Http {
    pub async fn connect(address: SocketAddr) -> Result<Self> {
        let (sender, connection) = handshake(TokioIo::new(connect(address).await?)).await?;
        tokio::spawn(connection);
        Ok(Self { sender, host: address.to_string().try_into()? })
    }

    /// The answer, as soon as its head has come.
    pub async fn begin(&mut self, mut request: Request) -> Result<Response<Incoming>> {
        request.headers_mut().insert(HOST, self.host.clone());
        self.sender.ready().await?;
        Ok(self.sender.send_request(request.map(Full::new)).await?)
    }

    /// The body of a successful answer.
    pub async fn call(&mut self, request: Request) -> Result<Bytes> {
        let path = request.uri().clone();
        let (head, body) = self.begin(request).await?.into_parts();
        let body = body.collect().await?.to_bytes();
        ensure!(
            head.status.is_success(),
            "{path} answered {}: {:.300}",
            head.status,
            String::from_utf8_lossy(&body)
        );
        Ok(body)
    }

    pub async fn json<T: DeserializeOwned>(&mut self, request: Request) -> Result<T> {
        Ok(serde_json::from_slice(&self.call(request).await?)?)
    }
}
