//! Keeping this thread's warnings, in place of logging them.

use std::{fmt::Debug, sync::Arc};

use parking_lot::Mutex;
use tracing::{Event, Level, Subscriber, field::Field, subscriber::DefaultGuard};
use tracing_subscriber::{Layer, filter::Targets, layer::Context, prelude::*};

/// The log goes its usual way again when this is dropped.
pub struct Warnings {
    caught: Caught,
    _diversion: DefaultGuard,
}

#[derive(Clone, Default)]
struct Caught(Arc<Mutex<Vec<String>>>);

impl Warnings {
    pub fn catch() -> Self {
        let caught = Caught::default();
        // Libraries log whole messages and headers, which may hold secrets.
        let ours = Targets::new().with_target("harmony", Level::WARN);
        let subscriber = tracing_subscriber::registry().with(caught.clone()).with(ours);
        Self { caught, _diversion: tracing::subscriber::set_default(subscriber) }
    }

    pub fn all(&self) -> Vec<String> {
        self.caught.0.lock().clone()
    }
}

impl<S: Subscriber> Layer<S> for Caught {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        event.record(&mut |field: &Field, value: &dyn Debug| {
            if field.name() == "message" {
                self.0.lock().push(format!("{value:?}"));
            }
        });
    }
}
