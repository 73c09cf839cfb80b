//! Why a routine does not run as its summary says.

pub(crate) enum Obstacle {
    MakerLostAccess,
    SceneGone,
    NoLocation,
    TimePassed,
    ClockWentBack,
    /// These two have their sentence for a model.
    ClockInDoubt(String),
    Mistake(String),
}

impl Obstacle {
    pub fn stops_it(&self) -> bool {
        matches!(self, Self::MakerLostAccess | Self::SceneGone | Self::NoLocation | Self::TimePassed)
    }

    /// A field of the listing, and its value.
    pub(super) fn for_a_model(self) -> (&'static str, String) {
        let (field, cause) = match &self {
            Self::MakerLostAccess => (
                "stopped",
                "Whoever made it no longer has access to it or its devices. Save it again, or delete it.",
            ),
            Self::SceneGone => ("stopped", "Its scene no longer exists."),
            Self::NoLocation => ("stopped", "The home file has no location for sunrise and sunset."),
            Self::TimePassed => ("stopped", "Its time has passed."),
            Self::ClockWentBack => {
                ("held", "The hub's clock has gone back, and it has already run on the days before next_run.")
            }
            Self::ClockInDoubt(cause) => ("held", cause.as_str()),
            Self::Mistake(cause) => ("warning", cause.as_str()),
        };
        (field, cause.to_owned())
    }
}
