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
use harmony_link::{BoardView, Change};
use serde_json::{Value, json};
use tokio::sync::{broadcast::error::TryRecvError, mpsc};

use super::{Refusal, Shared};
use crate::{
    Caller, Invocation, Role, resources,
    tools::{is_shown, status_of},
};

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
    let mut changed = Changed::EveryDevice;
    loop {
        let place = updates.reserve().await.ok()?;
        place.send(update(&call, &changed));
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

    fn covers(&self, device_id: &str) -> bool {
        match self {
            Self::EveryDevice => true,
            Self::Devices(ids) => ids.contains(device_id),
        }
    }
}

fn update(call: &Invocation, changed: &Changed) -> Value {
    let Invocation { engine, caller, .. } = call;
    let catalog = engine.catalog();
    let visible = caller.scope.filter(&catalog);
    let devices = catalog.devices().iter().filter(|device| changed.covers(&device.id) && visible(device));
    let devices: Value = engine.hub(|hub, now| devices.map(|device| status_of(hub, now, device)).collect());
    json!({
        "caller": { "name": caller.name, "role": caller.role },
        "has_every_device": *changed == Changed::EveryDevice,
        "devices": devices,
        "scenes": scene_buttons(call),
        "boards": resources::boards(call).into_iter().map(board_line).collect::<Value>(),
        "commands": recent_commands(call),
        "questions": engine.service().approvals().questions(caller, &catalog),
    })
}

fn board_line(board: BoardView) -> Value {
    json!({
        "name": board.board_id.or(board.device_name),
        "online": board.online,
        "devices": board.devices.len(),
        "conflicts": board.conflicts,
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

fn recent_commands(call: &Invocation) -> Vec<Value> {
    let caller = &call.caller;
    // As with read_audit, other people's commands are for an owner of the whole home.
    let sees_all = caller.role == Role::Owner && caller.scope.is_whole_home();
    let is_shown = |entry: &Value| {
        let is_command = COMMAND_TOOLS.iter().any(|tool| entry["tool"] == *tool);
        let is_first_part = entry["part"][0].as_u64().is_none_or(|part| part == 1);
        is_command && is_first_part && (sees_all || entry["caller"] == caller.name)
    };
    call.engine.service().audit().recent(RECENT).into_iter().filter(is_shown).take(COMMANDS_SHOWN).collect()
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
