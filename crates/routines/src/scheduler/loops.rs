//! Noticing routines that set each other off.

use std::collections::BTreeMap;

use super::FiringId;
use crate::RoutineId;

/// Two lamps that follow each other may pass a change back once. A third time is a loop.
const MOST_TIMES_IN_CHAIN: usize = 2;
const LONGEST_CHAIN: usize = 16;
/// A loop that branches has many short chains. Past this many firings from one start, no routine fires again.
const MOST_BEFORE_REPEATS_STOP: usize = 10;
const MOST_CASCADES: usize = 1024;

/// The routines whose commands led to a change, the first first. It is empty for anyone else's command.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Chain {
    first_firing: FiringId,
    routines: Vec<RoutineId>,
}

impl Chain {
    pub fn new() -> Self {
        Self::default()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.routines.is_empty()
    }
}

/// By a recent firing: the routines that it has set off, directly or not, each as often as it fired.
#[derive(Default)]
pub(super) struct Cascades(BTreeMap<FiringId, Vec<RoutineId>>);

impl Cascades {
    pub fn would_loop(&self, chain: &Chain, id: &RoutineId) -> bool {
        let times = chain.routines.iter().filter(|earlier| *earlier == id).count();
        let is_spent = |fired: &Vec<RoutineId>| fired.len() >= MOST_BEFORE_REPEATS_STOP && fired.contains(id);
        times >= MOST_TIMES_IN_CHAIN
            || chain.routines.len() >= LONGEST_CHAIN
            || self.0.get(&chain.first_firing).is_some_and(is_spent)
    }

    /// Puts a routine that fires now at the chain's end.
    pub fn extend(&mut self, mut chain: Chain, id: &RoutineId, firing: FiringId) -> Chain {
        match chain.routines.first() {
            None => chain.first_firing = firing,
            Some(first) => {
                self.0.entry(chain.first_firing).or_insert_with(|| vec![first.clone()]).push(id.clone())
            }
        }
        if self.0.len() > MOST_CASCADES {
            self.0.pop_first();
        }
        chain.routines.push(id.clone());
        chain
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(number: u64) -> RoutineId {
        number.to_string().into()
    }

    #[test]
    fn a_chain_ends_at_sixteen_routines() {
        let mut cascades = Cascades::default();
        let mut chain = Chain::new();
        for number in 1..=16 {
            assert!(!cascades.would_loop(&chain, &id(number)));
            chain = cascades.extend(chain, &id(number), number);
        }
        assert!(cascades.would_loop(&chain, &id(17)));
    }

    #[test]
    fn one_firing_may_set_off_many_routines_but_then_none_again() {
        let mut cascades = Cascades::default();
        let first = cascades.extend(Chain::new(), &id(1), 1);
        for number in 2..=50 {
            assert!(!cascades.would_loop(&first, &id(number)));
            cascades.extend(first.clone(), &id(number), number);
            assert_eq!(cascades.would_loop(&first, &id(2)), number >= 10);
        }
        let another_start = cascades.extend(Chain::new(), &id(1), 51);
        assert!(!cascades.would_loop(&another_start, &id(2)));
    }
}
