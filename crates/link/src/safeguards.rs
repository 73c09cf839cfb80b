//! The checks that the guarantees rest on, named so that the proof can remove one at a time.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Safeguard {
    Deadline,
    BootId,
    DuplicateCheck,
    Ordering,
    KeyReuse,
    /// A motion is interrupted only once the device has been given it.
    Handover,
    /// What a `stop` has passed never runs.
    Passing,
    /// An interrupted command is not confirmed.
    Interruption,
    /// `in_progress` rests on the device's own word.
    UnderWay,
    /// An event that has been passed on is not passed on again.
    EventNumbers,
    EventOrder,
    /// No event is taken while one before it is missing.
    EventHole,
    /// A hub is given no event from before its start.
    EventStart,
    /// What fell out of a board's ring is reported.
    OverflowGap,
    /// So is what a board may have lost by restarting.
    RestartGap,
    /// A board with a join code takes no unsealed command, and no unsealed row is taken in its name.
    Sealing,
    /// A board is neither sent nor believed about another's device.
    Ownership,
    // The rest are the command service's.
    /// A guarded command runs only if a person approves.
    Approval,
    /// A command that waits for a person never runs after a later one.
    Supersede,
    /// Nothing of a withdrawn call starts.
    Withdrawal,
    /// Nothing passes a command whose key is being stored.
    PlaceInLine,
    /// A repeated key runs nothing.
    KeyCheck,
    /// A key is on disk before its command leaves.
    WriteAhead,
    /// A command that outlives its hub is said to be able to run still.
    RestartDoubt,
    /// So is one that a gateway may hold.
    GatewayDoubt,
    /// What was waiting in a hub that has been suspended does not start when it wakes.
    Staleness,
}

/// Without the `sabotage` feature this is empty and every safeguard is compiled in.
#[derive(Clone, Copy, Debug, Default)]
pub struct Safeguards {
    #[cfg(feature = "sabotage")]
    removed: Option<Safeguard>,
}

#[cfg(feature = "sabotage")]
impl Safeguards {
    pub fn without(removed: Safeguard) -> Self {
        Self { removed: Some(removed) }
    }

    pub fn lacks(self, safeguard: Safeguard) -> bool {
        self.removed == Some(safeguard)
    }
}

#[cfg(not(feature = "sabotage"))]
impl Safeguards {
    pub const fn lacks(self, _: Safeguard) -> bool {
        false
    }
}
