//! The status page: the routes that only it uses.
//! It gives its commands through `/sse`, like any other client.

use std::{collections::BTreeSet, convert::Infallible, sync::Arc, time::Duration};

use axum::{
    Extension,
    extract::{Path, State},
    http::StatusCode,
    response::{
        IntoResponse, Sse,
        sse::{Event, KeepAlive},
    },
};
use harmony_hub::audit::RECENT;
use harmony_link::Change;
use serde_json::{Value, json};
use tokio::sync::{broadcast::error::TryRecvError, mpsc};

use super::{Refusal, Shared};
use crate::{Caller, Invocation, Role, resources, tools::status_of};

/// Changes that come this close together reach the page as one.
const INTERVAL: Duration = Duration::from_millis(80);
const COMMANDS_SHOWN: usize = 12;
const COMMAND_TOOLS: [&str; 3] = ["control_device", "control_devices", "activate_scene"];

pub(super) async fn events(
    State(shared): State<Arc<Shared>>,
    Extension(caller): Extension<Arc<Caller>>,
) -> impl IntoResponse {
    // With room for one update, a page that reads slowly gets fewer and larger ones.
    let (updates, mut queued) = mpsc::channel(1);
    let call = shared.engine.invocation(caller, Default::default());
    tokio::spawn(async move {
        tokio::select! { _ = keep_informed(call, &updates) => {} () = updates.closed() => {} }
    });
    let event = |update: Value| Ok::<_, Infallible>(Event::default().data(update.to_string()));
    Sse::new(futures::stream::poll_fn(move |context| {
        queued.poll_recv(context).map(|update| update.map(event))
    }))
    .keep_alive(KeepAlive::default())
}

async fn keep_informed(call: Invocation, updates: &mpsc::Sender<Value>) -> Option<()> {
    let parts = &call.engine.0;
    let service = call.engine.service();
    let _open_page = service.approvals().open_page(call.caller.clone());
    let mut changes = parts.link.changes();
    let mut notices = parts.registry.notices.subscribe();
    let mut questions = service.approvals().changes();
    let mut audit = service.audit().changes();
    // `None` stands for every device.
    let mut changed: Option<BTreeSet<Arc<str>>> = None;
    loop {
        updates.reserve().await.ok()?.send(update(&call, changed.replace(BTreeSet::new())));
        let mut note = |change: Option<Change>| match change {
            Some(Change::Device(id)) => changed.iter_mut().for_each(|ids| {
                ids.insert(id.clone());
            }),
            Some(Change::Boards) => {}
            Some(Change::Devices) | None => changed = None,
        };
        tokio::select! {
        change = changes.recv() => note(change.ok()),
        _ = notices.recv() => {}
        _ = questions.changed() => {}
        _ = audit.changed() => {}
        }
        tokio::time::sleep(INTERVAL).await;
        loop {
            match changes.try_recv() {
                Err(TryRecvError::Empty | TryRecvError::Closed) => break,
                change => note(change.ok()),
            }
        }
    }
}

fn update(call: &Invocation, changed: Option<BTreeSet<Arc<str>>>) -> Value {
    let (Invocation { engine, caller, .. }, catalog) = (call, call.engine.catalog());
    let visible = caller.scope.filter(&catalog);
    let devices = catalog.devices().iter().filter(|device| {
        changed.as_ref().is_none_or(|ids| ids.contains(device.id.as_str())) && visible(device)
    });
    let devices: Value = engine.hub(|hub, now| devices.map(|device| status_of(hub, now, device)).collect());
    let boards = resources::boards(call).into_iter().map(|board| {
json!({ "name": board.board_id.or(board.device_name), "online": board.online, "devices": board.devices.len(), "conflicts": board.conflicts })
});
    let scenes = resources::scenes(call);
    let scenes = scenes.as_object().into_iter().flatten().map(|(name, scene)| json!({ "name": name, "alias": scene["aliases"][0], "description": scene["description"] }));
    // As with read_audit, other people's commands are for an owner of the whole home.
    let sees_all = caller.role == Role::Owner && caller.scope.is_whole_home();
    let commands = engine.service().audit().recent(RECENT).into_iter().filter(|entry| {
        COMMAND_TOOLS.iter().any(|tool| entry["tool"] == *tool)
            && entry["part"][0].as_u64().is_none_or(|part| part == 1)
            && (sees_all || entry["caller"] == caller.name)
    });
    json!({
    "caller": { "name": caller.name, "role": caller.role },
    "has_every_device": changed.is_none(),
    "devices": devices,
    "scenes": scenes.collect::<Value>(),
    "boards": boards.collect::<Value>(),
    "commands": commands.take(COMMANDS_SHOWN).collect::<Value>(),
    "questions": engine.service().approvals().questions(caller, &catalog),
    })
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
