//! One token's latest events, for a client that resumes a broken stream.

use std::{collections::VecDeque, time::Duration};

use axum::body::Bytes;
use parking_lot::Mutex;
use tokio::time::Instant;

const MAX_BYTES: usize = 2 << 20;
/// What an event costs beside its text.
const BYTES_AN_EVENT: usize = 128;
/// The official SDKs have tried to resume within 3 s.
const ANSWERS_LAST: Duration = Duration::from_secs(5);
const NOTICES_LAST: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq)]
pub(super) struct StreamId {
    pub session: u64,
    /// Within the session. 0 is the stream that a GET opens.
    pub number: u64,
}

impl StreamId {
    pub fn is_standalone(self) -> bool {
        self.number == 0
    }
}

#[derive(Default)]
pub(super) struct RecentEvents(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    /// Oldest first.
    events: VecDeque<KeptEvent>,
    bytes: usize,
}

struct KeptEvent {
    stream: StreamId,
    number: u64,
    json: Bytes,
    expires: Instant,
}

impl KeptEvent {
    fn weight(&self) -> usize {
        BYTES_AN_EVENT + self.json.len()
    }
}

impl RecentEvents {
    /// The newest may take them past the limit, so that a large answer is kept too.
    pub fn keep(&self, stream: StreamId, number: u64, json: Bytes) {
        let mut kept = self.0.lock();
        while kept.bytes >= MAX_BYTES
            && let Some(oldest) = kept.events.pop_front()
        {
            kept.bytes -= oldest.weight();
        }
        let lasts = if stream.is_standalone() { NOTICES_LAST } else { ANSWERS_LAST };
        let event = KeptEvent { stream, number, json, expires: Instant::now() + lasts };
        kept.bytes += event.weight();
        kept.events.push_back(event);
    }

    /// The stream's events after the one with this number, in order.
    pub fn after(&self, stream: StreamId, number: u64) -> Vec<(u64, Bytes)> {
        let now = Instant::now();
        let kept = self.0.lock();
        let missed =
            kept.events.iter().filter(|it| it.stream == stream && it.number > number && it.expires > now);
        missed.map(|event| (event.number, event.json.clone())).collect()
    }

    pub fn forget_expired(&self) {
        let now = Instant::now();
        let mut kept = self.0.lock();
        kept.events.retain(|event| event.expires > now);
        kept.events.shrink_to_fit();
        kept.bytes = kept.events.iter().map(KeptEvent::weight).sum();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn events_go_when_they_are_old_or_too_many() {
        let recent = RecentEvents::default();
        let stream = StreamId { session: 1, number: 1 };
        for number in 1..=10 {
            recent.keep(stream, number, vec![0; MAX_BYTES / 2].into());
        }
        let numbers =
            |stream| recent.after(stream, 0).into_iter().map(|(number, _)| number).collect::<Vec<_>>();
        assert_eq!(numbers(stream), [9, 10]);
        assert!(numbers(StreamId { session: 2, number: 1 }).is_empty());
        tokio::time::advance(ANSWERS_LAST).await;
        assert!(numbers(stream).is_empty());
        recent.forget_expired();
        assert_eq!(recent.0.lock().bytes, 0);
    }
}
