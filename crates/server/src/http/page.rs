//! The status page: the routes that only it uses.
//! It gives its commands through `/sse`, like any other client.

use std::{
    collections::{BTreeMap, BTreeSet},
    convert::Infallible,
    sync::Arc,
    time::Duration,
};

use axum::{
    Extension,
    body::{Body, to_bytes},
    extract::{Path, State},
    http::{StatusCode, Uri},
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
};
use harmony_home::{CommandWords, Language, WrittenCommand};
use harmony_hub::Counted;
use harmony_link::Change;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::sync::{broadcast::error::TryRecvError, mpsc};

use super::{Refusal, Shared, json_response};
use crate::{
    Caller, Invocation,
    household::{
        Cards, Outline, TokenRequest, board_lines, in_words, manage_tokens, recent_commands, say,
        scene_buttons, who,
    },
};

const MOST_BODY_BYTES: usize = 16 << 10;
const BODY_PATIENCE: Duration = Duration::from_secs(10);
const COMMANDS_SENT: usize = 12;
/// Changes that come this close together reach the page as one.
const INTERVAL: Duration = Duration::from_millis(80);
#[cfg(feature = "time")]
const NOTIFICATIONS_SHOWN: usize = 8;

pub(super) async fn events(
    State(shared): State<Arc<Shared>>,
    Extension(caller): Extension<Arc<Caller>>,
    uri: Uri,
) -> Result<impl IntoResponse, Refusal> {
    let language = language_in(&uri);
    let pages = &caller.share().pages;
    let page = pages.try_add(1).ok_or_else(|| {
        let error = format!("This token has {} pages open. Close some.", pages.limit());
        Refusal::new(StatusCode::TOO_MANY_REQUESTS, error)
    })?;
    // With room for one update, a page that reads slowly gets fewer and larger ones.
    let (updates, mut queued) = mpsc::channel(1);
    let call = shared.engine.invocation(caller, Default::default());
    tokio::spawn(async move {
        let _page = page;
        tokio::select! {
            _ = keep_informed(call, language, &updates) => {}
            () = updates.closed() => {}
        }
    });
    let event = |(update, _unread): Update| Ok::<_, Infallible>(Event::default().data(update));
    let events =
        futures::stream::poll_fn(move |context| queued.poll_recv(context).map(|next| next.map(event)));
    Ok(Sse::new(events).keep_alive(KeepAlive::default()))
}

/// It counts as unread for as long as it is queued.
type Update = (String, Counted);

async fn keep_informed(call: Invocation, language: Language, updates: &mpsc::Sender<Update>) -> Option<()> {
    let share = call.caller.share();
    let parts = &call.engine.0;
    let service = call.engine.service();
    let _open_page = service.approvals().open_page(call.caller.clone());
    let mut changes = parts.link.changes();
    let mut notices = parts.registry.notices.subscribe();
    let mut questions = service.approvals().changes();
    let mut audit = service.audit().changes();
    let mut changed = Changed::EveryDevice;
    loop {
        let place = updates.reserve().await.ok()?;
        let own = call.clone();
        let text = share.read(move || update(&own, &changed, language)).await;
        let unread = share.unread.add(text.len());
        place.send((text, unread));
        changed = Changed::Devices(BTreeSet::new());
        tokio::select! {
            change = changes.recv() => changed.add(change.ok()),
            _ = notices.recv() => {}
            _ = questions.changed() => {}
            _ = audit.changed() => {}
        }
        tokio::time::sleep(INTERVAL).await;
        loop {
            match changes.try_recv() {
                Err(TryRecvError::Empty | TryRecvError::Closed) => break,
                change => changed.add(change.ok()),
            }
        }
    }
}

/// What the page has yet to be told.
#[derive(PartialEq)]
enum Changed {
    EveryDevice,
    Devices(BTreeSet<Arc<str>>),
}

impl Changed {
    /// `None` stands for changes that were missed.
    fn add(&mut self, change: Option<Change>) {
        match (change, &mut *self) {
            (Some(Change::Devices) | None, _) => *self = Self::EveryDevice,
            (Some(Change::Device(id)), Self::Devices(ids)) => {
                ids.insert(id);
            }
            _ => {}
        }
    }
}

#[derive(Serialize)]
struct News {
    #[serde(flatten)]
    cards: Cards,
    caller: Value,
    has_every_device: bool,
    /// Only with every device.
    #[serde(skip_serializing_if = "Option::is_none")]
    outline: Option<Outline>,
    notice: &'static str,
    scenes: Value,
    boards: Value,
    commands: Vec<Worded>,
    questions: BTreeMap<String, Worded>,
    notifications: Vec<Value>,
}

