//! An outbox as the body of a response.

use std::{convert::Infallible, time::Duration};

use axum::{
    body::{Body, Bytes},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use futures::{Stream, StreamExt, stream};

use super::{
    answer_form::{AnswerForm, EVENTS, JSON},
    outbox::{Event, Reader},
};

const KEEP_ALIVE: Duration = Duration::from_secs(15);

/// The response to one request. `held` is dropped when it has ended, or its client has gone.
pub(super) async fn answer(form: AnswerForm, reader: Reader, held: impl Send + 'static) -> Response {
    if form == AnswerForm::Events {
        return event_stream(events(reader, "", held));
    }
    match reader.next().await {
        Some(event) => ([(header::CONTENT_TYPE, JSON)], event.json).into_response(),
        // It was cancelled. It may have run, and an error would say that it has not.
        None => StatusCode::ACCEPTED.into_response(),
    }
}

/// As [`answer`], for a batch. An array is sent as it grows, since reads wait for earlier ones to be taken.
pub(super) fn answers(form: AnswerForm, reader: Reader, held: impl Send + 'static) -> Response {
    if form == AnswerForm::Events {
        return event_stream(events(reader, "", held));
    }
    let items = stream::unfold((reader, "", held), |(reader, separator, held)| async move {
        let item = [separator.as_bytes(), &reader.next().await?.json].concat();
        Some((Bytes::from(item), (reader, ",", held)))
    });
    let array = stream::iter([Bytes::from("[")]).chain(items).chain(stream::iter([Bytes::from("]")]));
    ([(header::CONTENT_TYPE, JSON)], body_of(array)).into_response()
}

/// Server-sent events, each of which begins with the lines in `fields`.
pub(super) fn events(
    reader: Reader,
    fields: &'static str,
    held: impl Send + 'static,
) -> impl Stream<Item = Bytes> + Send + 'static {
    stream::unfold((reader, held), move |(reader, held)| async move {
        let chunk = match tokio::time::timeout(KEEP_ALIVE, reader.next()).await {
            Ok(event) => render(fields, &event?),
            Err(_) => Bytes::from(":\n\n"),
        };
        Some((chunk, (reader, held)))
    })
}

fn render(fields: &str, event: &Event) -> Bytes {
    let id = event.id.map(|id| format!("\nid: {id}")).unwrap_or_default();
    [fields.as_bytes(), b"data: ", &event.json, id.as_bytes(), b"\n\n"].concat().into()
}

pub(super) fn event_stream(events: impl Stream<Item = Bytes> + Send + 'static) -> Response {
    ([(header::CONTENT_TYPE, EVENTS), (header::CACHE_CONTROL, "no-cache")], body_of(events)).into_response()
}

fn body_of(chunks: impl Stream<Item = Bytes> + Send + 'static) -> Body {
    Body::from_stream(chunks.map(Ok::<_, Infallible>))
}
