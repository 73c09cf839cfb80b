//! Which devices a brief answer confirmed. It does not list them, so where one may have mended a failure, the
//! server is asked.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{EndedCall, Outcomes, Report, undone::left_undone};
use crate::{Client, Offered};

/// For one request. Past it, what is in doubt stays in the notice.
const MAX_READS: usize = 32;

struct Reader<'a> {
    client: &'a Client,
    tools: Vec<Offered>,
    reads_left: usize,
    cancel: &'a CancellationToken,
}

impl Outcomes {
    pub async fn look_up_unlisted(&mut self, client: &Client, cancel: &CancellationToken) {
        let mut reader = None;
        for at in 0..self.0.len() {
            let call = &self.0[at];
            let may_mend = |earlier: &EndedCall| {
                earlier.round < call.round
                    && earlier.report.success == Some(false)
                    && call.intent.fulfils(&earlier.intent)
            };
            let is_brief_group = call.report.unlisted_count() > 0 && call.report.scene.is_none();
            if !is_brief_group || !self.0[..at].iter().any(may_mend) || left_undone(&self.0).is_empty() {
                continue;
            }
            if reader.is_none() {
                reader = Some(Reader { client, tools: client.tools().await, reads_left: MAX_READS, cancel });
            }
            if let Some(reader) = &mut reader {
                self.0[at].unlisted = reader.confirmed_by(call).await.unwrap_or_default();
            }
        }
    }
}

impl Reader<'_> {
    async fn confirmed_by(&mut self, call: &EndedCall) -> Option<BTreeSet<String>> {
        let is_by_name = call.arguments.devices().next().is_some();
        let mut ids = if is_by_name { self.named_by(call).await? } else { self.taken_by(call).await? };
        ids.retain(|id| !call.failed_on(id));
        // Otherwise the group passed over some, or the home has changed since.
        (ids.len() == call.report.unlisted_count()).then_some(ids)
    }

    async fn named_by(&mut self, call: &EndedCall) -> Option<BTreeSet<String>> {
        let mut ids = BTreeSet::new();
        for name in call.arguments.devices().filter(|name| !call.failed_on(name)) {
            ids.insert(
                self.read(call, "query_device_status", json!({ "device_id": name })).await?.device_id?,
            );
        }
        Some(ids)
    }

    async fn taken_by(&mut self, call: &EndedCall) -> Option<BTreeSet<String>> {
        let mut ids = BTreeSet::new();
        let mut filter = json!({ "room": call.arguments.room, "kind": call.arguments.kind });
        loop {
            let mut page = self.read(call, "get_all_devices", filter.clone()).await?;
            ids.extend(call.taken_of(&page)?);
            let Some(cursor) = page.rest.remove("next_cursor") else { return Some(ids) };
            filter["cursor"] = cursor;
        }
    }

    async fn read(&mut self, call: &EndedCall, tool: &str, arguments: Value) -> Option<Report> {
        self.reads_left = self.reads_left.checked_sub(1)?;
        let server = call.server.as_ref()?;
        let offered = self.tools.iter().find(|it| it.server == *server && it.tool.name == tool)?;
        let Value::Object(mut arguments) = arguments else { return None };
        arguments.retain(|_, value| !value.is_null());
        let report = Report::of(&self.client.call(&offered.name, arguments, self.cancel).await);
        (report.success == Some(true)).then_some(report)
    }
}