/// A line of the audit or a question, with its command in words.
#[derive(Serialize)]
struct Worded {
    #[serde(flatten)]
    item: Value,
    words: CommandWords,
}

fn update(call: &Invocation, changed: &Changed, language: Language) -> String {
    let Invocation { engine, caller, .. } = call;
    let catalog = engine.catalog();
    let visible = caller.scope.filter(&catalog);
    let devices: Vec<_> = match changed {
        Changed::EveryDevice => catalog.devices().iter().collect(),
        Changed::Devices(ids) => ids.iter().filter_map(|id| catalog.get(id)).collect(),
    };
    let words = |arguments: &Value, device_id: &Value| {
        let written = WrittenCommand::deserialize(arguments).unwrap_or_default();
        in_words(call, &WrittenCommand { device_id: device_id.clone(), ..written }, language)
    };
    let mut commands = Vec::new();
    for item in recent_commands(call, COMMANDS_SENT) {
        commands.push(Worded { words: words(&item["arguments"], &item["device_id"]), item });
    }
    let mut questions = BTreeMap::new();
    for (id, (question, ms_left)) in engine.service().approvals().questions(caller, &catalog) {
        let mut item = json!(question);
        item["who"] = who(&question.caller, language).into();
        item["ms_left"] = ms_left.into();
        if let Some(room) = question.room.as_deref().and_then(|room| catalog.room_name(room)) {
            item["room"] = room.into();
        }
        questions.insert(id, Worded { words: words(&item, &item["device_id"]), item });
    }
    let news = News {
        cards: Cards::of(engine, devices.into_iter().filter(|device| visible(device)), language),
        caller: json!({ "name": caller.name, "role": caller.role }),
        has_every_device: *changed == Changed::EveryDevice,
        outline: (*changed == Changed::EveryDevice).then(|| Outline::of(call, language)),
        notice: crate::trouble::of_home_file(engine, caller).map_or("", |_| say(language, "bad_home_file")),
        scenes: json!(scene_buttons(call, language)),
        boards: json!(board_lines(call, language)),
        commands,
        questions,
        #[cfg(feature = "time")]
        notifications: crate::time::latest_for(call, NOTIFICATIONS_SHOWN),
        #[cfg(not(feature = "time"))]
        notifications: Vec::new(),
    };
    serde_json::to_string(&news).expect("an update is plain data")
}

fn language_in(uri: &Uri) -> Language {
    Language::of(uri.query().and_then(|query| query.strip_prefix("language=")).unwrap_or_default())
}

async fn read_body<T: DeserializeOwned>(body: Body) -> Result<T, Refusal> {
    let bad = |cause: String| Refusal::new(StatusCode::BAD_REQUEST, cause);
    let read = tokio::time::timeout(BODY_PATIENCE, to_bytes(body, MOST_BODY_BYTES)).await;
    let bytes = read.map_err(|error| bad(error.to_string()))?.map_err(|error| bad(error.to_string()))?;
    serde_json::from_slice(&bytes).map_err(|error| bad(error.to_string()))
}

/// An error's message is a sentence for the person.
fn respond(answer: Result<String, &str>) -> Result<Response, Refusal> {
    let json = answer.map_err(|sentence| Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, sentence))?;
    Ok(json_response(StatusCode::OK, json))
}

pub(super) async fn view(
    State(shared): State<Arc<Shared>>,
    Extension(caller): Extension<Arc<Caller>>,
    uri: Uri,
    body: Body,
) -> Result<Response, Refusal> {
    let view = read_body(body).await?;
    caller.share().turn_for_request().await;
    respond(shared.engine.view(caller, view, language_in(&uri)).await.unwrap_or(Err("")))
}

pub(super) async fn tokens(
    State(shared): State<Arc<Shared>>,
    Extension(caller): Extension<Arc<Caller>>,
    uri: Uri,
    body: Body,
) -> Result<Response, Refusal> {
    let request: TokenRequest = read_body(body).await?;
    let call = shared.engine.invocation(caller.clone(), Default::default());
    let manage = move || manage_tokens(&call, request, language_in(&uri)).map(|answer| answer.to_string());
    respond(caller.share().work(manage).await)
}

pub(super) async fn answer(
    State(shared): State<Arc<Shared>>,
    Extension(caller): Extension<Arc<Caller>>,
    Path((id, answer)): Path<(String, String)>,
) -> Result<StatusCode, Refusal> {
    let engine = &shared.engine;
    let was_open = engine.service().approvals().answer(&caller, &engine.catalog(), &id, answer == "approve");
    was_open.then_some(StatusCode::NO_CONTENT).ok_or_else(|| {
        Refusal::new(StatusCode::NOT_FOUND, "That question is over, or is not this token's to answer.")
    })
}
