//! What the home file says of time: where the home is, its routines, its webhook and how much history it keeps.

use std::path::PathBuf;

use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Routine, Secret, quoted};

#[derive(Clone, Debug, Default)]
pub struct TimeSettings {
    /// `None` leaves it to the system.
    pub zone: Option<TimeZone>,
    pub location: Option<Location>,
    /// Each has a name.
    pub routines: Vec<Routine>,
    pub webhook: Option<Webhook>,
    pub history: HistoryLimits,
}

/// Where the home is, in degrees, for sunrise and sunset. South and west are negative.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Location {
    pub latitude: f64,
    pub longitude: f64,
}

/// Each notification is posted here, as JSON.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Webhook {
    /// Starts with `https://` or `http://`. It may hold a key, and is never logged.
    pub url: Secret,
    /// A PEM file with the certificate authority of an `https` address.
    pub ca_file: Option<PathBuf>,
}

/// How much history is kept. The oldest goes first.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HistoryLimits {
    /// 0 records nothing.
    pub days: u16,
    pub megabytes: u16,
}

impl Default for HistoryLimits {
    fn default() -> Self {
        Self { days: 30, megabytes: 128 }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum SettingError {
    #[error("{} is no time zone; give its IANA name, such as Asia/Shanghai", quoted(.0))]
    UnknownZone(String),
    #[error("latitude is from -90 to 90, and longitude from -180 to 180")]
    OffTheEarth,
    #[error("url must look like https://host/path")]
    BadUrl,
    #[error("megabytes is at least 1; days: 0 records nothing")]
    NoRoom,
}

impl TimeSettings {
    /// A build without the zones has nothing that needs one.
    pub fn set_zone(&mut self, name: &str) -> Result<(), SettingError> {
        if cfg!(feature = "time-zones") {
            let zone = TimeZone::get(name).ok().filter(|zone| !zone.is_unknown());
            self.zone = Some(zone.ok_or_else(|| SettingError::UnknownZone(name.to_owned()))?);
        }
        Ok(())
    }

    /// A mistake comes with the name of its field.
    pub(crate) fn check(&self) -> Result<(), (&'static str, SettingError)> {
        if self.location.is_some_and(|it| !(it.latitude.abs() <= 90.0 && it.longitude.abs() <= 180.0)) {
            return Err(("location", SettingError::OffTheEarth));
        }
        if self.webhook.as_ref().is_some_and(|webhook| !is_web_address(webhook.url.expose().trim())) {
            return Err(("webhook", SettingError::BadUrl));
        }
        if self.history.megabytes == 0 {
            return Err(("history", SettingError::NoRoom));
        }
        Ok(())
    }
}

fn is_web_address(text: &str) -> bool {
    fluent_uri::Iri::parse(text).is_ok_and(|url| {
        matches!(url.scheme().as_str(), "http" | "https")
            && url.authority().is_some_and(|it| !it.host().is_empty() && it.port_to_u16().is_ok())
    })
}
