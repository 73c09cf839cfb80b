//! Timers and schedules, read back.

use std::sync::Arc;

use harmony_home::{At, Code, Failure, Routine, SceneAction, Trigger};
use jiff::civil::DateTime;

use super::{MOST_NAMED, Reply};
use crate::TimerChoice;

#[derive(Clone)]
pub struct Timer {
    pub id: String,
    pub routine: Arc<Routine>,
    pub next_run: Option<DateTime>,
    /// The speaker made it.
    pub is_own: bool,
}

/// What a person must know of a timer that has been saved.
#[derive(Clone, Copy, Debug, Default)]
pub struct Upkeep {
    pub has_no_lasting_hub: bool,
    /// It is lost when the hub stops.
    pub is_unstored: bool,
    pub needs_approval: bool,
}

impl TimerChoice {
    /// Those that it is about.
    pub(super) fn among(&self, mut timers: Vec<Timer>) -> Vec<Timer> {
        if !self.just_set.is_empty() {
            let latest = |routine: &Routine| {
                timers
                    .iter()
                    .filter(|it| it.is_own && *it.routine == *routine)
                    .max_by_key(|it| it.next_run)
                    .cloned()
            };
            return self.just_set.iter().filter_map(latest).collect();
        }
        let is_meant = |id: &str| self.device_ids.iter().any(|it| it == id);
        timers.retain(|timer| {
            self.device_ids.is_empty()
                || timer.routine.actions.iter().filter_map(|it| it.device_id()).any(is_meant)
        });
        timers
    }
}

