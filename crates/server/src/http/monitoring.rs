//! `/healthz` and `/metrics`.

use std::{collections::BTreeMap, sync::Arc};

use axum::{
    Extension,
    extract::State,
    http::{
        StatusCode,
        header::{CACHE_CONTROL, CONTENT_TYPE},
    },
    response::IntoResponse,
};
use harmony_hub::Tally;
use harmony_link::Millis;

use super::{
    Refusal, Shared,
    exposition::{Exposition, MEDIA_TYPE},
};
use crate::{Caller, Engine, Overview, Role};

/// It is answered on the link's own thread, so an answer shows that commands can run.
pub(super) async fn health(State(shared): State<Arc<Shared>>) -> impl IntoResponse {
    let answer = match shared.engine.0.closing.is_cancelled() {
        false => (StatusCode::OK, "ok\n"),
        true => (StatusCode::SERVICE_UNAVAILABLE, "stopping\n"),
    };
    ([(CACHE_CONTROL, "no-store")], answer)
}

pub(super) async fn metrics(
    State(shared): State<Arc<Shared>>,
    Extension(caller): Extension<Arc<Caller>>,
) -> Result<impl IntoResponse, Refusal> {
    if caller.role < Role::Owner || !caller.scope.is_whole_home() {
        let error = "The metrics need an owner's token that is limited to no room or device.";
        return Err(Refusal::new(StatusCode::FORBIDDEN, error));
    }
    let text = caller.share().read(move || measure(&shared)).await;
    Ok(([(CONTENT_TYPE, MEDIA_TYPE), (CACHE_CONTROL, "no-store")], text))
}

fn measure(shared: &Shared) -> String {
    let engine = &shared.engine;
    let mut metrics = Exposition::default();
    let mut build = metrics.family("build_info", "gauge", "The release that runs.");
    build.labelled("", "version", env!("CARGO_PKG_VERSION"), 1);
    metrics.gauge("uptime_seconds", "How long the hub has run.", seconds(engine.0.link.now()));
    metrics.gauge("sessions", "MCP sessions on this listener.", shared.gate.count_sessions());
    add_commands(&mut metrics, &engine.service().tally());
    add_home(&mut metrics, &engine.overview());
    add_stores(&mut metrics, engine);
    metrics.text
}

fn add_commands(metrics: &mut Exposition, tally: &Tally) {
    metrics.gauge("open_calls", "Calls that wait for a device or for a person.", tally.open_calls);
    let mut commands = metrics.family("commands_total", "counter", "Commands to devices, by how they ended.");
    commands.labelled("", "outcome", "confirmed", tally.confirmed);
    commands.labelled("", "outcome", "refused", tally.refused);
    commands.labelled("", "outcome", "offline", tally.offline);
    commands.labelled("", "outcome", "unknown", tally.unknown);

    let help = "From sending a command to its confirmation.";
    let mut durations = metrics.family("command_duration_seconds", "histogram", help);
    for (bound, count) in tally.latencies.buckets() {
        durations.labelled("_bucket", "le", &seconds(bound).to_string(), count);
    }
    durations.labelled("_bucket", "le", "+Inf", tally.latencies.count);
    durations.plain("_sum", seconds(tally.latencies.total_ms));
    durations.plain("_count", tally.latencies.count);
}

fn add_home(metrics: &mut Exposition, home: &Overview) {
    let offline = home.offline_devices.len();
    let mut devices = metrics.family("devices", "gauge", "Devices, by whether they can be commanded.");
    devices.labelled("", "state", "online", home.catalog.devices().len() - offline);
    devices.labelled("", "state", "offline", offline);

    // Two boards may claim one id, and a series must not be repeated.
    let mut by_id: BTreeMap<&str, bool> = BTreeMap::new();
    for board in &home.boards {
        if let Some(id) = &board.board_id {
            *by_id.entry(id).or_default() |= board.online;
        }
    }
    let mut boards = metrics.family("board_online", "gauge", "1 while the board is heard.");
    for (id, is_online) in by_id {
        boards.labelled("", "board", id, u8::from(is_online));
    }
    let troubled = home.boards.iter().filter(|board| board.trouble.is_some() || !board.conflicts.is_empty());
    metrics.gauge("boards_in_trouble", "Boards that report a fault or clash with another.", troubled.count());
}

fn add_stores(metrics: &mut Exposition, engine: &Engine) {
    let mut stores = metrics.family("store_failing", "gauge", "1 while a stored file cannot be used.");
    stores.labelled("", "store", "audit", u8::from(engine.service().audit().trouble().is_some()));
    stores.labelled("", "store", "tokens", u8::from(!engine.tokens().is_readable()));
    #[cfg(feature = "time")]
    stores.labelled("", "store", "routines", u8::from(engine.0.time.keeper.routines.trouble().is_some()));
}

fn seconds(millis: Millis) -> f64 {
    millis as f64 / 1000.0
}
