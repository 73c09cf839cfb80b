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
    extract::{Path, State},
    http::{StatusCode, Uri},
    response::{
        IntoResponse, Sse,
        sse::{Event, KeepAlive},
    },
};
use harmony_home::{CommandWords, Language, WrittenCommand};
use harmony_hub::Counted;
use harmony_link::{BoardView, Change};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::{broadcast::error::TryRecvError, mpsc};

use super::{Refusal, Shared};
use crate::{
    Caller, Invocation,
    cards::{Cards, in_words},
    resources,
    system::recent_commands,
    tools::is_shown,
};

/// Changes that come this close together reach the page as one.
const INTERVAL: Duration = Duration::from_millis(80);
#[cfg(feature = "time")]
const NOTIFICATIONS_SHOWN: usize = 8;

pub(super) async fn events(
    State(shared): State<Arc<Shared>>,
    Extension(caller): Extension<Arc<Caller>>,
    uri: Uri,
) -> Result<impl IntoResponse, Refusal> {
    let tag = uri.query().and_then(|query| query.strip_prefix("language="));
    let language = Language::of(tag.unwrap_or_default());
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
    scenes: Vec<Value>,
    boards: Vec<Value>,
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
    for item in recent_commands(call) {
        commands.push(Worded { words: words(&item["arguments"], &item["device_id"]), item });
    }
    let mut questions = BTreeMap::new();
    for (id, question) in engine.service().approvals().questions(caller, &catalog) {
        let item = json!(question);
        questions.insert(id, Worded { words: words(&item, &item["device_id"]), item });
    }
    let news = News {
        cards: Cards::of(engine, devices.into_iter().filter(|device| visible(device)), language),
        caller: json!({ "name": caller.name, "role": caller.role }),
        has_every_device: *changed == Changed::EveryDevice,
        scenes: scene_buttons(call),
        boards: resources::boards(call).into_iter().map(board_line).collect(),
        commands,
        questions,
        #[cfg(feature = "time")]
        notifications: crate::time::latest_for(call, NOTIFICATIONS_SHOWN),
        #[cfg(not(feature = "time"))]
        notifications: Vec::new(),
    };
    serde_json::to_string(&news).expect("an update is plain data")
}

fn board_line(board: BoardView) -> Value {
    json!({
        "name": board.board_id.or(board.device_name),
        "online": board.online,
        "devices": board.devices.len(),
        "sealed": board.sealed,
        "conflicts": board.conflicts,
        "trouble": board.trouble,
    })
}

fn scene_buttons(call: &Invocation) -> Vec<Value> {
    let catalog = call.engine.catalog();
    let shown = is_shown(&call.caller, &catalog);
    let mut buttons = Vec::new();
    for (name, scene) in call.engine.0.scenes.current().iter().filter(|(_, scene)| shown(scene)) {
        buttons
            .push(json!({ "name": name, "alias": scene.aliases.first(), "description": scene.description }));
    }
    buttons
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
