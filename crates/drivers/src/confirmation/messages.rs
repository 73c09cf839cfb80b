//! What a driver and a [`Confirmer`](super::Confirmer) tell each other.

use harmony_home::State;
use harmony_link::{JobEnd, Millis};

use super::{Fields, MessageId};

/// What the driver must do now.
#[derive(Debug, PartialEq)]
pub enum Step {
    /// Ask the device for these fields, or have the gateway refresh those that it cannot be asked for.
    Ask(MessageId, Fields),
    /// Send the command and call `on_sent`, or else `abandon`.
    Send(MessageId),
    End(JobEnd),
}

/// The fields that a command is worked out from, as `toggle` is from `status`.
#[derive(Debug, Default)]
pub struct Basis {
    pub fields: Fields,
    /// Without an answer the command is not sent. Otherwise it goes by what was last known.
    pub is_required: bool,
}

/// A command that has gone to the gateway.
#[derive(Clone, Debug, Default)]
pub struct Sent {
    pub id: MessageId,
    pub wanted: State,
    /// What the device was last known to be.
    pub before: State,
    /// The gateway will show when it has finished with the command. If not, it is trusted to keep
    /// a later question behind the command.
    pub has_receipt: bool,
    /// Fields that the gateway asks for right after the command, and answers under the command's id.
    pub asked_with_it: Fields,
    /// The device may start after it has taken the command, as a motor or one that sleeps may.
    pub may_act_later: bool,
    /// How long a motor or a fade may take once the gateway has finished with the command.
    pub motion_time: Millis,
    /// How often the gateway must say a field that the device cannot be asked for.
    pub reports_needed: u32,
    /// Saying it again unchanged does not count, since the gateway may be repeating its own hope.
    pub ignores_repeats: bool,
    /// Such a field must also be seen to change.
    pub needs_change: bool,
    /// The device's fields that a motor takes through the values in between, as a cover's position.
    pub travelling: Fields,
    /// It wants those fields to stay as they are, whatever that is.
    pub is_stop: bool,
    /// Some of it leaves nothing to show, so an answer proves only that the gateway has sent that part.
    pub is_blind: bool,
}

impl Sent {
    /// The fields that it may change.
    pub fn fields(&self) -> Fields {
        if self.is_stop { self.travelling.clone() } else { self.wanted.keys().cloned().collect() }
    }
}

/// A state that the gateway shows.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub state: State,
    /// Fields that it last showed with another value.
    pub changed: Fields,
    /// Fields that it had not shown before.
    pub unseen: Fields,
    /// The fields that did not change were said again, and not just carried along with other news.
    pub is_restated: bool,
}
