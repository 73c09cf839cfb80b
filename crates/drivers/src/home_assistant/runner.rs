//! Runs an [`Installation`] on Tokio: its connection, its surveys, its timers and its commands.

use std::{collections::HashMap, convert::Infallible, sync::Arc, time::Duration};

use futures::future::OptionFuture;
use harmony_home::HomeAssistant;
use harmony_link::{
    JobEnd, Link,
    drivers::{Driver, Task},
};
use parking_lot::Mutex;
use serde_json::{json, value::RawValue};
use tokio::{
    sync::{Notify, mpsc, oneshot},
    task::{JoinHandle, spawn_blocking},
    time::{Instant, sleep_until, timeout},
};

use super::{
    Plan,
    connection::{Connection, ConnectionError, Connector},
    entity::{Entity, domain_of},
    installation::{Installation, Stale},
    lineup::Lineup,
    messages::{Answer, Message},
    profile::DOMAINS,
    pulse::Pulse,
    survey::{self, Asker, Config, Question, REGISTRY_EVENTS, Survey},
};
use crate::reconnection::{Gateway, Stoppable, keep_connected};

const START_PATIENCE: Duration = Duration::from_secs(30);
/// How often commands that wait are looked at.
const TICK: Duration = Duration::from_millis(20);
/// Changes come in bursts, as when an integration is loaded.
const GATHERING: Duration = Duration::from_millis(200);
/// No event says that an entity without a unique id was exposed.
const SURVEY_LASTS: Duration = Duration::from_secs(300);
/// After a survey Home Assistant has this many times as long for other work, however often its registries change.
const REST_PER_SURVEY: u32 = 4;
/// How many messages are read before anything else has a turn.
const BATCH: usize = 256;
const NO_ANSWER_YET: &str = "Home Assistant has not answered yet";

/// What outlasts a connection.
struct Shared {
    installation: Mutex<Installation>,
    handover: Arc<Handover>,
    replanned: Notify,
}

pub(super) struct Runner {
    pub settings: HomeAssistant,
    shared: Arc<Shared>,
    connection: Stoppable,
}

impl Runner {
    pub fn start(link: &Link, settings: &HomeAssistant, plan: Plan, first_attempt: mpsc::Sender<()>) -> Self {
        let handover = Arc::new(Handover::default());
        let installation = Mutex::new(Installation::new(link.clone(), plan, handover.clone()));
        let shared = Arc::new(Shared { installation, handover, replanned: Notify::new() });
        Self { connection: dial(link, settings, &shared, first_attempt), settings: settings.clone(), shared }
    }

    pub fn device_ids(&self) -> Vec<String> {
        self.shared.installation.lock().device_ids()
    }

    pub fn release<'a>(&self, device_ids: impl Iterator<Item = &'a str>) {
        self.shared.installation.lock().release(device_ids);
    }

    /// It connects anew only if Home Assistant is reached in another way.
    pub fn update(&mut self, link: &Link, settings: &HomeAssistant, plan: Plan, attempt: &mpsc::Sender<()>) {
        self.shared.installation.lock().replan(plan, attempt);
        self.shared.replanned.notify_one();
        self.settings.entities = settings.entities;
        if self.settings != *settings {
            self.connection.stop();
            self.connection = dial(link, settings, &self.shared, attempt.clone());
            self.settings = settings.clone();
        }
    }

    /// Unhosts all its devices.
    pub fn stop(&self) {
        self.connection.stop();
        self.shared.installation.lock().withdraw();
    }
}

fn dial(
    link: &Link,
    settings: &HomeAssistant,
    shared: &Arc<Shared>,
    first_attempt: mpsc::Sender<()>,
) -> Stoppable {
    *shared.handover.0.lock() = None;
    shared.installation.lock().lose(NO_ANSWER_YET);
    let name = format!("Home Assistant at {}:{}", settings.host, settings.port);
    let gateway = OverWebSocket { connector: Connector::new(settings), shared: shared.clone(), tasks: None };
    Stoppable::spawn(link, keep_connected(name, gateway, first_attempt))
}

/// Hands a task to the connection of the moment. None waits for the next.
#[derive(Default)]
struct Handover(Mutex<Option<mpsc::UnboundedSender<Task>>>);

impl Driver for Handover {
    fn run(&self, task: Task) {
        match &*self.0.lock() {
            Some(tasks) => drop(tasks.send(task)),
            None => task.end(JobEnd::Unreachable("Home Assistant is away".to_owned())),
        }
    }
}

