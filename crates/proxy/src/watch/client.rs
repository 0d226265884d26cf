//! The client's end of a watch, as a stream of lines or as a WebSocket.

use std::convert::Infallible;

use axum::{
    body::Body,
    extract::{
        FromRequestParts, WebSocketUpgrade,
        ws::{Message, WebSocket},
    },
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use futures_util::stream;
use http::{StatusCode, header, request::Parts};
use tokio::sync::mpsc;

use super::End;
use crate::{
    authentication::subprotocols,
    event::{Encoder, Event},
    failure::{Failure, Result},
    forward::JSON,
};

/// How many events wait for a slow client. The rest wait in the connections to the API server.
const BACKLOG: usize = 4;
/// A client of a watch has nothing to say.
const MAX_MESSAGE_BYTES: usize = 4 << 10;

pub(super) struct Client {
    lines: mpsc::Sender<Bytes>,
    encoder: Encoder,
}

impl Client {
    /// Returns the client, and the response that will carry its events.
    pub async fn accept(head: &mut Parts) -> Result<(Self, Response)> {
        let (lines, mut receiver) = mpsc::channel(BACKLOG);
        let response = if head.headers.contains_key(header::UPGRADE) {
            let offered = Vec::from_iter(subprotocols(&head.headers).map(str::to_owned));
            let upgrade = (WebSocketUpgrade::from_request_parts(head, &()).await)
                .map_err(|why| Failure::new(StatusCode::BAD_REQUEST, why.body_text()))?;
            let upgrade = upgrade.protocols(offered).read_buffer_size(MAX_MESSAGE_BYTES);
            (upgrade.max_frame_size(MAX_MESSAGE_BYTES).max_message_size(MAX_MESSAGE_BYTES))
                .on_upgrade(async |socket| relay(receiver, socket).await.unwrap_or_default())
        } else {
            let lines = stream::poll_fn(move |context| {
                receiver.poll_recv(context).map(|line| line.map(Ok::<Bytes, Infallible>))
            });
            ([(header::CONTENT_TYPE, JSON)], Body::from_stream(lines)).into_response()
        };
        Ok((Self { lines, encoder: Encoder::default() }, response))
    }

    pub async fn send(&mut self, event: Event) -> Result<(), End> {
        self.lines.send(self.encoder.line(event)).await.map_err(|_| End::Closed)
    }

    pub async fn has_left(&self) {
        self.lines.closed().await;
    }
}

/// Answers with a watch that has one event, which is how the API server reports a 410.
pub(crate) async fn expired(head: &mut Parts, why: &str) -> Result<Response> {
    let (mut client, response) = Client::accept(head).await?;
    let _ = client.send(Event::error(&Failure::expired(why))).await;
    Ok(response)
}

async fn relay(mut lines: mpsc::Receiver<Bytes>, mut socket: WebSocket) -> Option<()> {
    loop {
        tokio::select! {
            line = lines.recv() => match line {
                Some(line) => socket.send(Message::Text(line.try_into().ok()?)).await.ok()?,
                None => return socket.send(Message::Close(None)).await.ok(),
            },
            // Reading answers pings, and notices when the client leaves.
            message = socket.recv() => drop(message?.ok()?),
        }
    }
}
