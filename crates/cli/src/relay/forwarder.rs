//! Takes the client's messages to the hub one at a time, so that they arrive in order.
//! Only the handing over is serial: any number of requests may be waiting for their answers.

use reqwest::Response;
use serde_json::Value;
use tokio::time::sleep;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    cancellation::Cancellation,
    client::{Incoming, Request},
    deadline::Deadline,
    hub::{Failure, Hub},
    linger::Linger,
    message::{is_command, is_response, own_revision, stateless_headers, untag_answer},
    queue::Queue,
    session::Session,
    streams::{self, RECONNECT_PAUSE},
};

pub struct Forwarder {
    hub: Hub,
    session: Option<Session>,
    /// How the last attempt failed, if it did not get through.
    outage: Option<Failure>,
    answers: TaskTracker,
    input_ended: CancellationToken,
    linger: Linger,
}

enum Delivery {
    Answered(Value),
    Taken(Response),
}

impl Forwarder {
    pub fn new(hub: Hub) -> Self {
        Self {
            hub,
            session: None,
            outage: None,
            answers: TaskTracker::new(),
            input_ended: CancellationToken::new(),
            linger: Linger::new(),
        }
    }

    pub async fn run(mut self, mut queue: Queue) {
        loop {
            let revision = self.revision();
            match self.next(&mut queue).await {
                Some(incoming) => tokio::select! {
                    biased;
                    () = self.forward(incoming) => {}
                    () = refuse_overdue(&mut queue, revision) => {}
                },
                None => break,
            }
        }
        self.input_ended.cancel();
        self.answers.close();
        self.answers.wait().await;
        if let Some(session) = self.session {
            session.close().await;
        }
    }

    /// Keeps the session alive while it waits.
    async fn next(&mut self, queue: &mut Queue) -> Option<Incoming> {
        let Some(session) = &mut self.session else { return queue.next().await };
        loop {
            tokio::select! {
                biased;
                incoming = queue.next() => return incoming,
                () = session.fallen_silent() => {}
            }
            let revision = session.revision.clone();
            tokio::select! {
                biased;
                () = session.revive() => {}
                () = refuse_overdue(queue, revision) => {}
            }
        }
    }

    async fn forward(&mut self, incoming: Incoming) {
        match incoming {
            Incoming::Request(request) => self.forward_request(request).await,
            Incoming::OneWay { message, deadline } => self.pass_on(message, deadline).await,
        }
    }

    /// These mean something only to the session they were made for, so they get one try.
    async fn pass_on(&self, mut message: Value, deadline: Deadline) {
        let Some(session) = &self.session else { return };
        if is_response(&message) {
            // A yes that comes late would open the door late.
            match untag_answer(message, session.number) {
                Some(answer) if !deadline.has_passed() => message = answer,
                _ => return,
            }
        }
        if let Err(failure) = self.hub.post(&message, &session.headers).await {
            tracing::debug!("a message for the hub was dropped: {failure:?}");
        } else if is_response(&message) {
            self.linger.renew();
        }
    }

    async fn forward_request(&mut self, mut request: Request) {
        let Some(delivery) = self.deliver(&request).await else { return };
        request.revision = self.revision();
        let cancellation = self.cancellation_of(&request.message);
        match delivery {
            Err(failure @ Failure::Lost(_)) => {
                request.fail(failure);
                self.answers.spawn(cancellation.send());
            }
            Err(failure) => request.fail(failure),
            Ok(Delivery::Answered(response)) => request.answer(&response),
            Ok(Delivery::Taken(stream)) if request.message["method"] == "subscriptions/listen" => {
                let input_ended = self.input_ended.clone();
                self.answers.spawn(streams::keep_listening(self.hub.clone(), request, stream, input_ended));
            }
            Ok(Delivery::Taken(stream)) => {
                if is_command(&request.message) {
                    self.linger.renew();
                }
                let session = self.session_number();
                self.answers.spawn(streams::finish(
                    request,
                    stream,
                    session,
                    cancellation,
                    self.linger.clone(),
                ));
            }
        }
    }

    /// Tries for as long as the request provably has not run, is in time and is still wanted.
    /// `None` if the client cancels it first.
    async fn deliver(&mut self, request: &Request) -> Option<Result<Delivery, Failure>> {
        while !request.cancelled.is_cancelled() {
            if request.deadline.has_passed() {
                return Some(Err(self.outage.clone().unwrap_or_else(Failure::too_late)));
            }
            match self.attempt(request).await? {
                Err(failure @ (Failure::Unreachable(_) | Failure::SessionGone)) => {
                    self.outage = Some(failure);
                    sleep(RECONNECT_PAUSE).await;
                }
                settled => {
                    self.outage = None;
                    return Some(settled);
                }
            }
        }
        None
    }

    async fn attempt(&mut self, request: &Request) -> Option<Result<Delivery, Failure>> {
        let message = &request.message;
        if message["method"] == "initialize" {
            return Some(self.open_session(message).await.map(Delivery::Answered));
        }
        let taken = match self.session.as_mut().filter(|_| own_revision(message).is_none()) {
            Some(session) => send_in_session(session, request).await,
            None => {
                let headers = stateless_headers(message);
                // Without a session, closing the connection is the only way to cancel.
                request.cancelled.run_until_cancelled(self.hub.post_in_time(request, &headers)).await?
            }
        };
        Some(taken.map(Delivery::Taken))
    }

    async fn open_session(&mut self, handshake: &Value) -> Result<Value, Failure> {
        let (session, response) = Session::open(&self.hub, handshake, self.session_number() + 1).await?;
        if let Some(earlier) = self.session.replace(session) {
            earlier.close().await;
        }
        Ok(response)
    }

    fn cancellation_of(&self, request: &Value) -> Cancellation {
        let session = self.session.as_ref().filter(|_| own_revision(request).is_none());
        Cancellation {
            hub: self.hub.clone(),
            request_id: request["id"].clone(),
            session: session.map(|session| session.headers.clone()),
            input_ended: self.input_ended.clone(),
        }
    }

    fn revision(&self) -> Option<String> {
        self.session.as_ref()?.revision.clone()
    }

    fn session_number(&self) -> u64 {
        self.session.as_ref().map_or(0, |session| session.number)
    }
}

async fn send_in_session(session: &mut Session, request: &Request) -> Result<Response, Failure> {
    if !session.is_lost {
        match session.send(request).await {
            Err(Failure::SessionGone) => session.is_lost = true,
            sent => return sent,
        }
    }
    let restored = tokio::select! {
        restored = session.restore() => restored,
        () = request.deadline.passed() => Err(Failure::too_late()),
    };
    match restored {
        Ok(()) => session.send(request).await,
        // What was lost was the relay's own request. The client's has not been sent.
        Err(Failure::Lost(cause)) => Err(Failure::Unreachable(cause)),
        Err(other) => Err(other),
    }
}

/// Answers each waiting request as its time runs out, while the hub holds up the one in front. Never ends.
async fn refuse_overdue(queue: &mut Queue, revision: Option<String>) {
    loop {
        let mut request = queue.next_overdue().await;
        if !request.cancelled.is_cancelled() {
            request.revision = revision.clone();
            request.fail(Failure::too_late());
        }
    }
}