struct OverWebSocket {
    connector: Connector,
    shared: Arc<Shared>,
    tasks: Option<mpsc::UnboundedReceiver<Task>>,
}

impl Gateway for OverWebSocket {
    type Error = ConnectionError;

    async fn converse(&mut self, on_ready: &mut (dyn FnMut() + Send)) -> ConnectionError {
        let Err(error) = self.run(on_ready).await;
        error
    }

    fn on_lost(&mut self, error: &ConnectionError) {
        *self.shared.handover.0.lock() = None;
        self.shared.installation.lock().lose(error.cause());
        while let Some(task) = self.tasks.as_mut().and_then(|tasks| tasks.try_recv().ok()) {
            task.end(JobEnd::Unreachable(error.cause().to_owned()));
        }
    }
}

impl OverWebSocket {
    async fn run(&mut self, on_ready: &mut (dyn FnMut() + Send)) -> Result<Infallible, ConnectionError> {
        let mut connection = self.connector.connect().await?;
        let entities = timeout(START_PATIENCE, subscribe(&mut connection))
            .await
            .map_err(|_| ConnectionError::Silent)??;
        self.shared.installation.lock().take_states(entities);
        let (handover, tasks) = mpsc::unbounded_channel();
        *self.shared.handover.0.lock() = Some(handover);
        let tasks = self.tasks.insert(tasks);
        let (asker, mut questions) = mpsc::unbounded_channel();
        let mut live = Live::new(connection, &self.shared.installation, asker);
        let mut on_ready = Some(on_ready);
        loop {
            live.act().await?;
            let wake_at = live.wake_at();
            tokio::select! {
                message = live.connection.next() => live.read_from(message?)?,
                Some(task) = tasks.recv() => {
                    live.start(task);
                    while let Ok(task) = tasks.try_recv() {
                        live.start(task);
                    }
                }
                Some((request, reply)) = questions.recv() => {
                    live.replies.insert(live.connection.outbox.add(request), reply);
                }
                Some(drawn) = OptionFuture::from(live.drawing.as_mut()) => {
                    let is_taken = live.take_drawn(drawn.unwrap_or(Err(ConnectionError::Silent))?);
                    if let Some(on_ready) = on_ready.take_if(|_| is_taken) {
                        on_ready();
                    }
                }
                () = self.shared.replanned.notified() => {}
                () = sleep_until(wake_at) => {}
            }
        }
    }
}

/// Subscribes, and then reads every state. Events that come before that answer are older than it.
async fn subscribe(connection: &mut Connection) -> Result<Vec<Entity>, ConnectionError> {
    let config: Config = survey::read("get_config", connection.ask(json!({ "type": "get_config" })).await?)?;
    match config.state.as_str() {
        "RUNNING" => {}
        "NOT_RUNNING" | "STARTING" => return Err(ConnectionError::Starting),
        _ => return Err(ConnectionError::Stopping),
    }
    for event_type in REGISTRY_EVENTS.into_iter().chain(["state_changed"]) {
        let answer = connection.ask(json!({ "type": "subscribe_events", "event_type": event_type })).await?;
        survey::read::<serde::de::IgnoredAny>("subscribe_events", answer)?;
    }
    let answer = connection.ask(json!({ "type": "get_states" })).await?;
    let parse = move || {
        let states: Vec<Box<RawValue>> = survey::read("get_states", answer)?;
        Ok(survey::readable(states)
            .filter(|it: &Entity| DOMAINS.contains(&domain_of(&it.entity_id)))
            .collect())
    };
    spawn_blocking(parse).await.unwrap_or(Err(ConnectionError::Silent))
}

type Drawn = (Arc<Survey>, Lineup);

/// A connection that has its states.
struct Live<'a> {
    connection: Connection,
    installation: &'a Mutex<Installation>,
    /// What the last drawing began with.
    plan: Arc<Plan>,
    pulse: Pulse,
    asker: mpsc::UnboundedSender<Question>,
    replies: HashMap<u64, oneshot::Sender<Answer>>,
    survey: Option<Arc<Survey>>,
    survey_at: Instant,
    /// When the lineup is next drawn from the survey that there is.
    draw_at: Instant,
    drawing: Option<JoinHandle<Result<Drawn, ConnectionError>>>,
    /// When the drawing in hand began, or before when no other does.
    pace: Instant,
}

