//! The checks that the guarantees rest on, named so that the proof can remove one at a time.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Safeguard {
    Deadline,
    BootId,
    DuplicateCheck,
    Ordering,
    KeyReuse,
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
