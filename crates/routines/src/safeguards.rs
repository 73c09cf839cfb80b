//! The rules that the promises about routines rest on. The proof removes each in turn, to show that its checker notices.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Safeguard {
    /// A firing is on disk before its commands leave.
    WriteAhead,
    /// A day on which a routine has fired is not used again.
    SpentDays,
    /// What is later than its grace does not start.
    Grace,
    /// And it is reported.
    MissedReport,
    /// So is a firing that a kill cut short.
    InterruptedReport,
    /// Clock routines hold while the time is in doubt.
    ClockDoubt,
    /// A jump of the clock does not move a timer.
    MonotonicTimers,
}

/// Without the `sabotage` feature this is empty and every safeguard is compiled in.
#[derive(Clone, Copy, Debug, Default)]
pub struct Safeguards {
    #[cfg(feature = "sabotage")]
    pub removed: Option<Safeguard>,
}

impl Safeguards {
    #[cfg(feature = "sabotage")]
    pub(crate) fn lacks(self, safeguard: Safeguard) -> bool {
        self.removed == Some(safeguard)
    }

    #[cfg(not(feature = "sabotage"))]
    pub(crate) const fn lacks(self, _: Safeguard) -> bool {
        false
    }
}
