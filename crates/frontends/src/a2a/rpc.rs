//! The JSON-RPC binding: who is calling, in which version, and which method.

use a2a::{A2AError, JsonRpcId, JsonRpcRequest, JsonRpcResponse, error_code, methods};
use axum::extract::{Path, Request, State};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use hailwire_protocol::{ApiError, ErrorCode, Visitor, parse};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::exchange::Exchange;
use crate::gateway::{self, Gateway};

/// Why a call failed.
pub(super) enum Fault {
    /// For a reason that A2A has a code for.
    Protocol(A2AError),
    /// For a reason that A2A leaves to HTTP: credentials, rates and outages.
    Http(ApiError),
}

impl From<A2AError> for Fault {
    fn from(error: A2AError) -> Self {
        Self::Protocol(error)
    }
}

impl From<hailwire_client::Error> for Fault {
    fn from(error: hailwire_client::Error) -> Self {
        let refusal = gateway::refusal(error);
        match refusal.error {
            ErrorCode::BadRequest | ErrorCode::TooLarge | ErrorCode::Conflict => {
                A2AError::invalid_params(refusal.message).into()
            }
            _ => Self::Http(refusal),
        }
    }
}

pub(super) async fn answer(
    State(gateway): State<Gateway>,
    Extension(visitor): Extension<Visitor>,
    Path(handle): Path<String>,
    request: Request,
    largest: usize,
) -> Response {
    let (head, body) = request.into_parts();
    let admitted = async {
        let client = gateway.agent(&visitor, &head.headers).await?.ok_or_else(gateway::no_token)?;
        let exchange = Exchange { client, agent: handle.parse()?, stopping: gateway.stopping };
        Ok((exchange, gateway::read_body(body, largest).await?))
    };
    let (exchange, body) = match admitted.await {
        Ok(admitted) => admitted,
        Err(refusal) => return gateway::refuse(refusal),
    };
    let (id, outcome) = match read(&body) {
        Ok(call) => (call.id.clone(), dispatch(&exchange, &head, call).await),
        Err(error) => (JsonRpcId::Null, Err(error.into())),
    };
    match outcome {
        Ok(result) => Json(JsonRpcResponse::success(id, result)).into_response(),
        Err(Fault::Protocol(error)) => {
            Json(JsonRpcResponse::error(id, error.into())).into_response()
        }
        Err(Fault::Http(refusal)) => gateway::refuse(refusal),
    }
}

fn read(body: &[u8]) -> Result<JsonRpcRequest, A2AError> {
    match parse::json::<JsonRpcRequest>(body) {
        Ok(call) if call.jsonrpc == "2.0" => Ok(call),
        Ok(_) => Err(A2AError::invalid_request("`jsonrpc` must be \"2.0\"")),
        Err(why) if serde_json::from_slice::<Value>(body).is_ok() => {
            Err(A2AError::invalid_request(why.0))
        }
        Err(why) => Err(A2AError::parse_error(why.0)),
    }
}

async fn dispatch(exchange: &Exchange, head: &Parts, call: JsonRpcRequest) -> Result<Value, Fault> {
    check_version(head)?;
    let given = call.params.unwrap_or_else(|| json!({}));
    Ok(match call.method.as_str() {
        methods::SEND_MESSAGE => json!(exchange.send_message(params(&given)?).await?),
        methods::GET_TASK => json!(exchange.get_task(params(&given)?).await?),
        methods::LIST_TASKS => json!(exchange.list_tasks(params(&given)?).await?),
        methods::CANCEL_TASK => json!(exchange.cancel_task(params(&given)?).await?),
        other => return Err(unoffered(other).into()),
    })
}

fn params<T: DeserializeOwned>(given: &Value) -> Result<T, A2AError> {
    parse::json(given.to_string().as_bytes()).map_err(|why| A2AError::invalid_params(why.0))
}

/// The version comes in a header or in the query. A call that names none is in 0.3.
fn check_version(head: &Parts) -> Result<(), A2AError> {
    let in_header = head.headers.get(a2a::SVC_PARAM_VERSION).and_then(|value| value.to_str().ok());
    let in_query = url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes())
        .find_map(|(name, value)| {
            name.eq_ignore_ascii_case(a2a::SVC_PARAM_VERSION).then_some(value)
        });
    let version = in_header.or(in_query.as_deref()).unwrap_or_default();
    if version.split('.').take(2).eq(a2a::VERSION.split('.')) {
        return Ok(());
    }
    let advice = "only A2A 1.0 is served: send the header `A2A-Version: 1.0`";
    Err(A2AError::new(error_code::VERSION_NOT_SUPPORTED, advice))
}

fn unoffered(method: &str) -> A2AError {
    match method {
        methods::CREATE_PUSH_CONFIG
        | methods::GET_PUSH_CONFIG
        | methods::LIST_PUSH_CONFIGS
        | methods::DELETE_PUSH_CONFIG => A2AError::push_notification_not_supported(),
        _ if methods::is_valid(method) => A2AError::unsupported_operation(format!(
            "{method} is not offered: use SendMessage, GetTask, ListTasks or CancelTask"
        )),
        _ => A2AError::method_not_found(&format!("{method:.64}")),
    }
}
