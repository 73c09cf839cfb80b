//! What routines tell the people at home: their own messages, and reports of what did not run.

use std::{collections::VecDeque, sync::Arc};

use harmony_home::{Catalog, Code, Language, Scenes};
use harmony_routines::{Millis, Run, RunResult};
use serde::{Deserialize, Serialize};

use super::{Listed, Reach};
use crate::random_hex;

pub(super) const MOST_KEPT: usize = 200;

/// This is a stored format.
#[derive(Debug, Serialize, Deserialize)]
pub struct Notification {
    pub id: String,
    pub time: Millis,
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub routine_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Of a report.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<Run>,
    pub reach: Reach,
    /// Counts from 1 in each run of a hub.
    #[serde(skip)]
    pub number: u64,
    /// This hub raised it, and did not read it from the store.
    #[serde(skip)]
    pub is_own: bool,
}

impl Notification {
    pub(super) fn of_hub(time: Millis, text: String) -> Self {
        let reach = Reach::default();
        Self {
            id: random_hex(8),
            time,
            text,
            routine_id: None,
            name: None,
            run: None,
            reach,
            number: 0,
            is_own: true,
        }
    }

    pub(super) fn message(
        time: Millis,
        text: String,
        listed: &Listed,
        scenes: &Scenes,
        catalog: &Catalog,
    ) -> Self {
        Self {
            routine_id: Some(listed.id.to_string()),
            name: listed.routine.name.clone(),
            reach: Reach::of(&listed.routine, listed.maker.as_deref(), scenes, catalog),
            ..Self::of_hub(time, text)
        }
    }

    pub(super) fn report(
        time: Millis,
        run: Run,
        listed: &Listed,
        scenes: &Scenes,
        catalog: &Catalog,
    ) -> Self {
        let language = listed.routine.language(catalog);
        let mut subject = listed.routine.summary(catalog, language);
        subject.pop();
        if let Some(name) = &listed.routine.name {
            subject = language.pick(format!("{name} ({subject})"), format!("{name}（{subject}）"));
        }
        let text = in_words(&run, &subject, catalog, language);
        Self { run: Some(run), ..Self::message(time, text, listed, scenes, catalog) }
    }
}

fn in_words(run: &Run, subject: &str, catalog: &Catalog, language: Language) -> String {
    let mut failures = Vec::new();
    for step in &run.failed {
        let fate = match (step.outcome.as_str(), step.code) {
            ("unknown", _) => language.pick(" did not confirm", "没有确认"),
            ("offline", _) => language.pick(" is offline", "不在线"),
            (_, Code::ApprovalRequired) => language.pick(" was not approved", "未获批准"),
            _ => language.pick(" did not do it", "没有执行"),
        };
        failures.push(format!("{}{fate}", catalog.display_name(&step.device_id)));
    }
    let cause = match run.why {
        Some(why) => why.in_words(language).to_owned(),
        None => failures.join(language.pick(", ", "，")),
    };
    let verdict = match run.result {
        RunResult::Ran => language.pick("Not all done", "未全部完成"),
        RunResult::Missed => language.pick("Missed", "已错过"),
        RunResult::Skipped => language.pick("Not run", "未执行"),
        RunResult::Interrupted => {
            language.pick("Interrupted, and may be half done", "被中断，可能只完成了一部分")
        }
    };
    language.pick(format!("{verdict}: {cause}. {subject}."), format!("{verdict}：{cause}。{subject}。"))
}

#[derive(Default)]
pub(super) struct Notifications {
    kept: VecDeque<Arc<Notification>>,
    last: u64,
    pub last_old: u64,
}

impl Notifications {
    pub fn add(&mut self, notification: Notification) -> Arc<Notification> {
        self.last += 1;
        let added = Arc::new(Notification { number: self.last, ..notification });
        if self.kept.len() == MOST_KEPT {
            self.kept.pop_front();
        }
        self.kept.push_back(added.clone());
        added
    }

    pub fn add_stored(&mut self, notification: Notification) {
        if !self.kept.iter().any(|kept| kept.id == notification.id) {
            self.add(notification);
        }
    }

    pub fn take_as_old(&mut self) {
        self.last_old = self.kept.iter().take_while(|it| !it.is_own).last().map_or(0, |it| it.number);
    }

    pub fn after(&self, number: u64) -> Vec<Arc<Notification>> {
        self.kept.iter().filter(|it| it.number > number).cloned().collect()
    }
}
