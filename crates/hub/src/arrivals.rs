//! Keeping calls in the order they were read, although each is handled by a task of its own and
//! no runtime promises the order in which tasks start.

use std::{
    collections::BTreeMap,
    future::poll_fn,
    pin::pin,
    sync::Arc,
    task::{Poll, Waker},
};

use parking_lot::Mutex;

/// The calls from one source that have been read and have not begun. Clones share them.
#[derive(Clone, Default)]
pub struct Arrivals(Arc<Mutex<Line>>);

#[derive(Default)]
struct Line {
    last_number: u64,
    waiting: BTreeMap<u64, Option<Waker>>,
}

/// Dropping it, and all its clones, gives the place up.
#[derive(Clone)]
pub struct Place(Arc<Number>);

struct Number {
    arrivals: Arrivals,
    number: u64,
}

impl Arrivals {
    pub fn take_place(&self) -> Place {
        let mut line = self.0.lock();
        line.last_number += 1;
        let number = line.last_number;
        line.waiting.insert(number, None);
        Place(Arc::new(Number { arrivals: self.clone(), number }))
    }
}

impl Place {
    /// Begins `work` once all earlier calls have begun. The next may begin when `work` first waits,
    /// or later if it has kept a clone.
    pub async fn begin<T>(self, work: impl Future<Output = T>) -> T {
        poll_fn(|context| self.0.poll_turn(context.waker())).await;
        let mut place = Some(self);
        let mut work = pin!(work);
        poll_fn(|context| {
            let polled = work.as_mut().poll(context);
            place = None;
            polled
        })
        .await
    }
}

impl Number {
    fn poll_turn(&self, waker: &Waker) -> Poll<()> {
        let mut line = self.arrivals.0.lock();
        if line.waiting.keys().next() == Some(&self.number) {
            return Poll::Ready(());
        }
        line.waiting.insert(self.number, Some(waker.clone()));
        Poll::Pending
    }
}

impl Drop for Number {
    fn drop(&mut self) {
        let mut line = self.arrivals.0.lock();
        line.waiting.remove(&self.number);
        let next = line.waiting.values_mut().next().and_then(Option::take);
        drop(line);
        if let Some(waker) = next {
            waker.wake();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn tasks_that_start_backwards_begin_in_order_and_do_not_wait_for_each_others_end() {
        let arrivals = Arrivals::default();
        let mut places: Vec<_> = (0..5).map(|number| (number, arrivals.take_place())).collect();
        places.remove(2);
        let (begun, mut order) = tokio::sync::mpsc::unbounded_channel();
        for (number, place) in places.into_iter().rev() {
            let begun = begun.clone();
            tokio::spawn(place.begin(async move {
                begun.send(number).unwrap();
                std::future::pending::<()>().await
            }));
        }
        for expected in [0, 1, 3, 4] {
            assert_eq!(order.recv().await, Some(expected));
        }
    }
}
