//! The bits of each domain's `supported_features`, under Home Assistant's names.

pub mod climate {
    pub const TARGET_TEMPERATURE: u64 = 1;
    pub const TARGET_TEMPERATURE_RANGE: u64 = 2;
    pub const TARGET_HUMIDITY: u64 = 4;
    pub const FAN_MODE: u64 = 8;
    pub const PRESET_MODE: u64 = 16;
    pub const SWING_MODE: u64 = 32;
    pub const TURN_OFF: u64 = 128;
    pub const TURN_ON: u64 = 256;
}

/// A valve has the first four too.
pub mod cover {
    pub const OPEN: u64 = 1;
    pub const CLOSE: u64 = 2;
    pub const SET_POSITION: u64 = 4;
    pub const STOP: u64 = 8;
    pub const STOP_TILT: u64 = 64;
    pub const SET_TILT_POSITION: u64 = 128;
}

pub mod fan {
    pub const SET_SPEED: u64 = 1;
    pub const OSCILLATE: u64 = 2;
    pub const DIRECTION: u64 = 4;
    pub const PRESET_MODE: u64 = 8;
    pub const TURN_OFF: u64 = 16;
    pub const TURN_ON: u64 = 32;
}

pub mod humidifier {
    pub const MODES: u64 = 1;
}

pub mod lock {
    pub const OPEN: u64 = 1;
}

pub mod media_player {
    pub const PAUSE: u64 = 1;
    pub const VOLUME_SET: u64 = 4;
    pub const VOLUME_MUTE: u64 = 8;
    pub const PREVIOUS_TRACK: u64 = 16;
    pub const NEXT_TRACK: u64 = 32;
    pub const TURN_ON: u64 = 128;
    pub const TURN_OFF: u64 = 256;
    pub const SELECT_SOURCE: u64 = 2048;
    pub const PLAY: u64 = 16384;
}

pub mod siren {
    pub const TURN_ON: u64 = 1;
    pub const TURN_OFF: u64 = 2;
}

pub mod vacuum {
    pub const PAUSE: u64 = 4;
    pub const STOP: u64 = 8;
    pub const RETURN_HOME: u64 = 16;
    pub const FAN_SPEED: u64 = 32;
    pub const START: u64 = 8192;
}

pub mod water_heater {
    pub const TARGET_TEMPERATURE: u64 = 1;
    pub const OPERATION_MODE: u64 = 2;
    pub const ON_OFF: u64 = 8;
}