impl Reply<'_> {
    /// When it runs and what it does, without a full stop.
    fn summary(&self, routine: &Routine, next_run: Option<DateTime>) -> String {
        let mut when = match (&routine.trigger, next_run) {
            (Trigger::At { at: At::Date(time, None), .. }, _) => self.moment(*time),
            (Trigger::After { .. }, Some(time)) => self.moment(time),
            _ => routine.occasion_in_words(&self.situation.index.catalog, self.language),
        };
        if when.starts_with(['A', 'E', 'O']) {
            when[..1].make_ascii_lowercase();
        }
        let deeds = self.deeds(routine).join(self.language.pick(", ", "，"));
        let gap = if when.ends_with(|c: char| c.is_ascii_digit()) { " " } else { "" };
        self.language.pick(format!("{when}, {deeds}"), format!("{}{gap}{deeds}", when.replace("， ", "，")))
    }

    /// One for each run of devices that are told the same.
    fn deeds(&self, routine: &Routine) -> Vec<String> {
        let is_alike = |one: &SceneAction, next: &SceneAction| match (one.command(), next.command()) {
            (Some(first), Some(second)) => {
                one.device_id().and(next.device_id()).is_some() && first.wish() == second.wish()
            }
            _ => false,
        };
        let runs: Vec<&[SceneAction]> = routine.actions.chunk_by(is_alike).collect();
        let mut deeds = Vec::new();
        for run in runs.iter().take(MOST_NAMED) {
            let ids: Vec<&str> = run.iter().filter_map(SceneAction::device_id).collect();
            let whom = (!ids.is_empty()).then(|| self.names_of_ids(&ids));
            deeds.push(run[0].in_words(whom, &self.situation.index.catalog, self.language));
        }
        if runs.len() > MOST_NAMED {
            deeds.push(self.language.pick("and more", "等等").to_owned());
        }
        if let Some(name) = routine.scene_name.as_deref().map(|name| self.scene_label(name)) {
            deeds.push(self.language.pick(format!("run the scene \"{name}\""), format!("执行“{name}”")));
        }
        if routine.notify.is_some() {
            deeds.push(self.language.pick("send a notification", "发出通知").to_owned());
        }
        deeds
    }

    pub fn saved(&mut self, routine: &Routine, upkeep: Upkeep) {
        let summary = self.summary(routine, None);
        if upkeep.has_no_lasting_hub {
            self.add(summary);
            return self.say(
                "But no lasting hub is running, so this will not happen unless one starts",
                "但现在没有常驻的中枢在运行，除非启动一个，否则到时不会执行",
            );
        }
        self.say(format!("Scheduled: {summary}"), format!("已定时：{summary}"));
        if upkeep.is_unstored {
            self.say("It is lost if the hub restarts", "如果中枢重启，这个定时会失效");
        }
        if upkeep.needs_approval {
            self.say("A person must approve it then", "到时需要有人批准");
        }
    }

    pub fn not_saved(&mut self, routine: &Routine, failure: &Failure) {
        let summary = self.summary(routine, None);
        let [english, chinese] = match failure.code {
            _ if routine.needs_location() => {
                ["the home file needs a location for that", "还没有设置家的位置，算不出日出日落"]
            }
            Code::Forbidden | Code::Busy | Code::NoLastingHub => failure.code.cause(),
            _ => ["the hub could not keep it", "中枢没能保存它"],
        };
        self.say(
            format!("Not scheduled: {summary}, since {english}"),
            format!("“{summary}”没有定成：{chinese}"),
        );
    }

    pub(super) fn list_timers(&mut self, timers: &[Timer]) {
        if timers.is_empty() {
            return self.say("No timer or schedule is set", "没有定时");
        }
        for timer in timers.iter().take(MOST_NAMED) {
            self.add(self.summary(&timer.routine, timer.next_run));
        }
        if timers.len() > MOST_NAMED {
            let more = timers.len() - MOST_NAMED;
            self.say(format!("There are {more} more"), format!("另外还有 {more} 个"));
        }
    }

    /// Deletes those of the speaker's own that are meant, with `delete`. Says whether all of that was done.
    pub fn cancel(
        &mut self,
        choice: &TimerChoice,
        timers: Vec<Timer>,
        delete: impl Fn(&Timer) -> Result<(), Failure>,
    ) -> bool {
        let mut timers = choice.among(timers);
        let has_others = timers.iter().any(|it| !it.is_own);
        timers.retain(|it| it.is_own);
        // "The timer" is not the daily schedule, while there is one that runs once.
        if !choice.is_all && timers.iter().any(|it| it.routine.trigger.is_once()) {
            timers.retain(|it| it.routine.trigger.is_once());
        }
        let is_beside =
            |id: &str| !choice.device_ids.is_empty() && !choice.device_ids.iter().any(|it| it == id);
        let holds_others = timers
            .iter()
            .any(|timer| timer.routine.actions.iter().filter_map(SceneAction::device_id).any(is_beside));
        match timers.len() {
            _ if holds_others => {
                self.list_timers(&timers);
                self.say(
                    "None was cancelled, since other devices are in it too. Name them all, or say \"all\"",
                    "里面还有别的设备，所以没有取消。请把设备都说出来，或者说“取消所有定时”",
                );
            }
            0 if has_others => self.say(
                "You have set no such timer. Those of others can be deleted with delete_routine",
                "你没有设过这样的定时，别人设的要用 delete_routine 删除",
            ),
            0 => self.say("No such timer is set", "没有这样的定时"),
            count if count > 1 && !choice.is_all => {
                self.list_timers(&timers);
                self.say(
                    "None was cancelled. Name its device, or say \"all\"",
                    "都还没有取消，请说出设备，或者说“取消所有定时”",
                );
            }
            _ => return self.delete_each(&timers, delete),
        }
        false
    }

    fn delete_each(&mut self, timers: &[Timer], delete: impl Fn(&Timer) -> Result<(), Failure>) -> bool {
        let (deleted, kept): (Vec<&Timer>, Vec<&Timer>) =
            timers.iter().partition(|timer| delete(timer).is_ok());
        match deleted[..] {
            [] => {}
            [only] => {
                let summary = self.summary(&only.routine, only.next_run);
                self.say(format!("Cancelled this: {summary}"), format!("已取消：{summary}"));
            }
            _ => self.say(
                format!("Cancelled {} timers", deleted.len()),
                format!("已取消 {} 个定时", deleted.len()),
            ),
        }
        if deleted.iter().any(|it| it.routine.is_rest) {
            self.say("What was switched for a while now stays as it is", "临时打开或关闭的设备会保持现状");
        }
        if !kept.is_empty() {
            self.say(
                format!("{} could not be cancelled", kept.len()),
                format!("有 {} 个没能取消", kept.len()),
            );
        }
        kept.is_empty()
    }
}