impl<'a> Live<'a> {
    fn new(
        connection: Connection,
        installation: &'a Mutex<Installation>,
        asker: mpsc::UnboundedSender<Question>,
    ) -> Self {
        let now = Instant::now();
        Self {
            connection,
            installation,
            plan: installation.lock().plan.clone(),
            pulse: Pulse::new(now),
            asker,
            replies: HashMap::new(),
            survey: None,
            draw_at: now,
            survey_at: now,
            drawing: None,
            pace: now,
        }
    }

    fn wake_at(&self) -> Instant {
        let tick = self.installation.lock().is_busy().then(|| Instant::now() + TICK);
        tick.into_iter().chain(self.next_drawing()).fold(self.pulse.wake_at(), Instant::min)
    }

    fn next_drawing(&self) -> Option<Instant> {
        self.drawing.is_none().then_some(self.draw_at.min(self.survey_at).max(self.pace))
    }

    /// Does all that is due. Calls are written in the same turn in which they were found to be in time.
    async fn act(&mut self) -> Result<(), ConnectionError> {
        let now = Instant::now();
        if now >= self.pulse.wake_at()
            && let Some(message) = self.connection.next_at_hand()?
        {
            // It may be we who stood still.
            self.read_from(message)?;
        }
        if self.pulse.needs_ping(now).map_err(|_| ConnectionError::Silent)? {
            self.connection.outbox.add(json!({ "type": "ping" }));
        }
        if self.is_replanned() && self.drawing.is_none() {
            self.survey_at = now;
            self.pace = now;
        }
        if self.next_drawing().is_some_and(|at| at <= now) {
            self.draw(now);
        }
        self.installation.lock().advance(&mut self.connection.outbox);
        self.connection.flush().await
    }

    fn start(&mut self, task: Task) {
        self.pulse.expect_answer(Instant::now(), task.time_left());
        self.installation.lock().start(task, &mut self.connection.outbox);
    }

    /// Reads on as far as it can, so that nothing is judged by a state that has already passed.
    fn read_from(&mut self, first: Message) -> Result<(), ConnectionError> {
        self.pulse.hear(Instant::now());
        self.take(first);
        for _ in 1..BATCH {
            let Some(message) = self.connection.next_at_hand()? else { break };
            self.take(message);
        }
        Ok(())
    }

    fn take(&mut self, message: Message) {
        let stale = match message.event {
            Some(event) if event.event_type == "state_changed" => serde_json::from_str(event.data.get())
                .ok()
                .and_then(|change| self.installation.lock().take_change(change)),
            Some(_) => Some(Stale::Survey),
            None => {
                match self.replies.remove(&message.id) {
                    Some(reply) => drop(reply.send(message.into_answer())),
                    None => self.installation.lock().take_answer(message.id, message.into_answer()),
                }
                None
            }
        };
        let due = match stale {
            Some(Stale::Lineup) => &mut self.draw_at,
            Some(Stale::Survey) => &mut self.survey_at,
            None => return,
        };
        *due = (Instant::now() + GATHERING).min(*due);
    }

    /// On another thread, since it grows with the home.
    fn draw(&mut self, now: Instant) {
        // A new entity must not be drawn from a survey that does not have it.
        let is_survey_due = self.survey_at <= now + GATHERING;
        let kept = self.survey.clone().filter(|_| !is_survey_due);
        self.pace = now;
        self.draw_at = now + SURVEY_LASTS;
        if is_survey_due {
            self.survey_at = self.draw_at;
        }
        let asker = Asker(self.asker.clone());
        let installation = self.installation.lock();
        let plan = installation.plan.clone();
        let traits = installation.traits.clone();
        let history = installation.history.clone();
        self.plan = plan.clone();
        self.drawing = Some(spawn_blocking(move || {
            let survey = match kept {
                Some(survey) => survey,
                None => Arc::new(Survey::take(&asker, plan.entities, traits.keys())?),
            };
            let lineup = Lineup::draw(&plan, &survey, &traits, history);
            Ok((survey, lineup))
        }));
    }

    fn is_replanned(&self) -> bool {
        !Arc::ptr_eq(&self.plan, &self.installation.lock().plan)
    }

    /// False if it was drawn for a home file that has been edited since.
    fn take_drawn(&mut self, (survey, lineup): Drawn) -> bool {
        self.drawing = None;
        if self.is_replanned() {
            return false;
        }
        self.pace = Instant::now() + self.pace.elapsed() * REST_PER_SURVEY;
        self.survey = Some(survey);
        self.installation.lock().take_lineup(lineup);
        true
    }
}
