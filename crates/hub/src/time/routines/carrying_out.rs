//! One firing's way through the command service, with its maker's rights as they are now.

use std::{future::pending, sync::Arc};

use harmony_home::{Catalog, Part, SceneAction, Scenes, Target};
use harmony_routines::{Ending, FailedStep, Millis, Start, Why};
use serde_json::json;
use tokio::{sync::mpsc, task::spawn_blocking};
use tokio_util::sync::CancellationToken;

use super::{Listed, Notification};
use crate::{
    Accepted, Attendant, Call, Caller, Decision, Place, Plan, Planner, Progress, Question, Report, Role,
    Scope, Source,
    audit::Origin,
    time::{Clocks, Surroundings},
};

const MOST_FAILURES_KEPT: usize = 8;
/// More commands than this are planned on another thread.
const QUICKLY_PLANNED: usize = 32;

#[derive(Clone)]
pub(super) struct Errand {
    pub around: Surroundings,
    pub clocks: Clocks,
    pub listed: Listed,
    pub deleted: CancellationToken,
    pub start: Arc<Start>,
}

/// A wait, and the actions that follow it.
type Rest = Option<(Millis, Arc<[SceneAction]>)>;

struct Prepared {
    caller: Arc<Caller>,
    plan: Plan,
    rest: Rest,
    message: Option<Notification>,
}

impl Errand {
    pub async fn carry_out(self, place: Place, messages: mpsc::UnboundedSender<Notification>) -> Ending {
        // The clone keeps the place until the service has accepted the call.
        let begun = place.clone().begin(self.begin(&messages)).await;
        drop(place);
        let (accepted, rest) = match begun {
            Ok(begun) => begun,
            Err(why) => return Ending::Skipped(why),
        };
        let Some(accepted) = accepted else { return Ending::Ran { failed: Vec::new(), rest } };
        match accepted.finish(&self).await.report {
            Report::Refused(_) => Ending::Skipped(Why::Refused),
            report if report.was_denied() => {
                let asked = matches!(&report, Report::Steps { steps, .. } if steps.iter().any(|it| it.command.is_some()));
                Ending::Skipped(if asked { Why::NotApproved } else { Why::NoRights })
            }
            Report::Steps { steps, .. } => {
                let failed = steps.iter().filter_map(|step| {
                    let code = step.outcome.failure()?.code;
                    Some(FailedStep {
                        device_id: step.device_id.clone(),
                        outcome: step.outcome.name().to_owned(),
                        code,
                    })
                });
                Ending::Ran { failed: failed.take(MOST_FAILURES_KEPT).collect(), rest }
            }
        }
    }

    async fn begin(
        &self,
        messages: &mpsc::UnboundedSender<Notification>,
    ) -> Result<(Option<Accepted>, Rest), Why> {
        if self.listed.maker.as_ref().is_some_and(|maker| maker.rests_on_tokens()) {
            self.around.service.tokens().refresh().await;
        }
        let prepared = if self.is_quickly_planned() {
            self.prepare(&self.around.scenes.latest())
        } else {
            let own = self.clone();
            spawn_blocking(move || own.prepare(&own.around.scenes.current()))
                .await
                .unwrap_or(Err(Why::Refused))
        };
        let Prepared { caller, plan, rest, message } = prepared?;
        if self.deleted.is_cancelled() {
            return Err(Why::Paused);
        }
        if self.clocks.now().uptime > self.start.start_by {
            return Err(Why::Late);
        }
        if let Some(message) = message {
            let _ = messages.send(message);
        }
        if plan.steps.is_empty() {
            return Ok((None, rest));
        }
        let maker = self.listed.maker.as_ref().map(|maker| &maker.name);
        let about = json!({ "routine_id": self.listed.id, "made_by": maker });
        let origin = Origin::new("routine", about.as_object().expect("it is written as one"));
        let call = Call { caller, plan: Ok(plan), key: None };
        Ok((Some(self.around.service.accept(call, origin, Source::Routine(self.start.chain.clone()))), rest))
    }

    fn is_quickly_planned(&self) -> bool {
        let routine = &self.listed.routine;
        let is_group =
            |action: &SceneAction| action.command().is_some_and(|it| matches!(it.target, Target::Group(_)));
        routine.scene_name.is_none()
            && routine.actions.len() <= QUICKLY_PLANNED
            && !routine.actions.iter().any(is_group)
    }

    fn prepare(&self, scenes: &Scenes) -> Result<Prepared, Why> {
        let Listed { id, routine, .. } = &self.listed;
        let catalog = self.around.devices.catalog();
        let name = routine.name.as_deref().unwrap_or(id);
        let caller = Arc::new(self.caller(name, &catalog).ok_or(Why::NoRights)?);
        let actions = self.start.rest.as_deref().or(routine.actions_in(scenes)).ok_or(Why::SceneGone)?;
        let part = Part::first_of(actions);
        let planner = Planner::new(&catalog, &caller);
        let plan = planner.scene(routine.scene_name.as_deref().unwrap_or(name), part.now);
        let text = routine.notify.clone().filter(|_| self.start.rest.is_none());
        Ok(Prepared {
            caller: caller.clone(),
            plan,
            rest: (!part.rest.is_empty()).then(|| (part.wait_millis as Millis, part.rest.into())),
            message: text.map(|text| {
                Notification::message(self.clocks.now().wall, text, &self.listed, scenes, &catalog)
            }),
        })
    }

    /// No token's name has a colon, so none can pass for a routine.
    fn caller(&self, name: &str, catalog: &Catalog) -> Option<Caller> {
        let name = format!("routine:{name}");
        // What follows a wait no longer rests on the trigger.
        let watched = self.listed.routine.watched_devices().filter(|_| self.start.rest.is_none());
        match &self.listed.maker {
            Some(maker) => maker.as_caller(name, watched, self.around.service.tokens(), catalog),
            None => Some(Caller::new(name, Role::Owner, Scope::default())),
        }
    }
}

impl Attendant for Errand {
    async fn ask(&self, _: usize, question: Question) -> Decision {
        self.around.service.approvals().ask(&self.around.devices.catalog(), question).await
    }

    async fn cancelled(&self) {
        self.deleted.cancelled().await;
    }

    async fn gone(&self) {
        pending().await
    }

    async fn on_progress(&self, _: Progress) {}
}
