//! What can be wrong with something that a person or a driver wrote. Each reads as the end of a
//! sentence, after the place that holds it.

use crate::{
    Range, quoted,
    scene::{MAX_ACTIONS, MAX_DESCRIPTION_BYTES},
    validation::{MAX_LABEL_BYTES, MAX_LABELS},
};

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum LabelError {
    #[error("{} is one too many: the limit is {MAX_LABELS}", quoted(.0))]
    OneTooMany(String),
    #[error("{} is blank", quoted(.0))]
    Blank(String),
    #[error("{} is longer than {MAX_LABEL_BYTES} bytes", quoted(.0))]
    TooLong(String),
    #[error("{} has a space at its edge or a control character", quoted(.0))]
    NotPlain(String),
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum StateError {
    #[error("a state has at most {MAX_LABELS} fields that are not declared")]
    TooManyFields,
    #[error("this {kind} has no state named {}", quoted(.field))]
    NoSuchField { kind: &'static str, field: String },
    #[error("{field} must be {wanted}")]
    WrongValue { field: String, wanted: String },
    #[error("{field} must be from {} to {} in steps of {}", .range.min, .range.max, .range.step)]
    OutOfRange { field: String, range: Range },
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum SceneError {
    #[error(transparent)]
    Label(#[from] LabelError),
    #[error("a scene has from 1 to {MAX_ACTIONS} actions")]
    ActionCount,
    #[error("the last action is a wait, which nothing follows")]
    EndsWithWait,
    #[error("a description has at most {MAX_DESCRIPTION_BYTES} bytes")]
    LongDescription,
    #[error("{} already means the scene {}", quoted(.label), quoted(.scene))]
    LabelTaken { label: String, scene: String },
    #[error("{} already means a scene with devices that this token may not use", quoted(.0))]
    LabelTakenByHidden(String),
}

/// A broker's address may hold a password, so none of these repeats it.
#[derive(Debug, thiserror::Error)]
pub(crate) enum DriverError {
    #[error("the app driver takes only its type")]
    AppWithOptions,
    #[error("needs a topic, such as \"zigbee2mqtt/desk_lamp\"")]
    NoTopic,
    #[error("the topic {} must name one thing: no +, #, space at its edge or final /", quoted(.0))]
    BadTopic(String),
    #[error("needs a broker, such as \"mqtt://127.0.0.1:1883\"")]
    NoBroker,
    #[error("the broker must look like mqtt://host:1883 or mqtts://host:8883")]
    BadBroker,
    #[error("ca_file needs a broker that starts with mqtts://")]
    AuthorityWithoutTls,
    #[error("a password needs a username")]
    PasswordWithoutUser,
    #[error("url must look like http://host:8123 or https://host, with no user or password")]
    BadUrl,
    #[error("ca_file needs a url that starts with https://")]
    AuthorityWithoutHttps,
    #[error("needs either token or token_file")]
    NotOneToken,
    #[error("a token is one word of ASCII, with nothing beside it; copy it again from Home Assistant")]
    BadToken,
    #[error("token_file names a file, and this looks like the token itself; use token")]
    TokenAsPath,
    #[error("the home_assistant driver takes only its type; the board's home_assistant has the rest")]
    HomeAssistantWithOptions,
    #[error("its board needs a home_assistant, with a url and a token")]
    NoHomeAssistant,
    #[error("the id must be the entity's id in lower case, such as light.desk; give it a name to call it by")]
    NoEntityId,
}
