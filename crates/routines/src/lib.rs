//! When to run which routine, as `docs/routines.md` describes it.
//!
//! [`Scheduler`] makes every decision, as a state machine that does no I/O and is told the time.

mod calendar;
mod clock;
mod outlook;
mod record;
mod run;
mod safeguards;
mod scheduler;

pub use calendar::Calendar;
pub use clock::{Clock, Doubt, EARLIEST_BELIEVED, LOOK_AT_CLOCK_EVERY, Millis, Moment, Now};
pub use outlook::Outlook;
pub use record::{Record, Rest};
pub use run::{FailedStep, Run, RunResult, Why};
pub use safeguards::{Safeguard, Safeguards};
pub use scheduler::{Chain, Change, Effect, Ending, FiringId, Scheduler, Sighting, Start, Stored, Write};

pub type RoutineId = std::sync::Arc<str>;
