//! Errors in the form that Kubernetes clients understand, which is a Status.

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use coppice_client::ApiError;
use http::{HeaderValue, StatusCode, header};
use serde_json::{Value, json};

pub(crate) type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Debug)]
pub(crate) struct Failure {
    code: StatusCode,
    pub status: Value,
    pub retry_after: Option<HeaderValue>,
}

impl Failure {
    pub fn new(code: StatusCode, message: impl Into<String>) -> Self {
        let reason = match code {
            StatusCode::GONE => "Expired".into(),
            StatusCode::CONFLICT => "AlreadyExists".into(),
            StatusCode::PAYLOAD_TOO_LARGE => "RequestEntityTooLarge".into(),
            _ => code.canonical_reason().unwrap_or_default().replace(' ', ""),
        };
        let status = json!({
            "kind": "Status",
            "apiVersion": "v1",
            "metadata": {},
            "status": "Failure",
            "message": message.into(),
            "reason": reason,
            "code": code.as_u16(),
        });
        Self { code, status, retry_after: None }
    }

    /// Returns the 410 that makes a client list again.
    pub fn expired(why: &str) -> Self {
        Self::new(StatusCode::GONE, format!("{why}; list again"))
    }

    /// Takes over the API server's Status, or describes a body that is none.
    pub fn reported(code: StatusCode, body: &[u8]) -> Self {
        let mut failure = Self::new(code, format!("the API server answered {code}"));
        let status = serde_json::from_slice::<Value>(body).unwrap_or_default();
        if status.get("kind").is_some_and(|kind| kind == "Status") {
            json_patch::merge(&mut failure.status, &status);
            // An expired list offers a token that would leave the snapshot, for one namespace.
            json_patch::merge(&mut failure.status, &json!({"metadata": {"continue": null}}));
        }
        failure
    }

    pub fn unreadable(error: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::BAD_GATEWAY, format!("cannot read the API server's answer: {error}"))
    }

    pub fn code(&self) -> StatusCode {
        self.code
    }
}

/// Turns a 403 into `None`.
pub(crate) fn if_allowed<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(failure) if failure.code == StatusCode::FORBIDDEN => Ok(None),
        result => result.map(Some),
    }
}

impl From<ApiError> for Failure {
    fn from(error: ApiError) -> Self {
        match error.code().and_then(|code| StatusCode::from_u16(code).ok()) {
            Some(code) => Self::new(code, error.to_string()),
            None => Self::new(
                StatusCode::BAD_GATEWAY,
                format!("coppice proxy cannot reach the API server: {error}"),
            ),
        }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let mut response = (self.code, Json(self.status)).into_response();
        response.headers_mut().extend(self.retry_after.map(|it| (header::RETRY_AFTER, it)));
        response
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_expired_list_keeps_its_message_and_loses_its_token() {
        let body = br#"{"kind": "Status", "metadata": {"continue": "x"}, "message": "too old"}"#;
        let Failure { status, .. } = Failure::reported(StatusCode::GONE, body);
        assert_eq!((&status["message"], &status["metadata"]), (&json!("too old"), &json!({})));
        let Failure { status, .. } = Failure::reported(StatusCode::BAD_GATEWAY, b"<html>");
        assert_eq!(status["message"], "the API server answered 502 Bad Gateway");
    }
}
