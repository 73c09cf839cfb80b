//! Seeing an accepted call through to its answer, on its caller's behalf.

use std::{collections::HashMap, pin::pin, sync::Arc};

use futures::{
    FutureExt, StreamExt,
    future::{AbortHandle, abortable},
    stream::FuturesUnordered,
};
use tokio::sync::mpsc;

use crate::{CallId, Caller, CommandService, Decision, Question, Reply, StepId, Withdrawal, service::Update};

/// One more step of several has ended.
#[derive(Clone, Debug)]
pub struct Progress {
    pub ended: usize,
    pub total: usize,
    pub device_id: String,
    pub outcome: &'static str,
}

/// What the service needs of whoever brought a call, for as long as it is open.
pub trait Attendant: Sync {
    /// Puts the question of the step with this index to a person. The future is dropped when the
    /// question is over.
    fn ask(&self, index: usize, question: Question) -> impl Future<Output = Decision> + Send;

    /// Completes if the caller takes the call back: whatever can still be stopped is.
    fn cancelled(&self) -> impl Future<Output = ()> + Send;

    /// Completes if the caller goes away: a call that waits for a person ends, and any other goes on.
    fn gone(&self) -> impl Future<Output = ()> + Send;

    fn on_progress(&self, progress: Progress) -> impl Future<Output = ()> + Send;
}

/// A call that has its place in line. Dropping it withdraws the call if it waits for a person.
pub struct Accepted {
    pub(crate) service: CommandService,
    pub(crate) id: CallId,
    pub(crate) caller: Arc<Caller>,
    pub(crate) scene_name: Option<String>,
    pub(crate) is_held: bool,
    pub(crate) updates: mpsc::UnboundedReceiver<Update>,
}

impl Accepted {
    pub fn scene_name(&self) -> Option<&str> {
        self.scene_name.as_deref()
    }

    /// The open questions, each with the index of its step.
    pub fn questions(&self) -> Vec<(usize, Question)> {
        if !self.is_held {
            return Vec::new();
        }
        self.service.change(|dispatcher, _| dispatcher.questions(self.id))
    }

    pub async fn finish(mut self, attendant: &impl Attendant) -> Reply {
        if self.is_held
            && let Some(reply) = self.seek_approval(attendant).await
        {
            return reply;
        }
        self.is_held = false;
        let mut cancelled = pin!(attendant.cancelled().fuse());
        loop {
            tokio::select! {
                biased;
                // The wait goes on, for the true outcome.
                () = &mut cancelled => self.service.change(|dispatcher, now| dispatcher.cancel(now, self.id)),
                update = self.updates.recv() => match update.expect("the service answers every call") {
                    Update::Answer(reply) => return reply,
                    Update::Progress(progress) => attendant.on_progress(progress).await,
                    Update::QuestionOver(_) | Update::Decided => {}
                }
            }
        }
    }

    /// Returns once the call is no longer held, with its answer if that has come.
    async fn seek_approval(&mut self, attendant: &impl Attendant) -> Option<Reply> {
        let mut asking = FuturesUnordered::new();
        let mut stops: HashMap<usize, AbortHandle> = HashMap::new();
        for (index, question) in self.questions() {
            let (answer, stop) =
                abortable(attendant.ask(index, question).map(move |decision| (index, decision)));
            asking.push(answer);
            stops.insert(index, stop);
        }
        let mut cancelled = pin!(attendant.cancelled());
        let mut gone = pin!(attendant.gone());
        let is_wanted = loop {
            tokio::select! {
                biased;
                () = &mut cancelled => break false,
                () = &mut gone => break false,
                update = self.updates.recv() => match update? {
                    Update::Answer(reply) => return Some(reply),
                    Update::Decided => break true,
                    Update::QuestionOver(index) => if let Some(stop) = stops.remove(&index) {
                        stop.abort();
                    },
                    Update::Progress(_) => {}
                },
                Some(answer) = asking.next() => if let Ok((index, decision)) = answer {
                    self.decide(index, decision);
                }
            }
        };
        drop(asking);
        if self.caller.token_hash().is_some() {
            self.service.tokens().refresh().await;
        }
        let is_still_wanted =
            is_wanted && cancelled.now_or_never().is_none() && gone.now_or_never().is_none();
        self.end_hold(is_still_wanted);
        None
    }

    fn decide(&self, index: usize, decision: Decision) {
        self.service
            .change(|dispatcher, now| dispatcher.decide(now, StepId { call: self.id, index }, decision));
    }

    fn end_hold(&self, is_wanted: bool) {
        // A person takes long enough for a token to be revoked meanwhile.
        let is_revoked = self.caller.token_hash().is_some_and(|hash| !self.service.tokens().holds(hash));
        self.service.change(|dispatcher, now| match (is_revoked, is_wanted) {
            (true, _) => dispatcher.withdraw(now, self.id, Withdrawal::TokenRevoked),
            (false, true) => dispatcher.proceed(now, self.id),
            (false, false) => dispatcher.withdraw(now, self.id, Withdrawal::NotWanted),
        });
    }
}

impl Drop for Accepted {
    fn drop(&mut self) {
        if self.is_held {
            self.service.change(|dispatcher, now| dispatcher.withdraw(now, self.id, Withdrawal::Abandoned));
        }
    }
}
